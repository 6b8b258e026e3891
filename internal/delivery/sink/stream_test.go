package sink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
)

func stdoutSink(t *testing.T, w *os.File) Sink {
	return (&destination{settings: config.Sink{Type: config.Stdout}, stdout: w}).open(t)
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestReadyWaitsForRoomAndLeavesTheFlagsAlone(t *testing.T) {
	t.Parallel()
	r, w := pipe(t, unix.O_DIRECT)
	s, lines := stdoutSink(t, w), eventLines(100)
	taken, err := s.Write(t.Context(), lines)
	check(t, err)
	if len(text(lines[:taken]...)) > pipeBuf || len(text(lines[:taken+1]...)) <= pipeBuf {
		t.Fatalf("took %d lines, not all that fit in one write", taken)
	}
	if err := s.Ready(briefly(t)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a full pipe gave %v", err)
	}

	packet := make([]byte, 2*pipeBuf)
	n, err := r.Read(packet)
	check(t, err)
	if string(packet[:n]) != text(lines[:taken]...) {
		t.Fatalf("the packet holds %q", packet[:n])
	}
	check(t, s.Ready(t.Context()))
	if flags, err := unix.FcntlInt(uintptr(s.(closeOnce).Sink.(*stream).fd), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
		t.Fatalf("flags %#x, %v", flags, err)
	}
}

func TestAPipeIsNotReadyUntilItsReaderHasEmptiedIt(t *testing.T) {
	t.Parallel()
	r, w := pipe(t, 0)
	path := filepath.Join(t.TempDir(), "fifo")
	check(t, unix.Mkfifo(path, 0o600))
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	defer fifo.Close()
	for reader, s := range map[*os.File]Sink{r: stdoutSink(t, w), fifo: open(t, fileSettings(path))} {
		line := fixLine(1)
		deliver(t, s, line)
		for _, part := range []int{len(line.JSON) - 1, 1} {
			if err := s.Ready(briefly(t)); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%s has an unread position, and Ready gave %v", reader.Name(), err)
			}
			_, err := reader.Read(make([]byte, part))
			check(t, err)
		}
		check(t, s.Ready(t.Context()))
	}
}

func TestClosedStdoutIsAnError(t *testing.T) {
	t.Parallel()
	r, w := pipe(t, 0)
	s := stdoutSink(t, w)
	check(t, r.Close())
	sinktest.Until(t, "Ready to fail", func() bool { return s.Ready(t.Context()) != nil })
	_, err := s.Write(t.Context(), eventLines(1))
	wantError(t, err, "nothing is reading stdout")
}

func TestInterruptedLineIsFinishedByTheNextWriter(t *testing.T) {
	for name, ends := range map[string]func(testing.TB) (r, w *os.File){
		"pipe":     func(t testing.TB) (r, w *os.File) { return pipe(t, 0) },
		"terminal": terminal,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, w := ends(t)
			first, second := stdoutSink(t, w), stdoutSink(t, w)
			long, short := eventLine(1, strings.Repeat("z", 200_000)), fixLine(1)
			if taken, err := first.Write(briefly(t), []record.Line{long}); taken != 0 || err == nil {
				t.Fatalf("took %d, with %v", taken, err)
			}
			d := stdoutTo(t, r, w)
			deliver(t, second, short)
			d.await(t, text(long, short))
		})
	}
}

func TestStalledSinkDoesNotHoldAnotherPastItsContext(t *testing.T) {
	t.Parallel()
	r, w := pipe(t, 0)
	stalled, other := stdoutSink(t, w), stdoutSink(t, w)
	var writer sync.WaitGroup
	t.Cleanup(writer.Wait)
	writer.Go(func() { _ = deliverAll(t.Context(), stalled, eventLine(1, strings.Repeat("z", 100_000))) })
	_, err := r.Read(make([]byte, 1))
	check(t, err)
	returns(t, func() {
		if _, err := attempt(briefly(t), other, fixLine(1)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSinksShareADestinationWithoutTearingLines(t *testing.T) {
	for _, kind := range []string{"stdout-pipe", "stdout-packets", "stdout-socket", "stdout-terminal", "stdout-file", "fifo", "file"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := destinations[kind](t)
			size := writeTogether(t, d)
			sinktest.Until(t, "the records", func() bool { return len(d.received()) >= size })
			wantEachInOrder(t, d.received())
		})
	}
}

const sharers = 4

func sharerLines(who int) []record.Line {
	lines := make([]record.Line, 40)
	for n := range lines {
		lines[n] = eventLine(n, fmt.Sprintf("sharer%d%s", who, strings.Repeat("z", n%4*3000)))
	}
	return lines
}

func writeTogether(t *testing.T, d *destination) (size int) {
	var writers sync.WaitGroup
	for who := range sharers {
		s, lines := d.open(t), sharerLines(who)
		size += len(text(lines...))
		writers.Go(func() {
			if err := deliverAll(t.Context(), s, lines...); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	return size
}

func wantEachInOrder(t *testing.T, received string) {
	t.Helper()
	for who := range sharers {
		own := slices.DeleteFunc(strings.SplitAfter(received, "\n"), func(line string) bool {
			return !strings.Contains(line, fmt.Sprint("sharer", who))
		})
		if strings.Join(own, "") != text(sharerLines(who)...) {
			t.Errorf("the lines of sink %d are torn, missing or out of order", who)
		}
	}
}

func TestFIFOIsFoundAgainAfterItWasRemoved(t *testing.T) {
	t.Parallel()
	path, c := filepath.Join(t.TempDir(), "fifo"), newCollector(t)
	check(t, unix.Mkfifo(path, 0o600))
	d := &destination{settings: fileSettings(path), received: c.String}
	s := d.open(t)
	wantError(t, s.Ready(t.Context()), "nothing is reading "+path)

	reader := readFIFO(t, path, c)
	deliver(t, s, fixLine(1))
	d.await(t, text(fixLine(1)))
	check(t, reader.Close())
	awaitNoReader(t, path)
	check(t, os.Remove(path))
	wantError(t, s.Ready(t.Context()), "nothing is reading")
	wantError(t, s.Ready(t.Context()), "no such file")

	check(t, unix.Mkfifo(path, 0o600))
	readFIFO(t, path, c)
	deliver(t, s, fixLine(2))
	d.await(t, text(fixLine(1), fixLine(2)))
}

func TestStdoutClosedAtStartTakesNothing(t *testing.T) {
	t.Parallel()
	null := func(mode int) *destination {
		file, err := os.OpenFile(os.DevNull, mode, 0)
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return &destination{settings: config.Sink{Type: config.Stdout}, stdout: file}
	}
	closed := null(os.O_RDWR)
	_, err := closed.open(t).Write(t.Context(), eventLines(1))
	wantError(t, err, "stdout was closed when gnssd started")

	deliver(t, null(os.O_WRONLY).open(t), eventLines(1)...)
	closed.settings = fileSettings(os.DevNull)
	deliver(t, closed.open(t), eventLines(1)...)
}
