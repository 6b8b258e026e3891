package page

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
	"github.com/gnssd/gnssd/internal/spatial"
)

// These bound a report's memory and size, however long the recording. The page says when it leaves something out.
const (
	reportTrackPoints = 700_000 // over a week of driving at 1 Hz
	reportStrays      = 20_000
	reportEvents      = 50_000
	reportZones       = 10_000
	reportVertices    = 300_000

	// reportMargin is the least that is drawn around the track: about 500 m, in degrees.
	reportMargin = 0.005
)

// Report gathers a replay for one HTML file. It is not safe for concurrent use.
type Report struct {
	totals reportTotals
	tracer tracer
	dates  dates

	maxPoints     int
	track, strays trackPoints
	events        []eventJSON
	visits        []visits.Visit
	trips         []visits.Trip
	alarms        map[string]eventJSON // the latest of each that is on, by zone
	lastSpeedMPS  float32
}

type reportTotals struct {
	Fixes       uint64  `json:"fixes"`
	Strays      uint64  `json:"strays"`
	Visits      uint64  `json:"visits"`
	Trips       uint64  `json:"trips"`
	Events      uint64  `json:"events"`
	TopSpeedMPS float32 `json:"top_speed_mps"`
	// Happened has each type of event that occurs. It counts an overspeed, for one, once and not at both its ends.
	Happened map[record.Type]uint64 `json:"happened"`
}

// NewReport returns an empty report.
func NewReport() *Report {
	r := &Report{
		totals:    reportTotals{Happened: make(map[record.Type]uint64)},
		maxPoints: reportTrackPoints,
		events:    []eventJSON{},
		dates:     dates{Wrong: []span{}},
		alarms:    make(map[string]eventJSON),
	}
	r.tracer = tracer{onPoint: r.addPoint, onStray: r.addStray}
	return r
}

// CountFix counts a fix, whether or not it is believed.
func (r *Report) CountFix() { r.totals.Fixes++ }

// Point takes the next point of the believed track.
func (r *Report) Point(p *track.Point) {
	if p.StepMilli != 0 {
		// The chart must not take a step of the clock, or the date being learnt, for time that passed.
		redated := *p
		redated.Way = gnss.Redated
		p = &redated
	}
	r.tracer.add(p)
	r.dates.add(p)
	// It takes two fixes, so that one wild figure is not the top speed.
	speedMPS := p.Fix.GroundSpeedMPS - p.Fix.SpeedErrorMPS
	r.totals.TopSpeedMPS = max(r.totals.TopSpeedMPS, min(speedMPS, r.lastSpeedMPS))
	r.lastSpeedMPS = speedMPS
}

// Stray takes a fix that was wrong.
func (r *Report) Stray(p *track.Point) { r.tracer.stray(p) }

// Event takes every event once, however many consumers take it.
func (r *Report) Event(e *record.Event) {
	r.totals.Events++
	r.totals.Happened[e.Type] += countOf(e)
	r.followAlarm(e)
	r.totals.TopSpeedMPS = max(r.totals.TopSpeedMPS, float32(e.MaxSpeedMPS.Value))
	if len(r.events) < reportEvents {
		r.events = append(r.events, newEventJSON(e))
	}
}

// countOf is 1 for the one event that counts each happening. An alarm repeats, so it counts at its end, or at the report's.
func countOf(e *record.Event) uint64 {
	if e.State == record.StateOK || e.State == record.StateOn {
		return 0
	}
	return 1
}

// Earlier takes an event from before the period, which may leave an alarm on.
func (r *Report) Earlier(e *record.Event) { r.followAlarm(e) }

func (r *Report) followAlarm(e *record.Event) {
	switch e.State {
	case record.StateOn:
		r.alarms[e.Zone] = newEventJSON(e)
	case record.StateOff:
		delete(r.alarms, e.Zone)
	}
}

// ForgetEarlier says that events were passed over, so that the alarms may have ended.
func (r *Report) ForgetEarlier() { clear(r.alarms) }

func (r *Report) addPoint(p trackPoint) {
	if len(r.track) >= r.maxPoints {
		r.track = thin(r.track)
	}
	r.track = append(r.track, p)
}

func (r *Report) addStray(p trackPoint) {
	if len(r.strays) < reportStrays {
		r.strays = append(r.strays, p)
	}
}

// Visit takes every visit, in any order.
func (r *Report) Visit(v visits.Visit) {
	r.totals.Visits++
	if len(r.visits) < reportEvents {
		r.visits = append(r.visits, v)
	}
}

// Trip takes every trip, in any order.
func (r *Report) Trip(t visits.Trip) {
	r.totals.Trips++
	if len(r.trips) < reportEvents {
		r.trips = append(r.trips, t)
	}
}

// WriteHTML ends the report, and writes it as one file that needs no other.
func (r *Report) WriteHTML(w io.Writer, ix *spatial.Index, about About) error {
	r.tracer.endStay()
	r.totals.Strays = r.tracer.strays
	totals := r.totals
	totals.Happened = maps.Clone(totals.Happened)
	alarms := []eventJSON{}
	for _, zone := range slices.Sorted(maps.Keys(r.alarms)) {
		alarms = append(alarms, r.alarms[zone])
		totals.Happened[record.TypeAlarm]++
	}

	// An event is made once it is certain, which can be well after its time.
	slices.SortStableFunc(r.events, func(a, b eventJSON) int { return cmp.Compare(a.Time, b.Time) })
	slices.SortStableFunc(r.visits, visits.Compare)
	rows := make([]visitJSON, len(r.visits))
	for i, v := range r.visits {
		rows[i] = newVisitJSON(v)
	}
	slices.SortStableFunc(r.trips, visits.CompareTrips)
	trips := make([]tripJSON, len(r.trips))
	for i, t := range r.trips {
		trips[i] = newTripJSON(t)
	}
	data, err := json.Marshal(struct {
		About   aboutJSON    `json:"about"`
		Dates   dates        `json:"dates"`
		Alarms  []eventJSON  `json:"alarms"`
		Totals  reportTotals `json:"totals"`
		Track   trackPoints  `json:"track"`
		Strays  trackPoints  `json:"strays"`
		Events  []eventJSON  `json:"events"`
		Visits  []visitJSON  `json:"visits"`
		Trips   []tripJSON   `json:"trips"`
		Drawing drawing      `json:"drawing"`
	}{newAboutJSON(about), r.dates, alarms, totals, r.track, r.strays, r.events, rows, trips, r.drawZones(ix)})
	if err != nil {
		return err
	}
	return writeDocument(w, "report.html", reportScripts, "'none'", data)
}

// drawZones prefers the zones that gave events to the others around the track. Each is drawn whole.
func (r *Report) drawZones(ix *spatial.Index) drawing {
	if len(r.track) == 0 {
		return drawing{Zones: []drawnZone{}, Box: boxOf(world(0))}
	}
	picked := selection{limit: reportZones}
	searched := make(map[string]bool)
	for _, e := range r.events {
		if picked.crowded {
			break
		}
		_, held := picked.zones[e.Zone]
		if e.Zone == "" || e.Lon == nil || held || searched[e.Zone] {
			continue
		}
		searched[e.Zone] = true
		picked.add(ix, orb.Point{*e.Lon, *e.Lat}.Bound().Pad(10*finestDetail))
	}
	around := surroundings(r.track)
	picked.add(ix, around)
	o := newOutliner(world(around.Center()[0]))
	o.exact = newCorridor(r.track).touches
	return picked.draw(o, finestDetail, reportVertices)
}

// surroundings returns the track's bound with room around it, going the short way across the antimeridian.
func surroundings(track trackPoints) orb.Bound {
	at := track[0].degrees()
	b := at.Bound()
	for _, p := range track {
		next := p.degrees()
		at = orb.Point{nearLongitude(next[0], at[0]), next[1]}
		b = b.Extend(at)
	}
	middle := b.Center()
	squeeze := max(math.Cos(middle[1]*math.Pi/180), 1e-4)
	reach := 1.5*max((b.Max[0]-b.Min[0])*squeeze, b.Max[1]-b.Min[1]) + reportMargin
	lon := nearLongitude(middle[0], 0)
	halfWidth := min(reach/squeeze, 180)
	return orb.Bound{Min: orb.Point{lon - halfWidth, max(middle[1]-reach, -90)}, Max: orb.Point{lon + halfWidth, min(middle[1]+reach, 90)}}
}
