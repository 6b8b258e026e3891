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

// runVisits is how many visits are sorted in memory.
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
	s.held = append(s.held, v)
	if len(s.held) == runVisits {
		s.err = s.writeRun()
	}
}

// writeRun sorts the visits that are held, and moves them to the end of the file.
func (s *sorter) writeRun() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "gnssd-visits-*")
		if err != nil {
			return err
		}
		s.file = file
		// The file lasts for as long as it is open, and nothing is left behind after a kill.
		if err := os.Remove(file.Name()); err != nil {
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
	s.held = s.held[:0]
	s.ends = append(s.ends, end)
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
		err := open[0].advance()
		switch {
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

// run reads one sorted run back from the file.
type run struct {
	decoder *gob.Decoder
	next    Visit
}

func (r *run) advance() error {
	r.next = Visit{} // Gob leaves out the fields that are zero.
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
