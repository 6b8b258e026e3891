package tracker

import (
	"slices"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	// roomShare of a zone's area over its boundary is the deepest that an enter waits for: 0.3 of a circle's radius.
	roomShare = 0.6
	// shallowMilli is the longest that it waits.
	shallowMilli = 30_000
)

// deepen gives the enter of each shallow visit that is now well inside, with the time at which it began, and forgets
// those that are outside again. A fix that jitters, or states a poor accuracy, may only seem to be in a zone.
func (vs *visits) deepen(s *stretch) {
	vs.open = slices.DeleteFunc(vs.open, func(v visit) bool { return v.shallow && v.leftCause != "" })
	if !slices.ContainsFunc(vs.open, func(v visit) bool { return v.shallow }) {
		return
	}
	vs.sound(s, s.probe)
	// Two fixes in a narrow zone may both be near its edges, though the line between them goes through its middle.
	if middle := s.from.Towards(s.to.Place, 0.5); s.probe == s.to.Place && middle != s.probe {
		vs.sound(s, middle)
	}
}

// sound gives the enter of each shallow visit for which a place on the stretch is deep enough, or that has waited long.
func (vs *visits) sound(s *stretch, at gnss.Place) {
	vs.margins = vs.margins[:0]
	for i := range vs.open {
		if v := &vs.open[i]; v.shallow && !v.awaited {
			vs.margins = append(vs.margins, spatial.Margin{Zone: v.zone, Metres: min(s.depthM, v.roomM)})
		}
	}
	if len(vs.margins) == 0 {
		return
	}
	vs.index.Measure(vs.margins, at, &vs.spent)
	for i := range vs.open {
		v := &vs.open[i]
		if v.shallow && !v.awaited && (vs.isClear(v) || s.to.UnixMilli-v.entry.UnixMilli >= shallowMilli) {
			v.shallow = false
			v.entered = v.entry.UnixMilli
			vs.emit(v.event(record.TypeEnter, v.entry, v.entryCause))
		}
	}
}
