package geofence

import (
	"errors"

	"github.com/gnssd/gnssd/internal/geofence/tracker"
)

const (
	// storeEveryMilli bounds what a crash forgets of a visit or a journey, by the receiver's time.
	storeEveryMilli = 10 * 60 * 1000
	// storeSpeedingMilli does so for an overspeed, which after a crash ends where it was last stored.
	storeSpeedingMilli = 10 * 1000
	// storeAfterM is the journey that is worth storing on coming to rest, where the power is often switched off.
	storeAfterM = 500
)

// stored is how things stood when the state was last stored.
type stored struct {
	unixMilli int64
	odometerM float64
	obsolete  []string // keys that are to be deleted
}

// Restore carries on from a stored state. After an error the engine starts afresh, and that state is to be deleted.
func (e *Engine) Restore(state map[string][]byte) error {
	err := errors.Join(e.tracker.Restore(state), e.rules.Restore(state), e.signal.restore(state))
	for key := range state {
		if err != nil || key == tracker.Version1Key {
			e.stored.obsolete = append(e.stored.obsolete, key)
		}
	}
	if err != nil {
		e.reset()
	}
	if last, ok := e.tracker.Last(); ok {
		e.judge.Resume(last)
		e.track.Resume(last)
		e.signal.Resume(last.Time())
	}
	e.stored.odometerM = e.rules.OdometerM()
	return err
}

// Seamless says that nothing went unseen since the restored state, so that no gap is due.
func (e *Engine) Seamless() { e.tracker.Seamless() }

// WorthStoring says whether the state should be stored though there is no event.
func (e *Engine) WorthStoring() bool {
	travelledM := e.rules.OdometerM() - e.stored.odometerM
	if e.signal.unstored() || travelledM >= storeAfterM && !e.rules.Moving() {
		return true
	}
	since := e.lastMilli - e.stored.unixMilli
	if since >= storeSpeedingMilli && e.rules.Speeding() {
		return true
	}
	return (since >= storeEveryMilli || since < 0) && (e.tracker.Visiting() || travelledM > 0)
}

// Unstored says whether the track has gone on since the state was last stored.
func (e *Engine) Unstored() bool { return e.lastMilli != e.stored.unixMilli }

// Changes returns what of the state differs since it was last called. A nil value deletes its key.
func (e *Engine) Changes() map[string][]byte {
	changes := map[string][]byte{}
	e.tracker.Save(changes)
	e.signal.save(changes)
	e.rules.Save(changes)
	if len(changes) == 0 {
		return nil
	}
	for _, key := range e.stored.obsolete {
		if _, replaced := changes[key]; !replaced {
			changes[key] = nil
		}
	}
	e.stored = stored{unixMilli: e.lastMilli, odometerM: e.rules.OdometerM()}
	return changes
}
