package epoch

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// history is what the latest epochs had, the newest first. It tells which messages a fix should wait for.
type history [4]Contents

// assumedHistory stands in until a receiver has shown what it sends.
var assumedHistory = history{rmcAndGGA, rmcAndGGA, rmcAndGGA, rmcAndGGA}

const rmcAndGGA = HasDate | HasMotion | HasHeight

// usual returns what three of the last four epochs had. So a lost message does not end the wait for its like, and one
// that is sent only now and then does not start one.
func (h *history) usual() Contents {
	a, b, c, d := h[0], h[1], h[2], h[3]
	return a&b&(c|d) | c&d&(a|b)
}

func (h *history) add(had Contents) { *h = history{had, h[0], h[1], h[2]} }

// draft is the epoch being gathered.
type draft struct {
	history    *history // of the epochs like it
	fix        gnss.Fix
	timeOfDay  time.Duration
	date       time.Time
	voidDate   time.Time
	contents   Contents
	rank       Rank // of the message that gave the position
	motionRank Rank // of the one that gave the velocity; 0 if it had no time, and so may have been the previous epoch's

	timeDoubted bool
	invented    bool
	closed      bool // Its fix has been sent, or withdrawn.
}

// usable reports whether the epoch gives a fix, as it stands.
func (d *draft) usable() bool { return d.contents&HasPosition != 0 && !d.invented }

// complete reports whether the epoch has all that its like usually have.
func (d *draft) complete() bool { return d.history.usual()&^d.contents == 0 }

// setMotion sets the velocity, unless the epoch has a better one.
func (d *draft) setMotion(m *Motion, rank Rank) {
	f := &d.fix
	better := m.SpeedMPS.Valid && (rank > d.motionRank || !f.SpeedMPS.Valid)
	if d.contents&HasMotion != 0 && !better {
		return
	}
	f.SpeedMPS = m.SpeedMPS
	f.CourseDeg = m.CourseDeg
	f.ClimbMPS = m.ClimbMPS
	f.SpeedAccuracyMPS = m.SpeedAccuracyMPS
	d.contents |= HasMotion
	d.motionRank = rank
}

// merge adds a valid part.
func (d *draft) merge(p *Part) {
	f := &d.fix
	reckoned := p.Quality == gnss.QualityEstimated || f.Quality == gnss.QualityEstimated
	better := p.Contents&HasPosition != 0 && p.Rank > d.rank
	if better {
		f.Lat, f.Lon = p.Lat, p.Lon
		f.Quality = p.Quality
		f.Protocol = p.Protocol
		d.rank = p.Rank
		d.timeOfDay = p.TimeOfDay
	}
	if reckoned {
		f.Quality = gnss.QualityEstimated
	}
	if p.Contents&HasMotion != 0 {
		d.setMotion(&p.Motion, p.Rank)
	}
	// Across midnight, a message a few milliseconds from the others has another date.
	if d.date.IsZero() && (p.TimeOfDay-d.timeOfDay).Abs() < time.Second {
		d.date = p.Date
	}
	take := func(figure *gnss.Optional, offered gnss.Optional) {
		if offered.Valid && (better || !figure.Valid) {
			*figure = offered
		}
	}
	take(&f.AltM, p.AltM)
	take(&f.GeoidM, p.GeoidM)
	take(&f.EllipsoidM, p.EllipsoidM)
	take(&f.HDOP, p.HDOP)
	take(&f.AltAccuracyM, p.AltAccuracyM)
	if !f.Satellites.Valid { // GGA stops counting at 12, so its rank says nothing here.
		f.Satellites = p.Satellites
	}
	if p.AccuracyM.Value > 0 && (better || f.AccuracyM == 0) {
		f.AccuracyM = p.AccuracyM.Value
	}
	f.Mode = max(f.Mode, p.Mode)
	f.Read = p.Read
	d.contents |= p.Contents
	d.timeDoubted = d.timeDoubted || p.TimeDoubted
}
