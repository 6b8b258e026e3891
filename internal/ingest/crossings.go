package ingest

import (
	"strconv"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// crossings runs the tracker, keeps it on the right zones and gives its events their ids.
type crossings struct {
	tracker *spatial.Tracker
	index   *spatial.Index
	runID   string
	issued  uint64
}

func newCrossings(index *spatial.Index, g config.Geofence, runID string) *crossings {
	settings := spatial.Settings{MarginM: g.MarginM, Dwell: g.Dwell, MaxGap: g.MaxGap}
	return &crossings{tracker: spatial.NewTracker(index, settings), index: index, runID: runID}
}

func (c *crossings) restore(state []byte) ([]record.Event, error) {
	if err := c.tracker.Restore(state); err != nil {
		return nil, err
	}
	standing := c.tracker.Standing(nil)
	c.identify(standing)
	return standing, nil
}

func (c *crossings) step(p gnss.Point, index *spatial.Index, dst []record.Event) []record.Event {
	if index != c.index {
		c.index = index
		c.tracker.SetIndex(index)
	}
	before := len(dst)
	dst = c.tracker.Step(p, dst)
	c.identify(dst[before:])
	return dst
}

func (c *crossings) identify(events []record.Event) {
	for i := range events {
		c.issued++
		events[i].ID = c.runID + "-" + strconv.FormatUint(c.issued, 10)
	}
}
