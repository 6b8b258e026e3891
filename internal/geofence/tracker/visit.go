package tracker

import (
	"bytes"
	"encoding/json"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// visit lasts from a zone's enter to its exit.
type visit struct {
	name       string
	properties json.RawMessage // kept here because the exit needs them when the zone is gone
	zone       spatial.ZoneID  // its place in the index in force
	awaited    bool            // it has none, since its layer has yet to load; nothing happens to the visit until then

	// shallow says that its enter waits until the track is well inside. Until then it is not told of, nor stored.
	shallow    bool
	entry      moment // for that enter
	entryCause record.Cause
	roomM      float64 // the most that the zone lets it wait for

	entered   int64 // Unix milliseconds
	dwellFrom int64 // the same, but moved back whenever the receiver's time is
	dwelt     bool

	leftCause record.Cause // empty while inside; otherwise the receiver is outside, but not yet clear
	left      moment

	stored  bool // a state on disk has it
	changed bool // since it was last stored
}

func (v *visit) event(kind record.Type, at moment, cause record.Cause) record.Event {
	e := at.event(kind, cause)
	e.Zone, e.Properties = v.name, v.properties
	if kind != record.TypeEnter {
		e.Since = utc(v.entered)
	}
	return e
}

// leave notes where the receiver went outside, unless it is outside already.
func (v *visit) leave(at moment, cause record.Cause) {
	if v.leftCause == "" {
		v.leftCause = cause
		v.left = at
		v.changed = true
	}
}

// meet notes the properties of the feature that the receiver is in, as a zone may have several.
func (v *visit) meet(properties json.RawMessage) {
	same := len(properties) == len(v.properties) && (len(properties) == 0 || &properties[0] == &v.properties[0])
	v.changed = v.changed || !same && !bytes.Equal(properties, v.properties)
	v.properties = properties
}

// mayBeClear saves measuring a margin while the place where the boundary was crossed is within it.
func (v *visit) mayBeClear(p gnss.Place, marginM float64, ruler *gnss.Ruler) bool {
	return v.leftCause != record.CauseCrossed || ruler.Metres(v.left.Place, p) > marginM
}

// comeBack notes that the receiver is inside.
func (v *visit) comeBack() {
	if v.leftCause != "" {
		v.leftCause = ""
		v.left = moment{}
		v.changed = true
	}
}
