package outbox

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/sink/sinktest"
)

// nullSink takes everything at once, and says so on written if anybody listens.
type nullSink struct{ written chan struct{} }

func (nullSink) Ready(context.Context) error { return nil }
func (nullSink) Batch() int                  { return 16 }
func (nullSink) Close() error                { return nil }

func (n nullSink) Write(_ context.Context, lines []record.Line) (int, error) {
	signal(n.written)
	return len(lines), nil
}

func nullRig(b *testing.B) (*rig, nullSink) {
	r, null := newRig(b), nullSink{make(chan struct{}, 1)}
	r.openSink = func(string, config.Sink) (sink.Sink, error) { return null, nil }
	return r, null
}

// procFigure returns a figure from a file in /proc/self.
func procFigure(b *testing.B, file, name string) (figure float64) {
	data, err := os.ReadFile("/proc/self/" + file)
	must(b, err)
	_, rest, _ := strings.Cut(string(data), name+":")
	_, err = fmt.Sscan(rest, &figure)
	must(b, err)
	return figure
}

// fill leaves a backlog of n events for sink "a" of "main", and stops.
func (r *rig) fill(n int) {
	open := r.openSink
	r.sink("full").set(behaviour{readyErr: errRefused})
	r.openSink = func(string, config.Sink) (sink.Sink, error) { return r.sink("full"), nil }
	r.start(consumerOf("main", onlyEvents, "a"))
	for ; n > 0; n -= 2000 {
		r.post(min(n, 2000))
		must(r.t, r.store.Sync(time.Minute))
	}
	r.stop()
	r.openSink = open
}

// BenchmarkPostToSink times an event from Post to the sink's Write, in a process that has gone to sleep.
func BenchmarkPostToSink(b *testing.B) {
	r, null := nullRig(b)
	r.start(consumerOf("main", onlyEvents, "a"))
	var waits []time.Duration
	for b.Loop() {
		time.Sleep(5 * time.Millisecond)
		began := time.Now()
		r.post(1)
		<-null.written
		waits = append(waits, time.Since(began))
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(waits[len(waits)/2].Seconds()*1e6, "p50-µs")
	b.ReportMetric(waits[len(waits)*99/100].Seconds()*1e6, "p99-µs")
}

func BenchmarkSend(b *testing.B) {
	for _, sinks := range [][]string{{"a"}, {"a", "b"}} {
		b.Run(fmt.Sprint(len(sinks), " sinks"), func(b *testing.B) {
			r, _ := nullRig(b)
			r.start(consumerOf("main", everything, sinks...))
			lines := []record.Line{{Type: record.TypeFix, JSON: renderFix(nil, "main", fixOf(1))}}
			outlet, take := r.Outlet("main"), func(int) []record.Line { return lines }
			b.ReportAllocs()
			for b.Loop() {
				if _, err := outlet.Send(b.Context(), take); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkSpool offers fixes as fast as they can be committed, read back, rendered and delivered, shedding none.
func BenchmarkSpool(b *testing.B) {
	r, _ := nullRig(b)
	r.start(spooling(consumerOf("main", onlyFixes, "a")))
	awaitPending := func(most uint64) {
		for l, _ := r.ledger(); l.Pending > most; l, _ = r.ledger() {
			time.Sleep(time.Millisecond)
		}
	}
	b.ResetTimer()
	for r.offered < b.N {
		r.offer(min(1000, b.N-r.offered))
		awaitPending(30_000)
	}
	must(b, r.store.Sync(time.Minute))
	awaitPending(0)
	if l, _ := r.ledger(); l.Shed > 0 {
		b.Fatalf("%+v", l)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "fixes/s")
}

func BenchmarkDrainToMosquitto(b *testing.B) {
	const events = 100_000
	broker := sinktest.StartBroker(b)
	var grewKB float64
	for b.Loop() {
		b.StopTimer()
		r := newRig(b)
		r.openSink = func(consumer string, _ config.Sink) (sink.Sink, error) {
			c := config.Sink{Type: config.MQTT, Name: "a", URL: config.Secret(broker.URL()), Timeout: 5 * time.Second}
			return sink.Open(c, sink.Environment{GatewayID: "bench", Consumer: consumer})
		}
		r.fill(events)
		debug.FreeOSMemory()
		before := procFigure(b, "status", "VmRSS")
		b.StartTimer()
		for r.start(consumerOf("main", onlyEvents, "a")); r.sinkReport(0).Backlog > 0; time.Sleep(10 * time.Millisecond) {
			grewKB = max(grewKB, procFigure(b, "status", "VmRSS")-before)
		}
		if s := r.sinkReport(0); s.Delivered != events {
			b.Fatalf("%+v", s)
		}
	}
	b.ReportMetric(float64(b.N)*events/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(grewKB/1024, "MB-RSS-growth")
}

func BenchmarkStartWithFullOutbox(b *testing.B) {
	r := newRig(b)
	r.fill(400_000)
	r.sink("a").set(behaviour{readyErr: errRefused})
	for b.Loop() {
		r.start(consumerOf("main", onlyEvents, "a"))
		b.StopTimer()
		b.ReportMetric(float64(r.sinkReport(0).Backlog), "events")
		r.stop()
		b.StartTimer()
	}
}

// BenchmarkBytesWritten counts what is passed to write calls; the file system and the flash add their own.
// A commit is forced where the second's timer would fall.
func BenchmarkBytesWritten(b *testing.B) {
	const commitsAnHour = 4000 // of nine fixes each, at 10 Hz
	for _, link := range []string{"up", "down"} {
		measure := func(c config.Consumer, unit string, scale float64, step func(*rig)) func(*testing.B) {
			return func(b *testing.B) {
				r := newRig(b)
				if link == "down" {
					r.sink("a").set(behaviour{readyErr: errRefused})
				}
				r.start(c)
				must(b, r.store.Sync(time.Minute))
				before := procFigure(b, "io", "wchar")
				for b.Loop() {
					step(r)
					for link == "up" && len(r.sink("a").numbers(record.TypeEnter)) < r.posted {
						time.Sleep(time.Millisecond)
					}
					must(b, r.store.Sync(time.Minute))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric((procFigure(b, "io", "wchar")-before)/float64(b.N)*scale, unit)
			}
		}
		b.Run("lone event, link "+link, measure(consumerOf("main", onlyEvents, "a"), "kB/event", 1e-3, func(r *rig) { r.post(1) }))
		b.Run("spool, link "+link, measure(spooling(consumerOf("main", onlyFixes, "a")), "MB/hour", commitsAnHour/1e6, func(r *rig) { r.offer(9) }))
	}
}
