package receiver

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

func TestAReceiverThatWillNotListenIsLeftInPeace(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates hours of epochs")
	}
	for _, protocol := range []string{"auto", "ubx", "mtk", "airoha", "casic", "sirf"} {
		withRig(t, sim.Options{Family: "plain", RateHz: 1}, func(r *rig) {
			r.start(Options{Protocol: protocol})
			r.overload(0.5)
			time.Sleep(12 * time.Second)
			if n := r.bytesWritten(); n == 0 || n >= 600 {
				r.t.Errorf("%s: wrote %d bytes in 12 s", protocol, n)
			}
			r.await(time.Minute, status.RateUnsupported, 1)
			time.Sleep(time.Hour)
			settled := r.bytesWritten()
			time.Sleep(time.Hour)
			if n := r.bytesWritten() - settled; n == 0 || n >= 600 {
				r.t.Errorf("%s: wrote %d bytes in the second hour", protocol, n)
			}
			r.relieve(unlimited)
			r.await(time.Minute, status.RateUntouched, 1)
			r.wantStatuses("unsupported", "untouched")
			r.wantNothingStored()
		})
	}
}

func TestNothingIsWrittenWhenItMayNotBe(t *testing.T) {
	for words, forbid := range map[string]func(*Options){
		"protocol is none":     func(o *Options) { o.Protocol = protocolNone },
		"cannot be written to": func(o *Options) { o.Port = nil },
	} {
		withRig(t, sim.Options{}, func(r *rig) {
			r.memory.data = []byte(goldenOriginal)
			r.start(Options{}, forbid)
			r.overload(1)
			time.Sleep(time.Minute)
			r.await(0, status.RateUntouched, 10)
			r.stop()
			r.start(Options{RateHz: 5}, forbid)
			wantDetail(r.t, r.await(5*time.Second, status.RateUnsupported, 10), words)
			r.stop()
			if r.bytesWritten() > 0 || r.memory.saves > 0 {
				r.t.Errorf("wrote %d bytes, and to Memory %d times", r.bytesWritten(), r.memory.saves)
			}
		})
	}
}

func TestNothingIsWrittenUntilTheLinkIsProven(t *testing.T) {
	withRig(t, sim.Options{Family: "casic"}, func(r *rig) {
		r.memory.data, r.unplugged = []byte(goldenOriginal), true
		r.start(Options{RateHz: 10})
		r.do(func() { r.unplugged = false; r.controller.Link(status.ReceiverSilent) })
		time.Sleep(time.Minute)
		r.stop()
		if n := r.bytesWritten(); n > 0 {
			r.t.Errorf("wrote %d bytes", n)
		}
	})
}

func TestAFloorThatLeavesNoRoomSendsNoProbe(t *testing.T) {
	withRig(t, sim.Options{}, func(r *rig) {
		r.start(Options{})
		r.do(func() { r.demands = []Demand{{Slow: true, FitsHz: 1}, {FitsHz: unlimited, FloorHz: 10}} })
		time.Sleep(time.Minute)
		if n := r.bytesWritten(); n > 0 {
			r.t.Errorf("wrote %d bytes", n)
		}
	})
}

func TestTheRateStaysIfThereIsNoWayBack(t *testing.T) {
	withRig(t, sim.Options{}, func(r *rig) {
		r.memory.fail(errors.New("no space left on device"))
		r.start(Options{})
		r.overload(2)
		wantDetail(r.t, r.await(5*time.Second, status.RateUnsupported, 10), "no space left")
		r.memory.fail(nil)
		r.await(firstRetry+10*time.Second, status.RateLowered, 2)
	})
	for _, name := range []string{"ubx8", "mtk", "airoha", "casic"} {
		withRig(t, sim.Options{Family: name}, func(r *rig) {
			r.preset(func(s *sim.Settings) { s.Period = 20 * time.Millisecond })
			r.start(Options{})
			r.overload(2)
			wantDetail(r.t, r.await(5*time.Second, status.RateUnsupported, 50), "return to 50 Hz")
			if len(r.intervals) > 0 {
				r.t.Errorf("%s went through %v", name, r.intervals)
			}
		})
	}
}

func TestARateThatFailsGivesWayToAnother(t *testing.T) {
	for _, c := range []struct {
		family, lost   string
		fitsHz, wantHz float64
	}{{"casic", "$PCAS02,250", 4.5, 2}, {"airoha", "$PAIR062", 0.3, 1}} {
		withRig(t, sim.Options{Family: c.family}, func(r *rig) {
			r.lose(c.lost)
			r.start(Options{})
			r.overload(c.fitsHz)
			r.await(2*time.Minute, status.RateLowered, c.wantHz)
			time.Sleep(10 * time.Minute)
			if got := r.await(0, status.RateLowered, c.wantHz); got.Failures != 1 {
				r.t.Errorf("%s: got %+v", c.family, got)
			}
			r.stop()
			r.wantAsFound()
		})
	}
}

func TestAFailedStepReturnsToTheOneBefore(t *testing.T) {
	withRig(t, sim.Options{Family: "airoha"}, func(r *rig) {
		r.lose("$PAIR062")
		r.start(Options{})
		r.overload(1)
		r.await(15*time.Second, status.RateLowered, 1)
		r.overload(0.3)
		time.Sleep(5 * time.Minute)
		if got := r.await(0, status.RateLowered, 1); got.Failures != 1 || len(r.intervals) != 1 {
			r.t.Errorf("got %+v by way of %v", got, r.intervals)
		}
	})
}

func TestALostDividerCommandIsSentAgain(t *testing.T) {
	withRig(t, sim.Options{Family: "sirf"}, func(r *rig) {
		r.start(Options{Protocol: "sirf"})
		r.overload(0.5)
		r.await(20*time.Second, status.RateLowered, 0.5)
		r.lose("$PSRF103,04")
		r.relieve(unlimited)
		r.await(2*restoreAfter, status.RateChanging, 1)
		time.Sleep(5 * time.Second)
		r.lose("nothing more")
		r.await(time.Minute, status.RateNormal, 1)
		r.wantAsFound()
	})
}

func TestEpochsAreBelievedOverAcknowledgements(t *testing.T) {
	withRig(t, sim.Options{Family: "mtk"}, func(r *rig) {
		r.do(func() {
			r.fromDevice = func(p []byte) []byte {
				return bytes.ReplaceAll(p, []byte("$PMTK001,220,3*30\r\n"), nil)
			}
		})
		r.start(Options{RateHz: 5})
		r.await(5*time.Second, status.RateNormal, 5)
	})
	withRig(t, sim.Options{Family: "mtk"}, func(r *rig) {
		r.do(func() {
			r.toDevice = func(p []byte) []byte {
				return bytes.ReplaceAll(p, []byte("$PMTK220,200*2C"), []byte("$PMTK220,100*2F"))
			}
		})
		r.start(Options{RateHz: 5})
		wantDetail(r.t, r.await(20*time.Second, status.RateUnsupported, 10), "did not follow")
	})
}

func TestACASICThatAnswersNoPollComesBackToItsRate(t *testing.T) {
	withRig(t, sim.Options{Family: "casic"}, func(r *rig) {
		r.lose("\xBA\xCE")
		r.preset(func(s *sim.Settings) { s.Dividers = [6]int{0: 5, 4: 5} })
		r.start(Options{})
		r.overload(1)
		r.await(15*time.Second, status.RateLowered, 1)
		r.relieve(unlimited)
		r.await(2*restoreAfter, status.RateNormal, 2)
	})
}

func TestNothingIsOwedToAnotherReceiver(t *testing.T) {
	for _, other := range []sim.Options{{Family: "mtk", RateHz: 1}, {Family: "plain", RateHz: 10}} {
		withRig(t, sim.Options{}, func(r *rig) {
			r.start(Options{})
			r.overload(2)
			r.await(10*time.Second, status.RateLowered, 2)
			r.plug(false)
			r.swap(other)
			r.relieve(unlimited)
			r.plug(true)
			time.Sleep(5 * time.Minute)
			r.wantAsFound()
			r.wantNothingStored()
			r.wantStatuses("lowered 2", "untouched")
		})
	}
}

func TestAStoredSettingOfNoUseIsReportedAndDropped(t *testing.T) {
	withRig(t, sim.Options{Family: "casic", RateHz: 1}, func(r *rig) {
		r.memory.data = []byte(goldenOriginal)
		r.start(Options{Device: "/dev/other"})
		time.Sleep(time.Minute)
		r.wantStatuses("unconfirmed")
		r.wantAsFound()
		r.wantNothingStored()
		r.stop()

		r.memory.data = []byte(goldenOriginal)
		r.start(Options{RateHz: 2})
		r.await(10*time.Second, status.RateNormal, 2)
		r.wantNothingStored()
		if len(r.intervals) != 1 {
			r.t.Errorf("a new rate_hz was reached by way of %v", r.intervals)
		}
	})
}

func TestAnyStoryEndsWithTheReceiverAsFound(t *testing.T) {
	eachFamily(t, func(r *rig, f family) {
		story, line := rand.New(rand.NewPCG(1, uint64(len(f.name)))), rand.New(rand.NewPCG(2, 0))
		lossy := func(p []byte) []byte {
			if line.IntN(12) == 0 {
				return nil
			}
			return p
		}
		r.do(func() { r.toDevice, r.fromDevice = lossy, lossy })
		r.start(Options{Protocol: f.protocol})
		for range 40 {
			switch story.IntN(7) {
			case 0, 1:
				r.overload(0.1 + 5*story.Float64()*story.Float64())
			case 2:
				r.relieve(30 * story.Float64())
			case 3:
				r.plug(false)
				time.Sleep(time.Second)
				r.plug(true)
			case 4:
				r.do(r.device.Reset)
			case 5:
				r.crash()
				r.start(Options{Protocol: f.protocol})
			case 6:
				r.stop()
				r.start(Options{Protocol: f.protocol})
			}
			time.Sleep(time.Duration(story.ExpFloat64() * float64(15*time.Second)))
		}
		r.stop()
		r.start(Options{Protocol: f.protocol})
		time.Sleep(3 * time.Minute)
		r.wantAsFound()
		r.wantNothingStored()
		if len(r.intervals) < 5 {
			r.t.Errorf("the story had only %d changes", len(r.intervals))
		}
	})
}
