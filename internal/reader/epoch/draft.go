package epoch

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// habit is what the latest epochs had, the newest first.
type habit [4]Contents

// newHabit expects what RMC and GGA bring.
var newHabit = habit{rmcAndGGA, rmcAndGGA, rmcAndGGA, rmcAndGGA}

const rmcAndGGA = HasDate | HasMotion | HasHeight

// usual returns what three of the last four epochs had. So a lost message does not end the wait for its like, and one
// that is sent only now and then does not start one.
func (h *habit) usual() Contents {
	a, b, c, d := h[0], h[1], h[2], h[3]
	return a&b&(c|d) | c&d&(a|b)
}

func (h *habit) learn(had Contents) { *h = habit{had, h[0], h[1], h[2]} }

// draft is the epoch being gathered.
type draft struct {
	habit     *habit
	fix       gnss.Fix
	timeOfDay time.Duration
	date      time.Time
	contents  Contents
	rank      Rank // of the message that gave the position
	moveRank  Rank // and the motion; 0 for one without a time, which may have been the previous epoch's

	timeDoubted, invented, sent bool
}

// usable reports whether the epoch gives a fix, as it stands.
func (d *draft) usable() bool { return d.contents&HasPosition != 0 && !d.invented }

// move sets the velocity, unless the epoch has a better one.
func (d *draft) move(m *Motion, rank Rank) {
	if d.contents&HasMotion == 0 || (m.SpeedMPS.Valid && (rank > d.moveRank || !d.fix.SpeedMPS.Valid)) {
		f := &d.fix
		f.SpeedMPS, f.CourseDeg, f.ClimbMPS, f.SpeedAccuracyMPS = m.SpeedMPS, m.CourseDeg, m.ClimbMPS, m.SpeedAccuracyMPS
		d.contents, d.moveRank = d.contents|HasMotion, rank
	}
}

// merge adds a valid part.
func (d *draft) merge(p *Part) {
	f := &d.fix
	reckoned := p.Quality == gnss.QualityEstimated || f.Quality == gnss.QualityEstimated
	better := p.Contents&HasPosition != 0 && p.Rank > d.rank
	if better {
		f.Lat, f.Lon, f.Quality, f.Protocol = p.Lat, p.Lon, p.Quality, p.Protocol
		d.rank, d.timeOfDay = p.Rank, p.TimeOfDay
	}
	if reckoned {
		f.Quality = gnss.QualityEstimated
	}
	if p.Contents&HasMotion != 0 {
		d.move(&p.Motion, p.Rank)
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
	if !f.Satellites.Valid { // GGA stops counting at 12, so its rank says nothing here
		f.Satellites = p.Satellites
	}
	if p.AccuracyM.Value > 0 && (better || f.AccuracyM == 0) {
		f.AccuracyM = p.AccuracyM.Value
	}
	f.Mode, f.Read = max(f.Mode, p.Mode), p.Read
	d.contents |= p.Contents
	d.timeDoubted = d.timeDoubted || p.TimeDoubted
}
