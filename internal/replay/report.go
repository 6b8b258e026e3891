package replay

import (
	"errors"
	"os"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/visits"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status/page"
)

// reportTypes are the events that a report shows: all of them, whatever the daemon or stdout emits.
var reportTypes = record.TypesOf(record.AllTypes...).Events()

// report is the web page that `replay --html` writes. It is given the whole playback, and keeps what is in the period.
type report struct {
	page   *page.Report
	about  page.About
	path   string
	period input.Period
	pairer *visits.Pairer
	trips  *visits.TripPairer

	odometer  func() float64 // reads the engine's, in metres
	odometerM float64        // as it was last read
	last      gnss.Place     // of the latest point
	within    bool           // that point is in the period
	begun     bool           // some point has been
	past      bool           // the latest fix is after the period
}

func newReport(path, title string, period input.Period, location *time.Location, odometer func() float64) *report {
	r := &report{page: page.NewReport(), path: path, period: period, odometer: odometer}
	r.about = page.About{Title: title, From: period.From, To: period.To, Location: location}
	r.pairer = visits.NewPairer(r.visit)
	r.trips = visits.NewTripPairer(r.trip)
	return r
}

func (r *report) isAfterPeriod(t time.Time) bool {
	return !r.period.To.IsZero() && t.After(r.period.To)
}

// fix takes every fix, before the points that it releases.
func (r *report) fix(f *gnss.Fix) {
	r.odometerM = r.odometer() // A restart may have set it anew, which is no way travelled.
	r.past = r.isAfterPeriod(f.Time)
	if r.period.Has(f.Time) {
		r.page.CountFix()
	}
}

// Point takes the next point of the believed track. Only a leg with both its ends in the period adds to the distance.
func (r *report) Point(p *track.Point) {
	odometerM := r.odometer()
	within := r.period.Has(p.Fix.Time)
	seen := p.Way == gnss.Travelled
	switch {
	case within && r.within:
		legM := odometerM - r.odometerM
		r.about.DistanceM += legM
		if p.Way == gnss.AfterGap || p.Way == gnss.AfterDoubt {
			r.about.UnseenM += min(legM, r.last.MetresTo(p.Place))
		}
	case within && !r.begun:
		r.about.SeenAtFrom = seen
	case r.within:
		r.about.SeenAtTo = seen
	}
	if within {
		r.begun = true
		r.page.Point(p)
	}
	r.odometerM = odometerM
	r.last = p.Place
	r.within = within
}

// Wait does nothing, since a held fix is not on the track.
func (*report) Wait(*track.Point) {}

// Stray takes a fix that was wrong.
func (r *report) Stray(p *track.Point) {
	if r.period.Has(p.Fix.Time) {
		r.page.Stray(p)
	}
}

// event gives the pairers every event, since a visit or a trip may reach beyond the period.
func (r *report) event(e *record.Event) {
	r.pairer.Add(e)
	r.trips.Add(e)
	switch {
	case r.period.Has(e.Time):
		r.page.Event(e)
	case !r.isAfterPeriod(e.Time):
		r.page.Earlier(e)
	case e.Type == record.TypeGap && !e.Since.IsZero() && e.Since.Before(r.period.To):
		// A gap is told at its end. Where the receiver was by then is no part of the period.
		gap := *e
		gap.Lat, gap.Lon = 0, 0
		r.page.Event(&gap)
	}
}

// recap takes the events that began whatever is under way, after files were passed over. It is first given none.
func (r *report) recap(open []record.Event) {
	r.pairer.Recap(open)
	r.trips.Recap(open)
	if open == nil && !r.past {
		r.page.ForgetEarlier()
	}
}

func (r *report) visit(v visits.Visit) {
	if r.period.Overlaps(input.Period{From: v.Began(), To: v.Left}) {
		r.page.Visit(v)
	}
}

func (r *report) trip(t visits.Trip) {
	if r.period.Overlaps(input.Period{From: t.FirstKnown(), To: t.Ended}) {
		r.page.Trip(t)
	}
}

// write ends the report, and writes its file.
func (r *report) write(index *spatial.Index, gateway string) error {
	r.about.Gateway = gateway
	r.pairer.Flush()
	r.trips.Flush()
	file, err := os.Create(r.path)
	if err != nil {
		return err
	}
	err = r.page.WriteHTML(file, index, r.about)
	return errors.Join(err, file.Close())
}
