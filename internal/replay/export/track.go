package export

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// track makes lines of those written fixes that are believed, so that it is the track that made the events.
type track struct {
	point func(f *gnss.Fix, newLine bool)

	line int // counts the breaks among all believed fixes, written or not
	// believed is the latest believed fixes, newest first. A consumer writes none that is older.
	believed    [3]believedFix
	writtenLine int // that of the latest point

	doubtedAt time.Time
	held      gnss.Fix // written while it is doubted
	holding   bool
}

type believedFix struct {
	time time.Time
	line int
}

// judged takes every fix, before it is written.
func (t *track) judged(f *gnss.Fix) {
	holding := t.holding
	t.holding = false
	if f.Confirms {
		t.believe(t.doubtedAt, f.ConfirmedWay)
		if holding {
			t.written(&t.held)
		}
	}
	if f.Doubted {
		t.doubtedAt = f.Time
	} else {
		t.believe(f.Time, f.Way)
	}
}

func (t *track) believe(at time.Time, way gnss.Way) {
	if way != gnss.Travelled {
		t.line++
	}
	copy(t.believed[1:], t.believed[:])
	t.believed[0] = believedFix{at, t.line}
}

func (t *track) written(f *gnss.Fix) {
	for _, b := range t.believed {
		if b.time.Equal(f.Time) {
			t.point(f, b.line != t.writtenLine)
			t.writtenLine = b.line
			return
		}
	}
	t.held = *f
	t.holding = true
}
