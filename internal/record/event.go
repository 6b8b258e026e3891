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
	CauseJump     Cause = "jump"     // no line can be drawn between two fixes, and a boundary may lie between them
	CauseRestart  Cause = "restart"  // gnssd was not running
	CauseOverload Cause = "overload" // the trail overflowed, or a line met too many edges to follow
	CauseNoLayer  Cause = "no_layer" // the receiver moved while a layer had yet to load
	CauseOutbox   Cause = "outbox"   // an outbox passed its bound, or its store was damaged
	CauseRefused  Cause = "refused"  // the sink would not take some events, which are set aside
	CauseExpired  Cause = "expired"  // events waited longer than max_age
)

// Why the signal is not ok. It may also be lost for CauseNoFix, and suspect for CauseJump.
const (
	CauseSilent       Cause = "silent"       // lost: the receiver sends nothing
	CauseDisconnected Cause = "disconnected" // lost: its port is gone
	CauseAntenna      Cause = "antenna"      // lost: it reports an open or shorted antenna
	CauseJamming      Cause = "jamming"      // lost: it reports jamming
	CauseSpoofing     Cause = "spoofing"     // suspect: it flags its fixes as spoofed
	CauseClock        Cause = "clock"        // suspect: its time has stepped
	CauseQuality      Cause = "quality"      // degraded: its fixes are below min_quality
)

// Why an alarm is on.
const (
	CauseOutside Cause = "outside" // the receiver has left a watched zone
	CauseSignal  Cause = "signal"  // there is no position to believe
)

// The states of events. An overspeed and the signal both return to StateOK.
const (
	StateOK       = "ok"
	StateOver     = "over"     // of an overspeed
	StateLost     = "lost"     // of the signal
	StateSuspect  = "suspect"  // of the signal
	StateDegraded = "degraded" // of the signal
	StateOn       = "on"       // of an alarm
	StateOff      = "off"      // of an alarm
)

// Side is a side of a line, looking along it as it was drawn.
type Side string

// The sides of a line.
const (
	SideLeft  Side = "left"
	SideRight Side = "right"
)

// Event is a record of any type but fix and status.
type Event struct {
	Type        Type
	ID          string
	Consumer    string
	Gateway     string
	Zone        string // empty where it concerns none
	State       string // of an overspeed, the signal or an alarm
	Side        Side   // where the receiver is after a cross
	Time        time.Time
	DateAssumed bool
	Lat, Lon    float64 // both 0 where no position is known

	SpeedMPS, CourseDeg, AccuracyM gnss.Optional

	Cause  Cause
	Since  time.Time // when the gap, visit, overspeed, stop or trouble with the signal began; may be zero
	Lost   uint64    // fixes or events that a gap stands for, where they were counted
	Inside []string  // the open visits at a signal or after a gap in the track, where it is not nil even if empty

	Interrupted bool // of an exit: the track had a gap during the visit

	LimitMPS, MaxSpeedMPS, OdometerM gnss.Optional
	DistanceM                        gnss.Optional // of an alarm, from the zone's boundary

	Resent     bool
	Properties json.RawMessage // the zone's, a compact object; may be empty

	// Read is when the host read the fix that gave the event, and is no part of the record. It is zero in replay.
	Read time.Time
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
