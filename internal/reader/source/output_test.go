package source

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"testing"
	"time"
)

func TestAFullLineCutsNoMessage(t *testing.T) {
	var line []byte
	room := 0
	o := output{send: func(p []byte, _ time.Time) (int, error) {
		n := min(len(p), room)
		if line, room = append(line, p[:n]...), room-n; n < len(p) {
			return n, os.ErrDeadlineExceeded
		}
		return n, nil
	}}
	for _, step := range []struct {
		room    int
		message string
		taken   bool
	}{{0, "aaaa", false}, {1, "bbbb", true}, {2, "cccc", false}, {1, "dddd", false}, {9, "eeee", true}} {
		room = step.room
		if err := o.write([]byte(step.message), time.Time{}); (err == nil) != step.taken {
			t.Errorf("%s: %v", step.message, err)
		}
	}
	if string(line) != "bbbbeeee" {
		t.Errorf("the line carried %s", line)
	}
}

func TestCorrectionsAndCommandsNeverInterleave(t *testing.T) {
	receiver, port, _ := mustOpen(t)
	const size, each = 1000, 100
	var writers sync.WaitGroup
	defer writers.Wait()
	for letter, write := range map[byte]func([]byte) error{'c': port.Write, 'r': port.Inject} {
		writers.Go(func() {
			for sent := 0; sent < each; {
				if write(bytes.Repeat([]byte{letter}, size)) == nil {
					sent++
				}
			}
		})
	}
	message := make([]byte, size)
	for range 2 * each {
		if _, err := io.ReadFull(receiver, message); err != nil || bytes.Count(message, message[:1]) != size {
			t.Errorf("%v: %s", err, message)
		}
	}
}

func TestAReceiverThatDoesNotListenHoldsUpNeitherWritesNorTheClose(t *testing.T) {
	t.Parallel()
	_, slave := newPty(t)
	port, err := openDevice(slave.Name(), 115200)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(port.Inject(make([]byte, 1<<20)), port.Write([]byte("x"))); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	began, stuck := time.Now(), make(chan struct{})
	defer close(stuck)
	port.Close()
	if closeSoon(func() { <-stuck }); time.Since(began) > 3*time.Second || !errors.Is(port.Inject([]byte("x")), os.ErrClosed) {
		t.Errorf("closing took %v", time.Since(began))
	}
}
