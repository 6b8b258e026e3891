package page

import (
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// A report is at most a few megabytes, however long the recording.
const (
	reportTrackPoints = 16000
	reportEvents      = 2000
	reportZones       = 3000
	reportVertices    = 100000

	// reportMargin is the least that is drawn around the track: about 500 m, in degrees.
	reportMargin = 0.005
)

// Report gathers a replay for its report, in bounded memory. It is not safe for concurrent use.
type Report struct {
	summary replaySummary
	last    gnss.Fix
	track   []trackPoint
	events  []eventJSON

	// Distance is measured from the last place that was clearly somewhere else, so a parked receiver's wander adds little.
	measuredTo trackPoint
	// How far each point lies off the line between its neighbours; kept between calls of thin to spare the collector.
	bends, sortedBends []float64
}

type replaySummary struct {
	Title       string                 `json:"title"`
	Fixes       uint64                 `json:"fixes"`
	FirstMilli  int64                  `json:"first"`
	DistanceM   float64                `json:"distance_m"`
	TopSpeedMPS float64                `json:"top_speed_mps"`
	Counts      map[record.Type]uint64 `json:"counts"`
}

// NewReport returns an empty recording.
func NewReport(title string) *Report {
	return &Report{
		summary: replaySummary{Title: title, Counts: make(map[record.Type]uint64)},
		track:   []trackPoint{},
		events:  []eventJSON{},
	}
}

// Fix adds a fix to the track.
func (r *Report) Fix(f *gnss.Fix) {
	point := newTrackPoint(f, r.last.Time)
	if r.summary.Fixes == 0 {
		r.summary.FirstMilli = f.Time.UnixMilli()
	}
	r.summary.Fixes++
	r.last = *f
	if f.SpeedMPS.Valid {
		r.summary.TopSpeedMPS = max(r.summary.TopSpeedMPS, f.SpeedMPS.Value)
	}
	if point.Gap {
		r.measuredTo = point
	} else if moved := r.measuredTo.distanceM(point); moved > f.AccuracyM {
		r.summary.DistanceM += moved
		r.measuredTo = point
	}
	if len(r.track) == reportTrackPoints {
		r.thin()
	}
	r.track = append(r.track, point)
}

// thin drops the points that bend the track least: up to half of them, and never two in a row. Corners outlast straights.
func (r *Report) thin() {
	r.bends = r.bends[:0]
	for i := 1; i < len(r.track)-1; i++ {
		p, before, after := r.track[i], r.track[i-1], r.track[i+1]
		bend := planar.DistanceFromSegmentSquared(p.offsetM(before), p.offsetM(after), orb.Point{})
		if p.Gap != after.Gap {
			bend = math.Inf(1) // where a gap begins or ends
		}
		r.bends = append(r.bends, bend)
	}
	r.sortedBends = append(r.sortedBends[:0], r.bends...)
	slices.Sort(r.sortedBends)
	median := r.sortedBends[len(r.sortedBends)/2]

	kept, dropped := r.track[:1], false
	for i, p := range r.track[1:] {
		if dropped = !dropped && i < len(r.bends) && r.bends[i] <= median; dropped {
			r.track[i+2].Gap = r.track[i+2].Gap || p.Gap
		} else {
			kept = append(kept, p)
		}
	}
	r.track = kept
}

// Event counts an event, and lists it if the report has room. Give each one once, however many consumers take it.
func (r *Report) Event(e *record.Event) {
	r.summary.Counts[e.Type]++
	if len(r.events) < reportEvents {
		r.events = append(r.events, newEventJSON(e))
	}
}

// WriteHTML writes the report as one file that needs no other, with the zones around the track.
func (r *Report) WriteHTML(w io.Writer, ix *spatial.Index) error {
	data := struct {
		replaySummary
		Last    *fixJSON     `json:"last"`
		Track   []trackPoint `json:"track"`
		Events  []eventJSON  `json:"events"`
		Drawing drawing      `json:"drawing"`
	}{replaySummary: r.summary, Track: r.track, Events: r.events, Drawing: drawing{Zones: []drawnZone{}}}
	if r.summary.Fixes > 0 {
		data.Last, data.Drawing = newFixJSON(r.last), r.drawZones(ix)
	}
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, document("replay.html", replayScripts, "'none'", encoded))
	return err
}

// drawZones prefers the zones that gave events to the others around the track.
func (r *Report) drawZones(ix *spatial.Index) drawing {
	picked := selection{limit: reportZones}
	for _, e := range r.events {
		if _, held := picked.zones[e.Zone]; e.Zone != "" && !held && !picked.crowded {
			picked.add(ix, orb.Point{e.Lon, e.Lat}.Bound().Pad(10*finestDetail))
		}
	}
	b := r.surroundings()
	picked.add(ix, b)
	return picked.draw(b, finestDetail, reportVertices)
}

// surroundings returns the track's bound with room around it, going the short way across the antimeridian.
func (r *Report) surroundings() orb.Bound {
	at := orb.Point{r.track[0].Lon, r.track[0].Lat}
	b := at.Bound()
	for _, p := range r.track {
		at = orb.Point{nearLongitude(p.Lon, at[0]), p.Lat}
		b = b.Extend(at)
	}
	middle := b.Center()
	squeeze := max(math.Cos(middle[1]*math.Pi/180), 1e-4)
	reach := 1.5*max((b.Max[0]-b.Min[0])*squeeze, b.Max[1]-b.Min[1]) + reportMargin
	lon, halfWidth := nearLongitude(middle[0], 0), min(reach/squeeze, 180)
	return orb.Bound{Min: orb.Point{lon - halfWidth, max(middle[1]-reach, -90)}, Max: orb.Point{lon + halfWidth, min(middle[1]+reach, 90)}}
}
