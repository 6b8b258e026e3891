package record

import (
	"encoding/json"
	"strconv"
	"time"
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
)

// Event is an enter, an exit, a dwell or a gap.
type Event struct {
	Type       Type
	ID         string
	Consumer   string
	Zone       string // empty in a gap
	Time       time.Time
	Lat, Lon   float64         // both 0 where no position is known
	Cause      Cause           // empty in a dwell
	Since      time.Time       // when the gap began or, in an exit or a dwell, the visit; may be zero
	Lost       uint64          // fixes or events that a gap stands for, where they were counted
	Properties json.RawMessage // the zone's, a compact object; may be empty
}

// Append appends the record and a newline to dst.
func (e *Event) Append(dst []byte) []byte {
	dst = appendString(append(dst, `{"type":`...), string(e.Type))
	dst = appendString(append(dst, `,"id":`...), e.ID)
	dst = appendString(append(dst, `,"consumer":`...), e.Consumer)
	if e.Zone != "" {
		dst = appendString(append(dst, `,"zone":`...), e.Zone)
	}
	dst = appendTime(append(dst, `,"time":`...), e.Time)
	if e.Lat != 0 || e.Lon != 0 {
		dst = appendPosition(dst, e.Lat, e.Lon)
	}
	if e.Cause != "" {
		dst = appendString(append(dst, `,"cause":`...), string(e.Cause))
	}
	if !e.Since.IsZero() {
		dst = appendTime(append(dst, `,"since":`...), e.Since)
	}
	if e.Lost > 0 {
		dst = strconv.AppendUint(append(dst, `,"lost":`...), e.Lost, 10)
	}
	if len(e.Properties) > 0 {
		dst = append(append(dst, `,"properties":`...), e.Properties...)
	} else if e.Zone != "" {
		dst = append(dst, `,"properties":{}`...)
	}
	return append(dst, "}\n"...)
}

// Line encodes the event into memory of its own.
func (e *Event) Line() Line { return Line{Type: e.Type, JSON: e.Append(nil)} }
