package receiver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

// family is a receiver at its fastest usual rate, and where a consumer that fits 4.5 Hz takes it.
type family struct {
	name, protocol  string
	fastHz, lowerHz float64
}

var families = []family{
	{"ubx8", "auto", 20, 4}, {"ubx10", "auto", 25, 4}, {"mtk", "auto", 10, 4},
	{"airoha", "auto", 10, 4}, {"casic", "auto", 10, 4}, {"sirf", "sirf", 5, 1},
}

func eachFamily(t *testing.T, test func(*rig, family)) {
	t.Helper()
	for _, f := range families {
		t.Run(f.name, func(t *testing.T) {
			withRig(t, sim.Options{Family: f.name, RateHz: f.fastHz}, func(r *rig) { test(r, f) })
		})
	}
}

func wantDetail(t *testing.T, got status.Rate, words string) {
	t.Helper()
	if !strings.Contains(got.Detail, words) {
		t.Errorf("the detail is %q, want it to say %q", got.Detail, words)
	}
}

func TestOverloadLowersAndRecoveryRestores(t *testing.T) {
	eachFamily(t, func(r *rig, f family) {
		r.start(Options{Protocol: f.protocol})
		r.relieve(1) // costly, but not yet overloaded
		time.Sleep(time.Minute)
		if n := r.bytesWritten(); n > 0 {
			r.t.Fatalf("wrote %d bytes with no rate to set", n)
		}
		r.overload(4.5)
		got := r.await(8*time.Second, status.RateLowered, f.lowerHz)
		if got.NormalHz != f.fastHz || got.TargetHz != f.lowerHz || !strings.HasPrefix(f.name, got.Protocol) {
			r.t.Errorf("got %+v", got)
		}
		r.relieve(unlimited)
		time.Sleep(restoreAfter - time.Second)
		r.await(0, status.RateLowered, f.lowerHz)
		r.await(8*time.Second, status.RateNormal, f.fastHz)
		r.wantAsFound()
		r.wantNothingStored()
		r.wantStatuses(fmt.Sprint("lowered ", f.lowerHz), fmt.Sprint("normal ", f.fastHz))

		written := r.bytesWritten()
		time.Sleep(time.Minute)
		r.stop()
		if r.bytesWritten() != written || r.memory.saves != 2 {
			r.t.Errorf("wrote %d more bytes, and to Memory %d times", r.bytesWritten()-written, r.memory.saves)
		}
	})
}

func TestTheSlowestRateIsReachedAndUndoneExactly(t *testing.T) {
	eachFamily(t, func(r *rig, f family) {
		const gll, gsv, rmc, vtg = 1, 3, 4, 5
		r.preset(func(s *sim.Settings) { s.Dividers[gsv], s.Dividers[rmc], s.Dividers[vtg] = 5, 2, 1 })
		r.start(Options{Protocol: f.protocol})
		time.Sleep(5 * time.Second)
		r.overload(0.01)
		r.await(30*time.Second, status.RateLowered, 0.2)
		if s := r.settings(); s.Dividers[gll] != 0 || s.Dividers[gsv] != 5 {
			r.t.Errorf("sentences that make no epoch were changed: %+v", s)
		}
		r.relieve(1.1)
		r.await(2*restoreAfter, status.RateLowered, 1)
		r.relieve(unlimited)
		r.await(2*restoreAfter, status.RateNormal, f.fastHz)
		r.wantAsFound()
	})
}

func TestAReceiverThatAlreadyDividesIsRestoredAsItWas(t *testing.T) {
	for _, name := range []string{"ubx8", "mtk", "airoha", "casic"} {
		withRig(t, sim.Options{Family: name}, func(r *rig) {
			r.preset(func(s *sim.Settings) { s.Dividers = [6]int{0: 2, 4: 2} })
			r.do(func() { r.fromDevice = func(p []byte) []byte { return withDividers(p, 2) } })
			r.start(Options{})
			r.overload(1)
			if got := r.await(15*time.Second, status.RateLowered, 1); got.NormalHz != 5 {
				r.t.Errorf("%s: got %+v", name, got)
			}
			r.stop()
			r.wantAsFound()
		})
	}
}

func TestStopOrCrashAtAnyMomentLeavesTheReceiverAsFound(t *testing.T) {
	eachFamily(t, func(r *rig, f family) {
		for at := 500 * time.Millisecond; at < 6*time.Second; at += 370 * time.Millisecond {
			for _, crash := range []bool{false, true} {
				r.start(Options{Protocol: f.protocol})
				r.overload(0.5)
				time.Sleep(at + time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
				if crash {
					r.crash()
				} else {
					r.stop()
					r.wantAsFound()
				}
				r.start(Options{Protocol: f.protocol})
				time.Sleep(6 * time.Second)
				r.wantAsFound()
				r.wantNothingStored()
				r.stop()
			}
		}
		if len(r.intervals) < 20 {
			r.t.Errorf("only %d changes were caught", len(r.intervals))
		}
	})
}

func TestStopRestoresWhileAnAnswerIsAwaited(t *testing.T) {
	withRig(t, sim.Options{}, func(r *rig) {
		r.start(Options{})
		r.overload(2)
		for r.memory.Load() == nil {
			time.Sleep(time.Millisecond)
		}
		r.stop()
		r.wantAsFound()
		r.wantNothingStored()
		if want := []time.Duration{500 * time.Millisecond, 100 * time.Millisecond}; !slices.Equal(r.intervals, want) {
			r.t.Errorf("the receiver went through %v, want %v", r.intervals, want)
		}
	})
}

func TestAStopThatCannotRestoreLeavesItToTheNextStart(t *testing.T) {
	withRig(t, sim.Options{}, func(r *rig) {
		r.start(Options{})
		r.overload(2)
		r.await(10*time.Second, status.RateLowered, 2)
		r.plug(false)
		r.stop()
		r.wantStatuses("lowered 2", "unconfirmed")
		r.start(Options{})
		time.Sleep(time.Minute)
		r.plug(true)
		r.await(5*time.Second, status.RateNormal, 10)
		r.wantStatuses("normal 10")
		r.wantNothingStored()
	})
}

func TestRateHzIsSetAndReasserted(t *testing.T) {
	for _, f := range families {
		withRig(t, sim.Options{Family: f.name, RateHz: 1}, func(r *rig) {
			r.start(Options{Protocol: f.protocol, RateHz: 5})
			r.await(8*time.Second, status.RateNormal, 5)

			r.do(r.device.Reset)
			r.await(10*time.Second, status.RateNormal, 5)

			r.plug(false)
			r.do(r.device.Reset)
			time.Sleep(time.Second)
			r.plug(true)
			r.await(8*time.Second, status.RateNormal, 5)

			r.overload(1)
			r.await(15*time.Second, status.RateLowered, 1)
			r.stop()
			if got := r.settings().Interval(); got != 200*time.Millisecond {
				r.t.Errorf("%s was left with epochs every %v, not at rate_hz", f.name, got)
			}
		})
	}
}

func TestRateHzThatIsAlreadySetWritesNothing(t *testing.T) {
	for _, hz := range []float64{0.2, 3, 8, 100} {
		withRig(t, sim.Options{Family: "plain", RateHz: hz}, func(r *rig) {
			r.start(Options{RateHz: hz})
			time.Sleep(20 * time.Second)
			r.await(0, status.RateNormal, hz)
			if n := r.bytesWritten(); n > 0 {
				r.t.Errorf("wrote %d bytes at %v Hz", n, hz)
			}
		})
	}
}

func TestRateHzUndoesTheDividersOfAnEarlierOne(t *testing.T) {
	withRig(t, sim.Options{Family: "casic", Sky: true}, func(r *rig) {
		r.start(Options{RateHz: 0.2})
		r.await(30*time.Second, status.RateNormal, 0.2)
		r.stop()
		r.start(Options{RateHz: 10})
		r.await(30*time.Second, status.RateNormal, 10)
		r.wantAsFound()
	})
}

func TestALoweredRateIsReassertedAfterAReset(t *testing.T) {
	eachFamily(t, func(r *rig, f family) {
		r.start(Options{Protocol: f.protocol})
		r.overload(0.5)
		r.await(20*time.Second, status.RateLowered, 0.5)
		r.do(r.device.Reset)
		r.await(20*time.Second, status.RateLowered, 0.5)
		r.plug(false)
		r.do(r.device.Reset)
		r.plug(true)
		r.await(20*time.Second, status.RateLowered, 0.5)
		r.wantStatuses("lowered 0.5")
		if r.memory.saves != 1 {
			r.t.Errorf("Memory was written %d times", r.memory.saves)
		}
	})
}

func TestAnUnsupportedRateHzIsNeverClamped(t *testing.T) {
	for _, c := range []struct {
		family string
		hz     float64
		words  string
	}{{"casic", 3, "10, 5, 4, 2 or 1 Hz"}, {"mtk", 20, "1 to 10 Hz"}, {"ubx8", 25, "to 20 Hz"}, {"plain", 5, "answers no probe"}} {
		withRig(t, sim.Options{Family: c.family, RateHz: 2}, func(r *rig) {
			r.start(Options{RateHz: c.hz})
			wantDetail(r.t, r.await(12*time.Second, status.RateUnsupported, 2), c.words)
			time.Sleep(10 * time.Minute)
			r.wantAsFound()
			r.wantStatuses("unsupported")
		})
	}
	if _, err := New(Options{Protocol: "casic", RateHz: 3}); err == nil || !strings.Contains(err.Error(), "receiver.rate_hz is 3") {
		t.Errorf("got %v", err)
	}
}

func TestAHalfMadeRateHzIsUndone(t *testing.T) {
	withRig(t, sim.Options{Family: "airoha"}, func(r *rig) {
		r.lose("$PAIR062")
		r.start(Options{RateHz: 0.5})
		wantDetail(r.t, r.await(time.Minute, status.RateUnsupported, 10), "did not follow")
	})
}
