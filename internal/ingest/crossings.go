package ingest

import (
	"errors"
	"strconv"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// storeEveryMilli bounds what a crash forgets of a visit or a journey, by the receiver's time.
	storeEveryMilli = 10 * 60 * 1000
	// storeAfterM is the journey that is worth storing on coming to rest, where the power is often switched off.
	storeAfterM = 500
)

// crossings makes events of judged fixes: it runs the tracker and the rules, and gives the events their ids.
type crossings struct {
	settings config.Geofence
	types    record.Types
	believed track.Believed
	tracker  *spatial.Tracker
	rules    *rules.Rules
	index    *spatial.Index

	runID  string
	issued uint64

	lastMilli   int64
	storedMilli int64    // lastMilli when the state was last stored
	storedM     float64  // and the odometer
	obsolete    []string // stored keys that are to be deleted
}

// newCrossings runs the rules that give any of types.
func newCrossings(index *spatial.Index, g config.Geofence, runID string, types ...record.Type) *crossings {
	c := &crossings{settings: g, types: record.TypesOf(types...), index: index, runID: runID}
	c.reset()
	return c
}

func (c *crossings) reset() {
	g := &c.settings
	c.tracker = spatial.NewTracker(c.index, spatial.Settings{MarginM: g.MarginM, Dwell: g.Dwell})
	c.rules = rules.New(rules.Settings{Types: c.types, SpeedLimitMPS: g.SpeedLimitMPS, StopAfter: g.StopAfter})
}

// restore carries on from a stored state, or else starts afresh.
func (c *crossings) restore(state map[string][]byte) error {
	err := errors.Join(c.tracker.Restore(state), c.rules.Restore(state))
	for key := range state {
		if err != nil || key == spatial.Version1Key {
			c.obsolete = append(c.obsolete, key)
		}
	}
	if err != nil {
		c.reset()
	}
	c.storedM = c.rules.OdometerM()
	return err
}

func (c *crossings) standing() []record.Event {
	events := c.tracker.Standing(nil)
	c.identify(events)
	return events
}

// lose says that some fixes before the next will never come.
func (c *crossings) lose(fixes uint64) {
	c.believed.Forget()
	c.tracker.Break(fixes)
	c.rules.Break()
}

func (c *crossings) step(p gnss.Point, index *spatial.Index, dst []record.Event) []record.Event {
	if index != c.index {
		c.index = index
		c.tracker.SetIndex(index)
	}
	points := c.believed.Add(&p)
	for i := range points {
		before := len(dst)
		dst = c.tracker.Step(&points[i], dst)
		dst = append(dst[:before], c.rules.Step(&points[i], index, dst[before:])...)
		c.identify(dst[before:])
		c.lastMilli = points[i].UnixMilli
	}
	return dst
}

func (c *crossings) identify(events []record.Event) {
	for i := range events {
		c.issued++
		events[i].ID = c.runID + "-" + strconv.FormatUint(c.issued, 10)
	}
}

// worthStoring says whether the state should be stored though there is no event.
func (c *crossings) worthStoring() bool {
	travelledM := c.rules.OdometerM() - c.storedM
	if travelledM >= storeAfterM && !c.rules.Moving() {
		return true
	}
	since := c.lastMilli - c.storedMilli
	return (since >= storeEveryMilli || since < 0) && (c.tracker.Visiting() || travelledM > 0)
}

// changes returns what of the state differs since it was last called. A nil value deletes its key.
func (c *crossings) changes() map[string][]byte {
	changes := map[string][]byte{}
	c.tracker.Save(changes)
	if len(changes) == 0 {
		return nil
	}
	c.rules.Save(changes)
	for _, key := range c.obsolete {
		if _, replaced := changes[key]; !replaced {
			changes[key] = nil
		}
	}
	c.obsolete, c.storedMilli, c.storedM = nil, c.lastMilli, c.rules.OdometerM()
	return changes
}
