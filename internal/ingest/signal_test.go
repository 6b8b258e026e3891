package ingest

import (
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

// signalRig carries on from state, and keeps that up to date. Its ticks say that the receiver is silent.
func signalRig(t *testing.T, cfg *config.Config, state map[string][]byte) *rig {
	r := newRig(t, cfg, indexOf(t, boxAt("yard", -99, -99, 99, 99)))
	publish := r.trail.publish
	r.trail.publish = func(changes map[string][]byte, events []record.Event) {
		maps.Copy(state, changes)
		publish(changes, events)
	}
	if _, err := r.RestoreState(state); err != nil {
		t.Fatal(err)
	}
	r.onTick = func(now time.Time) { r.OfferTick(now, status.ReceiverSilent) }
	return r.start()
}

func emittingSignals() *config.Config {
	cfg := config.Default()
	cfg.Consumers[0].Types |= record.TypesOf(record.TypeSignal)
	return cfg
}

func (r *rig) signals() []record.Event {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e record.Event) bool { return e.Type != record.TypeSignal })
}

func (r *rig) fallSilent(d time.Duration) {
	period := r.period
	r.period = 0
	r.drive(d)
	r.period = period
}

func TestALossIsToldInSilenceAndOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := map[string][]byte{}
		first := signalRig(t, emittingSignals(), state)
		first.drive(10 * time.Second)
		last := first.State().Fix
		first.fallSilent(32 * time.Second)
		told := first.signals()
		if len(told) != 1 || first.Tracker().Signals != 1 {
			t.Fatalf("got %v", story(told))
		}
		lost := told[0]
		if lost.State != "lost" || lost.Cause != "silent" || !lost.Time.Equal(last.Time) || lost.Lat != last.Lat || !slices.Equal(lost.Inside, []string{"yard"}) {
			t.Errorf("after %+v came %+v", last, lost)
		}

		second := signalRig(t, emittingSignals(), maps.Clone(state)) // as after a crash
		if got := second.Signal(); got.State != status.SignalLost || got.Quality != status.NoQuality {
			t.Errorf("it starts as %+v", got)
		}
		second.fallSilent(5 * time.Minute)
		second.drive(5 * time.Second)
		if told = second.signals(); len(told) != 1 || told[0].State != "ok" || !told[0].Since.Equal(lost.Time) {
			t.Errorf("after the restart came %+v", told)
		}
	})
}

func TestALossBeforeAnyFixIsStoredThoughNobodyEmitsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := map[string][]byte{}
		r := signalRig(t, config.Default(), state)
		r.fallSilent(93 * time.Second)
		if told := r.signals(); len(told) > 0 {
			t.Errorf("got %v", story(told))
		}
		if got := signalRig(t, config.Default(), maps.Clone(state)).Signal().State; got != status.SignalLost {
			t.Errorf("after a restart it is %s", got)
		}
	})
}

type flushedSpool struct {
	fakeSpool
	flushes atomic.Int64
}

func (s *flushedSpool) Flush() { s.flushes.Add(1) }

func TestAHaltOrALossEndsLingerOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, spool := newRig(t, config.Default(), lapZones(t)), new(flushedSpool)
		r.consumers[0].spool = spool
		r.start()
		var eastM float64
		drive := func(seconds int, speedMPS float64, wantFlushes int64) {
			t.Helper()
			for range seconds {
				time.Sleep(time.Second)
				eastM += speedMPS
				if speedMPS < 0 {
					r.OfferVoid(time.Now(), time.Now())
				} else {
					r.Offer(&gnss.Fix{Time: time.Now(), Read: time.Now(), Lat: 0.1, Lon: 1 + eastM*metre, SpeedMPS: gnss.Some(speedMPS), AccuracyM: 3.3})
				}
			}
			synctest.Wait()
			if got := spool.flushes.Load(); got != wantFlushes {
				t.Errorf("%d flushes, want %d", got, wantFlushes)
			}
		}
		drive(60, 0, 0) // No journey has ended.
		drive(60, 4, 0)
		drive(15, 0, 0)
		drive(10, 0, 1)
		drive(600, 0, 1)
		drive(600, -1, 2)
	})
}

func TestTheTimeIsSuspectBeforeTheEngineHasTakenTheStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, config.Default(), lapZones(t))
		r.Offer(&gnss.Fix{Time: time.Now(), Read: time.Now(), ClockStep: time.Hour})
		before := r.TimeSuspect()
		r.start()
		if !before || !r.TimeSuspect() || r.Signal().Cause != status.CauseClock {
			t.Errorf("suspect at once: %v; then %v, with %+v", before, r.TimeSuspect(), r.Signal())
		}
	})
}
