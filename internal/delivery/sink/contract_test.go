package sink

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
)

// TestContract holds every sink to what Sink promises.
func TestContract(t *testing.T) {
	for kind, start := range destinations {
		for promise, keeps := range map[string]func(*testing.T, *destination){
			"delivers whole and in order": deliversInOrder,
			"keeps no line":               keepsNoLine,
			"takes nothing once canceled": takesNothingOnceCanceled,
			"survives an outage":          survivesAnOutage,
			"lets go of a stall":          letsGoOfAStall,
		} {
			t.Run(kind+"/"+promise, func(t *testing.T) {
				t.Parallel()
				keeps(t, start(t))
			})
		}
	}
}

func deliversInOrder(t *testing.T, d *destination) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []record.Line{fixLine(1)}
	if d.settings.Carries(record.TypeStatus) {
		lines = append(lines, record.Status{What: record.WhatSink, State: "up"}.Line())
	}
	for n := range 30 {
		size := []int{0, 0, 0, 900, pipeBuf - 150, 3 * pipeBuf, 100_000}[random.IntN(7)]
		lines = append(lines, eventLine(n, "é \"$(id)\" \x00\n"+strings.Repeat("z", size)))
	}
	deliver(t, d.open(t), lines...)
	d.await(t, d.text(lines...))
}

func keepsNoLine(t *testing.T, d *destination) {
	s, want := d.open(t), ""
	for n := range 3 {
		line := eventLine(n, "yard")
		want += d.text(line)
		deliver(t, s, line)
		clear(line.JSON)
		*line.Event = record.Event{}
	}
	d.await(t, want)
}

func takesNothingOnceCanceled(t *testing.T, d *destination) {
	s := d.open(t)
	first, refused, last := eventLine(1, "yard"), eventLine(2, "yard"), eventLine(3, "yard")
	deliver(t, s, first)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if taken, err := s.Write(ctx, []record.Line{refused}); taken != 0 || !errors.Is(err, context.Canceled) {
		t.Fatalf("took %d, with %v", taken, err)
	}
	deliver(t, s, last)
	d.await(t, d.text(first, last))
}

// survivesAnOutage opens the sink during one. An outage is never the record's fault, and its error holds no secret.
func survivesAnOutage(t *testing.T, d *destination) {
	if d.fail == nil {
		return // an inherited descriptor that fails does not come back
	}
	mend := d.fail()
	s, line := d.open(t), eventLine(1, "yard")
	for range 5 {
		taken, err := attempt(t.Context(), s, line)
		if taken != 0 || err == nil || isRejection(err) || isRefusal(err) || strings.Contains(err.Error(), secret) {
			t.Fatalf("took %d, with %v", taken, err)
		}
	}
	mend()
	deliver(t, s, line)
	d.await(t, d.text(line))
}

func letsGoOfAStall(t *testing.T, d *destination) {
	if d.stall == nil {
		return // a disk cannot be stalled from here
	}
	s := d.open(t)
	deliver(t, s, fixLine(0))
	d.await(t, d.text(fixLine(0)))
	d.stall()
	returns(t, func() {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		var err error
		for err == nil {
			_, err = attempt(ctx, s, eventLine(1, strings.Repeat("z", 5*pipeBuf)))
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
}

func TestWholeLinesAndLeadingAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		lines := make([]record.Line, 1+random.IntN(6))
		for i := range lines {
			lines[i].JSON = []byte(strings.Repeat("x", random.IntN(9)) + "\n")
		}
		all := text(lines...)
		n := random.IntN(len(all) + 1)
		wantWhole, wantTorn := strings.Count(all[:n], "\n"), n-1-strings.LastIndex(all[:n], "\n")
		whole, torn := wholeLines(lines, n)
		if fit := len(leading(lines, int64(n))); whole != wantWhole || torn != wantTorn || fit != max(whole, 1) {
			t.Fatalf("%d bytes of %q: %d whole, %d torn, %d fit", n, all, whole, torn, fit)
		}
	}
}

// BenchmarkSink measures one record at a time, as when live, and full batches, as when a backlog drains.
func BenchmarkSink(b *testing.B) {
	for kind, start := range destinations {
		for name, line := range map[string]record.Line{"fix": fixLine(1), "event": eventLine(1, "site/yard")} {
			for _, load := range []string{"live", "backlog"} {
				b.Run(kind+"/"+name+"/"+load, func(b *testing.B) {
					s, size := start(b).open(b), 1
					if load == "backlog" {
						size = 10 * s.Batch()
					}
					lines := make([]record.Line, size)
					for i := range lines {
						lines[i] = line
					}
					deliver(b, s, line)
					b.ReportAllocs()
					for b.Loop() {
						deliver(b, s, lines...)
					}
					b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "records/s")
				})
			}
		}
	}
}

// attempt is one round of what the outbox does.
func attempt(ctx context.Context, s Sink, lines ...record.Line) (int, error) {
	if err := s.Ready(ctx); err != nil {
		return 0, err
	}
	return s.Write(ctx, lines[:min(len(lines), s.Batch())])
}

func deliverAll(ctx context.Context, s Sink, lines ...record.Line) error {
	for len(lines) > 0 {
		taken, err := attempt(ctx, s, lines...)
		if err != nil {
			return err
		} else if taken == 0 {
			return io.ErrNoProgress
		}
		lines = lines[taken:]
	}
	return nil
}

func deliver(t testing.TB, s Sink, lines ...record.Line) {
	if err := deliverAll(t.Context(), s, lines...); err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// returns fails the test if call hangs.
func returns(t *testing.T, call func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	select {
	case <-done:
	case <-time.After(sinktest.Patience):
		t.Fatal("the call hangs")
	}
}
