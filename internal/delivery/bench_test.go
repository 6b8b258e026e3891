package delivery

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
	"github.com/gnssd/gnssd/internal/system/wake"
)

var hugeMiB = flag.Int64("huge", 4200, "MiB of events for BenchmarkHugeBacklog")

// nullSink takes everything at once, and says so on written if anybody listens.
type nullSink struct{ written wake.Signal }

func (nullSink) Ready(context.Context) error { return nil }
func (nullSink) Batch() int                  { return 16 }
func (nullSink) Close() error                { return nil }

func (n nullSink) Write(_ context.Context, lines []record.Line) (int, error) {
	n.written.Send()
	return len(lines), nil
}

// realRig has a real disk and the real clock.
func realRig(b *testing.B) *rig {
	dir := b.TempDir()
	r := newRig(b)
	r.dir, r.clock = dir, SystemClock()
	return r
}

func (r *rig) toNull() nullSink {
	null := nullSink{make(chan struct{}, 1)}
	r.openSink = func(*config.Consumer, config.Sink) (sink.Sink, error) { return null, nil }
	return null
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

// cross publishes an event with as much state as the tracker gives for one.
func (r *rig) cross() {
	r.published++
	state := fmt.Append(nil, r.published, strings.Repeat(" ", 200))
	r.Publish(map[string][]byte{"track": state, "visit": state[:120]}, []record.Event{enter(r.published)})
}

// fill leaves a backlog of n such events for sink "a" of "main", and stops.
func (r *rig) fill(n int, e record.Event) {
	r.sink("a").set(behaviour{readyErr: errRefused})
	r.start(consumerOf("main", onlyEvents, "a"))
	for step := max(1, 256<<10/len(e.Line().JSON)); n > 0; n -= step {
		r.Publish(nil, slices.Repeat([]record.Event{e}, min(n, step)))
		must(r.t, r.store.Events.Sync(time.Minute))
	}
	must(r.t, r.stop())
}

// drain starts the gateway and waits for its backlog of n to go. It returns the time to start, and how much memory grew.
func (r *rig) drain(b *testing.B, n int, name format.Name) (opening time.Duration, grewMB float64) {
	debug.FreeOSMemory()
	before, began := procFigure(b, "status", "VmRSS"), time.Now()
	main := consumerOf("main", onlyEvents, "a")
	main.Sinks[0].Format = name
	b.StartTimer()
	r.start(main)
	for opening = time.Since(began); r.sinkReport(0).Backlog > 0; time.Sleep(10 * time.Millisecond) {
		grewMB = max(grewMB, (procFigure(b, "status", "VmRSS")-before)/1024)
	}
	b.StopTimer()
	must(b, r.stop())
	if s := r.sinkReport(0); s.Delivered != uint64(n) {
		b.Fatalf("%+v", s)
	}
	return opening, grewMB
}

// BenchmarkEventToSink times an event from Publish to the sink's Write, in a process that has gone to sleep, in turns
// with a bare append and sync of as many bytes.
func BenchmarkEventToSink(b *testing.B) {
	for _, sync := range []config.Sync{config.SyncBefore, config.SyncAfter} {
		b.Run("sync "+string(sync), func(b *testing.B) {
			r := realRig(b)
			r.settings.Sync = sync
			null := r.toNull()
			r.start(consumerOf("main", onlyEvents, "a"))
			bare, err := os.Create(filepath.Join(b.TempDir(), "bare"))
			must(b, err)
			defer bare.Close()
			var ours, bares []time.Duration
			timed := func(do func()) time.Duration {
				time.Sleep(5 * time.Millisecond)
				began := time.Now()
				do()
				return time.Since(began)
			}
			for data := make([]byte, 680); b.Loop(); {
				ours = append(ours, timed(func() { r.cross(); <-null.written }))
				bares = append(bares, timed(func() {
					_, err := bare.Write(data)
					must(b, err)
					must(b, bare.Sync())
				}))
			}
			slices.Sort(ours)
			slices.Sort(bares)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours[len(ours)/2].Seconds()*1e6, "p50-µs")
			b.ReportMetric(ours[len(ours)*99/100].Seconds()*1e6, "p99-µs")
			b.ReportMetric(bares[len(bares)/2].Seconds()*1e6, "bare-p50-µs")
		})
	}
}

func BenchmarkSend(b *testing.B) {
	for _, sinks := range [][]string{{"a"}, {"a", "b"}} {
		b.Run(fmt.Sprint(len(sinks), " sinks"), func(b *testing.B) {
			r := realRig(b)
			r.toNull()
			r.start(consumerOf("main", everything, sinks...))
			lines := []record.Line{fixLine(fixOf(1))}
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

// BenchmarkSpool offers fixes as fast as they can be synced, read back, rendered and delivered, shedding none.
func BenchmarkSpool(b *testing.B) {
	r := realRig(b)
	r.toNull()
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
	must(b, r.store.Fixes.Sync(time.Minute))
	awaitPending(0)
	if l, _ := r.ledger(); l.Shed > 0 {
		b.Fatalf("%+v", l)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "fixes/s")
}

// BenchmarkDrainToMosquitto times both versions, since under MQTT 5 the broker allows fewer messages in flight.
func BenchmarkDrainToMosquitto(b *testing.B) {
	for _, version := range []string{"5", "3.1.1"} {
		b.Run("MQTT "+version, func(b *testing.B) { drainToMosquitto(b, version) })
	}
}

func drainToMosquitto(b *testing.B, version string) {
	const events = 100_000
	broker := sinktest.StartBroker(b)
	path := filepath.Join(b.TempDir(), "gnssd.yaml")
	must(b, os.WriteFile(path, fmt.Appendf(nil, "consumers: [{sinks: [{type: mqtt, url: %q, version: %q}]}]", broker.URL(), version), 0o600))
	cfg, err := config.Load(path, config.Overrides{})
	must(b, err)
	var grewMB float64
	for range b.N {
		b.StopTimer()
		r := realRig(b)
		r.fill(events, enter(1))
		r.openSink = func(*config.Consumer, config.Sink) (sink.Sink, error) {
			return sink.Open(cfg.Consumers[0].Sinks[0], sink.Environment{GatewayID: "bench", Consumer: "main"})
		}
		_, grewMB = r.drain(b, events, cfg.Consumers[0].Sinks[0].Format)
	}
	b.ReportMetric(float64(b.N)*events/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(grewMB, "MB-RSS-growth")
}

// BenchmarkHugeBacklog opens and delivers more than 32 bits can count. It is meant for 32-bit builds too.
func BenchmarkHugeBacklog(b *testing.B) {
	e := enter(1)
	e.Properties = fmt.Appendf(nil, `{"note":"%s"}`, bytes.Repeat([]byte("x"), 4000))
	events := int(*hugeMiB << 20 / int64(len(e.Line().JSON)))
	for range b.N {
		b.StopTimer()
		r := realRig(b)
		r.settings.MaxBytes = 2 * *hugeMiB << 20
		r.fill(events, e)
		size := r.Store().Bytes
		r.toNull()
		opening, grewMB := r.drain(b, events, format.NDJSON)
		b.ReportMetric(float64(size)/(1<<30), "GiB")
		b.ReportMetric(opening.Seconds()*1000, "ms-to-open")
		b.ReportMetric(grewMB, "MB-RSS-growth")
	}
}

// BenchmarkBytesWritten counts the pages that the kernel is given to write; the file system and the flash add their own.
// A sync is forced where the spool's timer would fall, and where the kernel would write back a lone event's cursor.
func BenchmarkBytesWritten(b *testing.B) {
	const syncsAnHour = 4000 // of nine fixes each, at 10 Hz
	for _, link := range []error{nil, errRefused} {
		measure := func(name string, c config.Consumer, unit string, scale float64, steps int, step func(*rig)) {
			b.Run(fmt.Sprintf("%s, link down %v", name, link != nil), func(b *testing.B) {
				r := realRig(b)
				r.sink("a").set(behaviour{readyErr: link})
				r.start(c)
				time.Sleep(time.Second) // for what a start writes
				before := procFigure(b, "io", "write_bytes")
				for range steps * b.N {
					step(r)
					must(b, r.store.Events.Sync(time.Minute))
					must(b, r.store.Fixes.Sync(time.Minute))
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric((procFigure(b, "io", "write_bytes")-before)/float64(steps*b.N)*scale, unit)
			})
		}
		events := consumerOf("main", onlyEvents, "a")
		measure("run of events", events, "kB/event", 1e-3, 8000, (*rig).cross)
		measure("lone event", events, "kB/event", 1e-3, 10, func(r *rig) {
			r.cross()
			time.Sleep(time.Second)
			segments, _ := filepath.Glob(r.dir + "/events-*.log") // the pattern is sound
			last, err := os.Open(segments[len(segments)-1])
			must(r.t, err)
			must(r.t, last.Sync())
			must(r.t, last.Close())
		})
		measure("spool", spooling(consumerOf("main", onlyFixes, "a")), "MB/hour", syncsAnHour/1e6, syncsAnHour, func(r *rig) { r.offer(9) })
	}
}
