package geofence

import (
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/geofence/tracker"
	"github.com/gnssd/gnssd/internal/gnss"
)

// State is where things stand now.
type State struct {
	Fix       *gnss.Fix // the last believed fix of this run, even if it is held at rest; nil before there is one
	Read      time.Time // when that was read
	Signal    rules.Reading
	Moving    bool
	OdometerM float64
	Inside    []Visit // by zone
	Alarms    []rules.Alarm
}

// Visit is a zone that has been entered and not yet exited.
type Visit = tracker.Visit

// State returns where things stand, but for Fix and Read.
func (e *Engine) State() State {
	return State{
		Signal: e.Signal(), Moving: e.rules.Moving(), OdometerM: e.OdometerM(),
		Inside: slices.Collect(e.tracker.Visits()), Alarms: e.rules.Alarms(),
	}
}

// OdometerM returns the distance travelled.
func (e *Engine) OdometerM() float64 { return e.rules.OdometerM() }
