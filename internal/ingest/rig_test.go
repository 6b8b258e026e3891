package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// Tests here run the real pipeline inside a synctest bubble, where sleeping moves a fake clock.

const metre = 1 / 111_320.0 // in degrees, at the equator

// lapping is a circle of 40 m at 12 m/s, just off the equator.
func lapping(elapsed time.Duration) (lon, lat float64) {
	angle := 0.3 * elapsed.Seconds()
	return 1 + 40*metre*math.Cos(angle), 0.1 + 40*metre*math.Sin(angle)
}

func zoneAt(name string, corners ...orb.Point) spatial.Zone {
	var ring orb.Ring
	for _, p := range append(corners, corners[0]) {
		ring = append(ring, orb.Point{1 + p[0]*metre, 0.1 + p[1]*metre})
	}
	return spatial.Zone{Name: name, Polygons: []orb.Polygon{{ring}}}
}

func boxAt(name string, x0, y0, x1, y1 float64) spatial.Zone {
	return zoneAt(name, orb.Point{x0, y0}, orb.Point{x1, y0}, orb.Point{x1, y1}, orb.Point{x0, y1})
}

func indexOf(tb testing.TB, zones ...spatial.Zone) *spatial.Index {
	tb.Helper()
	index, err := spatial.NewIndex(zones)
	if err != nil {
		tb.Fatal(err)
	}
	return index
}

func lapZones(tb testing.TB) *spatial.Index {
	return indexOf(tb, boxAt("north", -2, 35, 2, 45), boxAt("south", -2, -45, 2, -35))
}

func consumerOf(name string, budget time.Duration, policy config.Policy, capacity int) config.Consumer {
	c := config.Default().Consumers[0]
	c.Name, c.LatencyBudget, c.Policy, c.Capacity = name, budget, policy, capacity
	return c
}

type written struct {
	Seq       uint64
	Precision string
	Zones     []string
	Maybe     []string
	AgeMS     float64 `json:"age_ms"`
}

// fakeSink is an outlet whose ways can be changed while it runs.
type fakeSink struct {
	mu      sync.Mutex
	service time.Duration
	batch   int
	down    bool
	piped   bool          // like a pipe, it takes a record at once and is then busy
	unstall chan struct{} // not nil while hung
	freeAt  time.Time
	got     [][]byte
}

func (s *fakeSink) change(service time.Duration, hung, down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.service, s.down = service, down
	if hung && s.unstall == nil {
		s.unstall = make(chan struct{})
	} else if !hung && s.unstall != nil {
		close(s.unstall)
		s.unstall = nil
	}
}

func (s *fakeSink) Send(ctx context.Context, take func(int) []record.Line) (int, error) {
	s.mu.Lock()
	service, down, unstall, piped := s.service, s.down, s.unstall, s.piped
	s.mu.Unlock()
	if down {
		return 0, errors.New("down")
	}
	if unstall != nil {
		select {
		case <-unstall:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	time.Sleep(time.Until(s.freeAt))
	lines := take(max(s.batch, 1))
	lines = lines[:min(len(lines), 5)] // as a pipe takes only part of a batch
	if busy := service * time.Duration(len(lines)); piped {
		s.freeAt = time.Now().Add(busy)
	} else {
		time.Sleep(busy)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, line := range lines {
		s.got = append(s.got, bytes.Clone(line.JSON))
	}
	return len(lines), nil
}

// records parses what was written. That is slow, so Send leaves it to the tests that ask.
func (s *fakeSink) records() []written {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]written, len(s.got))
	for i, line := range s.got {
		if err := json.Unmarshal(line, &all[i]); err != nil {
			panic(err)
		}
	}
	return all
}

type rig struct {
	*Pipeline
	t      *testing.T
	began  time.Time
	sinks  map[string]*fakeSink
	period time.Duration
	seq    uint64
	stop   func()

	tickAt  time.Time
	onTick  func(now time.Time)
	onOffer func(*gnss.Fix) // gets the judged fix
	parked  bool

	mu       sync.Mutex
	events   []record.Event
	statuses []record.Status
}

func newRig(t *testing.T, cfg *config.Config, index *spatial.Index) *rig {
	r := &rig{t: t, began: time.Now(), sinks: map[string]*fakeSink{}, period: 100 * time.Millisecond}
	r.Pipeline = New(Options{
		Config: cfg, Index: index, RunID: "run",
		Outlet: func(name string) Outlet {
			r.sinks[name] = new(fakeSink)
			return r.sinks[name]
		},
		PublishChanges: func(_ map[string][]byte, events []record.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.events = append(r.events, events...)
		},
		OnStatus: r.onStatus,
	})
	r.cpu.total = func() time.Duration { return 0 } // whatever else this machine is doing
	return r
}

func (r *rig) onStatus(s record.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.statuses = append(r.statuses, s)
}

func (r *rig) start() *rig {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

// offerAt hands over the fix for a moment on the track.
func (r *rig) offerAt(elapsed time.Duration) {
	r.seq++
	f := gnss.Fix{Seq: r.seq, Time: r.began.Add(elapsed).UTC(), Read: time.Now(), SpeedMPS: gnss.Some(12), AccuracyM: 3.3}
	f.Lon, f.Lat = lapping(elapsed)
	if r.parked {
		f.Lon, f.Lat = lapping(0)
		f.SpeedMPS.Value = 0
	}
	r.Offer(&f)
	if r.onOffer != nil {
		r.onOffer(&f)
	}
}

// drive lets time pass, with a fix each period unless that is 0, and a tick each second.
func (r *rig) drive(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		if r.period > 0 {
			r.offerAt(time.Since(r.began))
			time.Sleep(r.period)
		} else {
			time.Sleep(100 * time.Millisecond)
		}
		synctest.Wait()
		if now := time.Now(); !now.Before(r.tickAt) {
			r.tickAt = now.Add(time.Second)
			r.Tick(now)
			r.ledgers()
			if r.onTick != nil {
				r.onTick(now)
			}
		}
	}
}

// ledgers returns a snapshot of each consumer, which must balance.
func (r *rig) ledgers() []status.Consumer {
	var all []status.Consumer
	for _, c := range r.consumers {
		k := c.Report(time.Now())
		if k.Offered != r.seq || k.Offered != k.Full+k.Degraded+k.Shed+k.Decimated+k.Pending || k.Depth > k.Capacity ||
			k.Conflated+k.Envelope > k.Degraded || k.Expired+k.Refused > k.Shed {
			r.t.Fatalf("after %d fixes, %s's ledger is off: %+v", r.seq, c.settings.Name, k)
		}
		all = append(all, k)
	}
	return all
}

func story(events []record.Event) []string {
	var lines []string
	for _, e := range events {
		lines = append(lines, fmt.Sprint(e.Type, " ", e.Zone, " ", e.Cause, " ", e.Time.UnixMilli(), " ", e.Lat, " ", e.Lon))
	}
	return lines
}
