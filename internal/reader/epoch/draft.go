package epoch

import (
	"math/bits"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// habit remembers, for each of the Contents before HasPosition, which of the latest epochs had it: one bit an epoch.
type habit [5]uint8

// newHabit expects what RMC and GGA bring.
var newHabit = habit{0xFF, 0xFF, 0xFF}

// usual returns what three of the last four epochs had. So a lost message does not end the wait for its like, and one
// that is sent only now and then does not start one.
func (h *habit) usual() (c Contents) {
	for i, had := range h {
		if bits.OnesCount8(had&0b1111) >= 3 {
			c |= 1 << i
		}
	}
	return c
}

func (h *habit) learn(had Contents) {
	for i := range h {
		h[i] = h[i]<<1 | uint8(had>>i&1)
	}
}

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
