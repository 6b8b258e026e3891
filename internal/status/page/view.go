package page

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// The track holds at least ten minutes of movement, and a parked gateway does not push it out.
	viewTrackPoints = 2400
	trackSpacing    = 250 * time.Millisecond

	viewStrays = 50
	viewEvents = 100

	// The history holds at least five minutes.
	viewSamples   = 400
	sampleSpacing = 750 * time.Millisecond

	// watchLasts spans a few of the page's requests, so that a slow one does not interrupt the sky.
	watchLasts = 5 * time.Second
	// skyLasts allows for a slowed receiver that sends its satellites only every few epochs.
	skyLasts = 30 * time.Second
)

// View holds the recent past for the status page. Its size is bounded, and it has no goroutine.
type View struct {
	start        time.Time
	watchedUntil atomic.Int64 // nanoseconds after start

	// The reader only ever tries this lock.
	readerMu   sync.Mutex
	satellites []gnss.Satellite
	skyAt      time.Time

	mu        sync.Mutex
	tracer    tracer
	track     ring[trackPoint]
	strays    ring[trackPoint]
	events    ring[eventJSON]
	history   ring[sample]
	sampledAt time.Time
}

// sample is every consumer at one moment. It does not change once it is made.
type sample struct {
	ClockMS   int64            `json:"clock_ms"`
	Consumers []consumerSample `json:"consumers"`
}

type consumerSample struct {
	Name      string      `json:"name"`
	Mode      status.Mode `json:"mode"`
	Pressure  float32     `json:"pressure"`
	Full      uint64      `json:"full"`
	Degraded  uint64      `json:"degraded"` // only those that were written
	Conflated uint64      `json:"conflated"`
	Shed      uint64      `json:"shed"`
	Decimated uint64      `json:"decimated"`
}

// NewView returns an empty view.
func NewView() *View {
	v := &View{
		strays:  ring[trackPoint]{limit: viewStrays},
		start:   time.Now(),
		track:   ring[trackPoint]{limit: viewTrackPoints},
		events:  ring[eventJSON]{limit: viewEvents},
		history: ring[sample]{limit: viewSamples},
	}
	v.tracer = tracer{
		spacing: trackSpacing,
		onPoint: func(p trackPoint) { v.track.add(p) },
		onStray: func(p trackPoint) { v.strays.add(p) },
	}
	return v
}

// Point takes the next point of the believed track.
func (v *View) Point(p *track.Point) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tracer.add(p)
}

// Wait does nothing, since a held fix is not on the track.
func (*View) Wait(*track.Point) {}

// Stray takes a fix that was wrong.
func (v *View) Stray(p *track.Point) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tracer.stray(p)
}

// Sky notes the satellites in view. It never waits.
func (v *View) Sky(s *gnss.Sky) {
	if !v.WantsSky() {
		return
	}
	if !v.readerMu.TryLock() {
		return
	}
	defer v.readerMu.Unlock()
	v.satellites = append(v.satellites[:0], s.Satellites...)
	v.skyAt = time.Now()
}

// WantsSky reports whether somebody is looking at the page.
func (v *View) WantsSky() bool { return int64(time.Since(v.start)) < v.watchedUntil.Load() }

// Event notes an event. Give each one once, however many consumers take it.
func (v *View) Event(e *record.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	shown := newEventJSON(e)
	if e.Type == record.TypeGap && e.Cause == record.CauseRestart {
		shown.RanS = time.Since(v.start).Round(time.Second).Seconds()
	}
	v.events.add(shown)
}

// Sample adds the consumers to the history, unless it did so a moment ago.
func (v *View) Sample(now time.Time, consumers map[string]status.Consumer) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if now.Sub(v.sampledAt) < sampleSpacing {
		return
	}
	s := sample{ClockMS: now.Sub(v.start).Milliseconds(), Consumers: make([]consumerSample, 0, len(consumers))}
	for name, c := range consumers {
		s.Consumers = append(s.Consumers, consumerSample{
			Name: name, Mode: c.Mode, Pressure: float32(c.Pressure),
			Full: c.Full, Degraded: c.Degraded - c.Conflated, Conflated: c.Conflated, Shed: c.Shed, Decimated: c.Decimated,
		})
	}
	v.history.add(s)
	v.sampledAt = now
}

// cursor says how much of a view a page has seen.
type cursor struct {
	Run     uint64 `json:"run,string"` // tells one start of the daemon from the next
	Track   uint64 `json:"track"`
	Strays  uint64 `json:"strays"`
	Events  uint64 `json:"events"`
	History uint64 `json:"history"`
}

// update is a copy of what a page has yet to see.
type update struct {
	Cursor     cursor          `json:"cursor"`
	ClockMS    int64           `json:"clock_ms"` // since the view began; steps of the wall clock do not move it
	Track      trackPoints     `json:"track"`
	Strays     trackPoints     `json:"strays"`
	Events     []eventJSON     `json:"events"`
	History    []sample        `json:"history"`
	Satellites []satelliteJSON `json:"satellites"`
}

// since returns what has happened since seen, and keeps the sky coming for a while.
func (v *View) since(now time.Time, seen cursor) update {
	clock := now.Sub(v.start)
	v.watchedUntil.Store(int64(clock + watchLasts))
	u := update{Cursor: cursor{Run: uint64(v.start.UnixNano())}, ClockMS: clock.Milliseconds(), Satellites: []satelliteJSON{}}
	if seen.Run != u.Cursor.Run {
		seen = cursor{}
	}

	v.readerMu.Lock()
	if now.Sub(v.skyAt) < skyLasts {
		for _, s := range v.satellites {
			u.Satellites = append(u.Satellites, newSatelliteJSON(s))
		}
	}
	v.readerMu.Unlock()

	v.mu.Lock()
	u.Track = v.track.after(seen.Track)
	u.Cursor.Track = v.track.added
	u.Strays = v.strays.after(seen.Strays)
	u.Cursor.Strays = v.strays.added
	u.Events = v.events.after(seen.Events)
	u.Cursor.Events = v.events.added
	u.History = v.history.after(seen.History)
	u.Cursor.History = v.history.added
	v.mu.Unlock()
	return u
}
