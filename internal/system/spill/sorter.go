// Package spill sorts any number of rows in bounded memory. What does not fit waits in TMPDIR, in a file that has no
// name, so that nothing is ever left behind.
package spill

import (
	"bufio"
	"container/heap"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"slices"
)

// RunRows is how many rows are sorted in memory.
const RunRows = 1 << 14

// Sorter puts rows in order, by way of sorted runs in a file. Only their exported fields are sure to come back.
type Sorter[R any] struct {
	Compare func(a, b R) int

	held []R
	file *os.File // nil until the first run
	ends []int64  // of each run
	err  error
}

// Add takes a row. An error is kept for Drain.
func (s *Sorter[R]) Add(row R) {
	if s.err != nil {
		return
	}
	s.held = append(s.held, row)
	if len(s.held) == RunRows {
		s.err = s.writeRun()
	}
}

// writeRun sorts the rows that are held, and moves them to the end of the file.
func (s *Sorter[R]) writeRun() error {
	if s.file == nil {
		file, err := os.CreateTemp("", "gnssd-sort-*")
		if err != nil {
			return err
		}
		s.file = file
		// The file lasts for as long as it is open, and nothing is left behind after a kill.
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	slices.SortFunc(s.held, s.Compare)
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

// Drain calls take with each row, in order. Call it once.
func (s *Sorter[R]) Drain(take func(R)) error {
	if s.file != nil {
		defer s.file.Close()
	}
	if s.err != nil {
		return s.err
	}
	if s.file == nil {
		slices.SortFunc(s.held, s.Compare)
		for _, row := range s.held {
			take(row)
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

func (s *Sorter[R]) merge(take func(R)) error {
	var open runs[R]
	var start int64
	for _, end := range s.ends {
		r := &run[R]{compare: s.Compare, decoder: gob.NewDecoder(io.NewSectionReader(s.file, start, end-start))}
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
type run[R any] struct {
	compare func(a, b R) int
	decoder *gob.Decoder
	next    R
}

func (r *run[R]) advance() error {
	var zero R
	r.next = zero // Gob leaves out the fields that are zero.
	return r.decoder.Decode(&r.next)
}

// runs is a heap, with the earliest next row on top.
type runs[R any] []*run[R]

func (h runs[R]) Len() int           { return len(h) }
func (h runs[R]) Less(i, j int) bool { return h[i].compare(h[i].next, h[j].next) < 0 }
func (h runs[R]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runs[R]) Push(r any)        { *h = append(*h, r.(*run[R])) }

func (h *runs[R]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
