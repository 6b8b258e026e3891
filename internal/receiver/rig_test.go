package receiver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	restoreAfter = time.Minute
	lineDelay    = 30 * time.Millisecond
)

var unlimited = math.Inf(1)

// rig is a simulated receiver, wired through the real decoder to one controller after another, on a fake clock.
type rig struct {
	t      *testing.T
	ctx    context.Context
	tasks  sync.WaitGroup
	found  sim.Settings
	memory memory
	stop   func() // ends the controller, and waits for it

	mu         sync.Mutex
	device     *sim.Device
	controller *Controller
	decoder    *reader.Decoder
	unplugged  bool
	demands    []Demand
	written    [][]byte
	inFlight   int
	statuses   []record.Status
	intervals  []time.Duration               // each that the device was set to
	toDevice   func(command []byte) []byte   // what becomes of a command on its way
	fromDevice func(sentences []byte) []byte // and of what the device sends
}

func withRig(t *testing.T, o sim.Options, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		intact := func(p []byte) []byte { return p }
		r := &rig{t: t, ctx: ctx, toDevice: intact, fromDevice: intact}
		r.swap(o)
		defer r.tasks.Wait()
		defer cancel()
		r.tasks.Go(r.drive)
		r.tasks.Go(r.tick)
		test(r)
	})
}

func (r *rig) do(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) sleep(d time.Duration) bool {
	select {
	case <-r.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (r *rig) swap(o sim.Options) {
	device, err := sim.NewDevice(o)
	if err != nil {
		r.t.Fatal(err)
	}
	r.do(func() { r.device, r.found = device, device.Settings })
}

// preset changes the receiver as its owner would.
func (r *rig) preset(change func(*sim.Settings)) {
	r.do(func() { change(&r.device.Settings); r.found = r.device.Settings })
}

func (r *rig) drive() {
	start := time.Date(2027, 3, 4, 23, 59, 55, 0, time.UTC) // so that every story crosses midnight
	for elapsed, period := time.Duration(0), time.Duration(0); r.sleep(period); elapsed += period {
		r.do(func() {
			r.deliver(r.device.AppendEpoch(nil, start, elapsed))
			period = r.device.Period
		})
	}
}

func (r *rig) deliver(p []byte) {
	if r.decoder != nil && !r.unplugged {
		_, _ = r.decoder.Write(r.fromDevice(p))
	}
}

func (r *rig) tick() {
	for r.sleep(time.Second) {
		r.do(func() {
			if r.controller != nil {
				r.controller.Steer(time.Now(), r.demands)
			}
		})
	}
}

// port belongs to one controller, and goes dead when that crashes.
type port struct {
	*rig
	owner *Controller
}

func (p *port) Write(command []byte) (err error) {
	p.do(func() {
		if p.unplugged || p.controller != p.owner {
			err = errors.New("the port is closed")
			return
		}
		if p.inFlight++; p.inFlight > 1 {
			p.t.Errorf("%q was sent with another command in flight", command)
		}
		p.written = append(p.written, bytes.Clone(command))
		p.tasks.Go(func() {
			time.Sleep(lineDelay)
			p.do(func() { p.arrive(command) })
		})
	})
	return err
}

func (r *rig) arrive(command []byte) {
	r.inFlight--
	before := r.device.Interval()
	r.deliver(r.device.Hear(r.toDevice(command)))
	if after := r.device.Interval(); after != before {
		r.intervals = append(r.intervals, after)
	}
	if r.device.Saved {
		r.t.Errorf("%q wrote to the receiver's flash", command)
	}
}

type memory struct {
	mu    sync.Mutex
	data  []byte
	saves int
	err   error
}

func (m *memory) Load() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.data
}

func (m *memory) Save(data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err == nil {
		m.data = data
		m.saves++
	}
	return m.err
}

func (m *memory) fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.err = err
}

// start runs a controller, as a start of gnssd does.
func (r *rig) start(o Options, adjust ...func(*Options)) {
	p := &port{rig: r}
	o.Device, o.Protocol = cmp.Or(o.Device, "/dev/gnss0"), cmp.Or(o.Protocol, protocolAuto)
	o.RestoreAfter, o.Port, o.Memory = restoreAfter, p, &r.memory
	o.OnStatus = func(s record.Status) { r.do(func() { r.statuses = append(r.statuses, s) }) }
	for _, f := range adjust {
		f(&o)
	}
	c, err := New(o)
	if err != nil {
		r.t.Fatal(err)
	}
	p.owner = c
	r.do(func() { r.statuses = nil }) // before Run, which may send one at once
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan struct{})
	r.tasks.Go(func() { c.Run(ctx); close(done) })
	r.stop = func() {
		began := time.Now()
		cancel()
		<-done
		if took := time.Since(began); took > 2*time.Second {
			r.t.Errorf("stopping took %v", took)
		}
	}
	r.do(func() {
		r.controller, r.demands = c, nil
		r.decoder = reader.NewDecoder(time.Time{}, reader.Handler{Epoch: c.Epoch, Frame: c.Frame})
	})
	r.plug(!r.unplugged)
}

// crash cuts the controller off from the world, so that its stop changes nothing.
func (r *rig) crash() {
	r.memory.fail(errors.New("crashed"))
	r.do(func() { r.controller, r.decoder = nil, nil })
	r.stop()
	r.memory.fail(nil)
	time.Sleep(lineDelay + time.Millisecond)
}

func (r *rig) plug(in bool) {
	r.do(func() {
		if r.unplugged = !in; in {
			r.controller.Link(status.ReceiverOK)
		} else {
			r.controller.Link(status.ReceiverDisconnected)
		}
	})
}

func (r *rig) overload(fitsHz float64) {
	r.do(func() { r.demands = []Demand{{Slow: true, FitsHz: fitsHz, FloorHz: 0.2}} })
}

func (r *rig) relieve(fitsHz float64) {
	r.do(func() { r.demands = []Demand{{FitsHz: fitsHz, FloorHz: 0.2}} })
}

// lose drops the commands that begin in a certain way.
func (r *rig) lose(start string) {
	r.do(func() {
		r.toDevice = func(p []byte) []byte {
			if bytes.HasPrefix(p, []byte(start)) {
				return nil
			}
			return p
		}
	})
}

func (r *rig) settings() (s sim.Settings) {
	r.do(func() { s = r.device.Settings })
	return s
}

func (r *rig) bytesWritten() (n int) {
	r.do(func() { n = len(slices.Concat(r.written...)) })
	return n
}

// await waits for a state, with the receiver at a given rate.
func (r *rig) await(limit time.Duration, state status.RateState, hz float64) status.Rate {
	r.t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(50 * time.Millisecond) {
		synctest.Wait()
		got, interval := r.controller.Report(), r.settings().Interval()
		if got.State == state && int(interval.Milliseconds()) == intervalOf(hz) {
			return got
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("after %v, want %s at %v Hz; got epochs every %v and %+v", limit, state, hz, interval, got)
		}
	}
}

func (r *rig) wantAsFound() {
	r.t.Helper()
	time.Sleep(2 * lineDelay)
	if got := r.settings(); got != r.found {
		r.t.Errorf("the receiver was left as %+v, and was found as %+v", got, r.found)
	}
}

func (r *rig) wantNothingStored() {
	r.t.Helper()
	if data := r.memory.Load(); data != nil {
		r.t.Errorf("Memory still holds %s", data)
	}
}

// wantStatuses takes each as "state" or "state rate".
func (r *rig) wantStatuses(want ...string) {
	r.t.Helper()
	synctest.Wait()
	var got []string
	r.do(func() {
		for _, s := range r.statuses {
			if got = append(got, s.State); s.RateHz > 0 {
				got[len(got)-1] += fmt.Sprint(" ", s.RateHz)
			}
		}
	})
	if !slices.Equal(got, want) {
		r.t.Errorf("statuses %q, want %q", got, want)
	}
}
