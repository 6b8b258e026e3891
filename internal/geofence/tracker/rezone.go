package tracker

import (
	"slices"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// rezone carries the visits over to a new index. They were right for the last fix, so wherever the new zones disagree
// with them there, the zones have changed. Such a change is reported if it still holds now, which after a gap is
// somewhere else.
func (vs *visits) rezone(last, now moment, marginM float64) {
	heldLast := vs.index.Holders(nil, last.Place)
	heldNow := vs.index.Holders(nil, now.Place)
	vs.margins = vs.margins[:0]
	for i := range vs.open {
		v := &vs.open[i]
		if zone, exists := vs.index.Find(v.name); exists {
			v.zone = zone
			vs.margins = append(vs.margins, spatial.Margin{Zone: zone, Metres: vs.marginOf(v, marginM)})
		}
	}
	vs.index.Measure(vs.margins, last.Place, &vs.spent)
	vs.closeIf(func(v *visit) bool {
		_, exists := vs.index.Find(v.name)
		switch {
		case !exists && vs.index.Awaits(v.name):
			v.awaited = true
			return false
		case exists && v.awaited: // the receiver was not followed meanwhile
			v.awaited = false
			if !has(heldNow, v.name) {
				v.leave(now, record.CauseGap)
			}
		case exists && (has(heldLast, v.name) || has(heldNow, v.name) || vs.isStillLeaving(v)):
		default:
			v.leftCause = record.CauseZones
			v.left = now
			return true
		}
		v.meet(vs.index.PropertiesAt(v.zone, last.Place))
		return false
	})
	added := slices.DeleteFunc(heldNow, func(name string) bool { return !has(heldLast, name) })
	vs.enter(added, &stretch{from: now, to: now, probe: now.Place, cause: record.CauseZones})
}

// isStillLeaving says whether a visit whose exit is pending may go on waiting under the new zones. It may if the receiver
// is within its margin, or if the zone still reaches to where it was left, since a parked receiver waits beyond that.
func (vs *visits) isStillLeaving(v *visit) bool {
	const slackM = 1
	if v.leftCause == "" {
		return false
	}
	if !vs.isClear(v) {
		return true
	}
	return v.leftCause == record.CauseCrossed && vs.index.Within(v.name, v.left.Lon, v.left.Lat, slackM)
}

func has(sorted []string, name string) bool {
	_, found := slices.BinarySearch(sorted, name)
	return found
}
