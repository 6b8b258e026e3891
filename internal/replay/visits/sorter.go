package visits

import (
	"bufio"
	"container/heap"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
)

// runVisits is how many are sorted in memory.
const runVisits = 1 << 14

// sorter puts any number of visits in order. What does not fit in memory waits in a file, in sorted runs.
type sorter struct {
	held []Visit
	file *os.File // nil until the first run
	ends []int64  // of each run
	err  error
}

func (s *sorter) add(v Visit) {
	if s.err != nil {
		return
	}
	if s.held = append(s.held, v); len(s.held) == runVisits {
		s.err = s.writeRun()
	}
}

func (s *sorter) writeRun() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "gnssd-visits-*"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil { // it lasts while it is open
			return err
		}
	}
	slices.SortFunc(s.held, Compare)
	out := bufio.NewWriter(s.file)
	encoder := gob.NewEncoder(out)
	for i := range s.held {
		if err := encoder.Encode(&s.held[i]); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.held, s.ends = s.held[:0], append(s.ends, end)
	return err
}

// drain calls take with each visit, in order.
func (s *sorter) drain(take func(Visit)) error {
	if s.file != nil {
		defer s.file.Close()
	}
	if s.err != nil {
		return s.err
	}
	if s.file == nil {
		slices.SortFunc(s.held, Compare)
		for _, v := range s.held {
			take(v)
		}
		return nil
	}
	if len(s.held) > 0 {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	return s.merge(take)
}

func (s *sorter) merge(take func(Visit)) error {
	var open runs
	var start int64
	for _, end := range s.ends {
		r := &run{decoder: gob.NewDecoder(io.NewSectionReader(s.file, start, end-start))}
		if err := r.advance(); err != nil {
			return err
		}
		heap.Push(&open, r)
		start = end
	}
	for len(open) > 0 {
		take(open[0].next)
		switch err := open[0].advance(); {
		case err == nil:
			heap.Fix(&open, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		default:
			return err
		}
	}
	return nil
}

type run struct {
	decoder *gob.Decoder
	next    Visit
}

func (r *run) advance() error {
	r.next = Visit{} // gob leaves out the fields that are zero
	return r.decoder.Decode(&r.next)
}

// runs is a heap, with the earliest next visit on top.
type runs []*run

func (h runs) Len() int           { return len(h) }
func (h runs) Less(i, j int) bool { return Compare(h[i].next, h[j].next) < 0 }
func (h runs) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runs) Push(r any)        { *h = append(*h, r.(*run)) }

func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
