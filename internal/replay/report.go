package replay

import (
	"errors"
	"os"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/visits"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status/page"
)

// reportTypes are the events that a report shows, besides those that the configuration asks for.
var reportTypes = record.CrossingTypes | record.TypesOf(record.TypeStop, record.TypeMove)

// report is the web page that `replay --html` writes. It is given the whole playback, and keeps what is in the period.
type report struct {
	page   *page.Report
	path   string
	period input.Period
	pairer *visits.Pairer
	trips  *visits.TripPairer

	measuring     bool    // the latest fix was within the period
	measuredFromM float64 // the odometer when measuring began
	distanceM     float64 // within the period, up to then
}

func newReport(path, title string, period input.Period) *report {
	r := &report{page: page.NewReport(title), path: path, period: period}
	r.pairer = visits.NewPairer(r.visit)
	r.trips = visits.NewTripPairer(r.trip)
	return r
}

func (r *report) fix(f *gnss.Fix, odometerM float64) {
	if !r.period.Has(f.Time) {
		r.stopMeasuring(odometerM)
		return
	}
	if !r.measuring {
		r.measuring = true
		r.measuredFromM = odometerM
	}
	r.page.CountFix()
}

func (r *report) stopMeasuring(odometerM float64) {
	if r.measuring {
		r.measuring = false
		r.distanceM += odometerM - r.measuredFromM
	}
}

// event gives the pairers every event, since a visit or a trip may reach beyond the period.
func (r *report) event(e *record.Event) {
	r.pairer.Add(e)
	r.trips.Add(e)
	if r.period.Has(e.Time) {
		r.page.Event(e)
	}
}

func (r *report) visit(v visits.Visit) {
	if r.period.Overlaps(input.Period{From: v.Began(), To: v.Left}) {
		r.page.Visit(v)
	}
}

func (r *report) trip(t visits.Trip) {
	if r.period.Overlaps(input.Period{From: t.Began, To: t.Ended}) {
		r.page.Trip(t)
	}
}

// write ends the report, with the odometer as the playback left it, and writes its file.
func (r *report) write(index *spatial.Index, odometerM float64) error {
	r.stopMeasuring(odometerM)
	r.pairer.Flush()
	r.trips.Flush()
	file, err := os.Create(r.path)
	if err != nil {
		return err
	}
	err = r.page.WriteHTML(file, index, r.distanceM)
	return errors.Join(err, file.Close())
}

// Point takes the next point of the believed track.
func (r *report) Point(p *track.Point) {
	if r.period.Has(p.Fix.Time) {
		r.page.Point(p)
	}
}

// Wait does nothing, since a held fix is not on the track.
func (*report) Wait(*track.Point) {}

// Stray takes a fix that was wrong.
func (r *report) Stray(p *track.Point) {
	if r.period.Has(p.Fix.Time) {
		r.page.Stray(p)
	}
}
