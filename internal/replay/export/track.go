package export

import (
	"slices"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
)

// maxAwaited is more than the judge holds for 15 minutes at 25 Hz.
const maxAwaited = 1 << 15

// lines draws those points of the believed track whose fixes are written, so that it is the track that made the events.
// A fix may be written before its point comes, or just after.
type lines struct {
	draw func(f *gnss.Fix, newLine bool)

	line      int // counts the breaks in the track
	drawnLine int
	latest    [2]linePoint // newest first
	awaited   []int64      // the times of written fixes that have had no point
}

type linePoint struct {
	fix     gnss.Fix // at the believed place
	line    int
	undrawn bool
}

// Point takes the next point of the track.
func (l *lines) Point(p *track.Point) {
	if p.Way != gnss.Travelled {
		l.line++
	}
	l.latest[1] = l.latest[0]
	l.latest[0] = linePoint{p.Fix, l.line, true}
	l.latest[0].fix.Lat, l.latest[0].fix.Lon = p.Lat, p.Lon
	if i := slices.Index(l.awaited, p.Fix.Time.UnixMilli()); i >= 0 {
		l.awaited = l.awaited[i+1:]
		l.add(&l.latest[0])
	}
}

// Wait does nothing, since a held fix is not on the track.
func (*lines) Wait(*track.Point) {}

// Stray does nothing either.
func (*lines) Stray(*track.Point) {}

func (l *lines) written(f *gnss.Fix) {
	for i := range l.latest {
		if p := &l.latest[i]; p.undrawn && p.fix.Time.Equal(f.Time) {
			l.awaited = l.awaited[:0]
			l.add(p)
			return
		}
	}
	if len(l.awaited) == maxAwaited {
		l.awaited = l.awaited[1:]
	}
	l.awaited = append(l.awaited, f.Time.UnixMilli())
}

func (l *lines) add(p *linePoint) {
	l.draw(&p.fix, p.line != l.drawnLine)
	l.drawnLine = p.line
	p.undrawn = false
}
