package record

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Cause says why an event happened.
type Cause string

// Why a zone was entered or left.
const (
	CauseCrossed Cause = "crossed" // the track met the boundary
	CauseStart   Cause = "start"   // inside at the first fix ever
	CauseGap     Cause = "gap"     // changed while unseen
	CauseZones   Cause = "zones"   // the layer changed
)

// Why there is a gap.
const (
	CauseNoFix    Cause = "no_fix"   // fixes further apart than max_gap, or time ran backwards
	CauseRestart  Cause = "restart"  // gnssd was not running
	CauseOverload Cause = "overload" // the trail overflowed, or a line met too many edges to follow
	CauseOutbox   Cause = "outbox"   // an outbox passed its bound, or its store was damaged
	CauseRefused  Cause = "refused"  // the sink would not take some events, which are set aside
	CauseExpired  Cause = "expired"  // events waited longer than max_age
)

// The states of an overspeed.
const (
	StateOver = "over"
	StateOK   = "ok"
)

// Event is a record of any type but fix and status.
type Event struct {
	Type        Type
	ID          string
	Consumer    string
	Gateway     string
	Zone        string // empty where it concerns none
	State       string // of an overspeed
	Time        time.Time
	DateAssumed bool
	Lat, Lon    float64 // both 0 where no position is known

	SpeedMPS, CourseDeg, AccuracyM gnss.Optional

	Cause  Cause
	Since  time.Time // when the gap, visit, overspeed or stop began; may be zero
	Lost   uint64    // fixes or events that a gap stands for, where they were counted
	Inside []string  // the open visits after a gap in the track, where it is not nil even if empty

	LimitMPS, MaxSpeedMPS, OdometerM gnss.Optional

	Resent     bool
	Properties json.RawMessage // the zone's, a compact object; may be empty
}

// HasPosition says whether Lat and Lon are known.
func (e *Event) HasPosition() bool { return e.Lat != 0 || e.Lon != 0 }

// Append appends the record and a newline to dst.
func (e *Event) Append(dst []byte) []byte { return appendRecord(dst, eventMembers, e, 0) }

// Line encodes the event into memory of its own.
func (e *Event) Line() Line {
	return Line{Type: e.Type, JSON: e.Append(make([]byte, 0, 320+len(e.Properties))), Event: e}
}

func appendProperties(dst []byte, e *Event) []byte {
	if len(e.Properties) == 0 && e.Zone != "" {
		return append(dst, "{}"...)
	}
	return append(dst, e.Properties...)
}

func parseProperties(value []byte, e *Event) error {
	if value[0] != '{' {
		return errors.New("not an object")
	}
	e.Properties = slices.Clone(value)
	return nil
}
