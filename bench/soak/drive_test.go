package soak

import (
	"math"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

const (
	period           = 5 * time.Millisecond
	cruiseMPS        = 25.0
	accelerationMPS2 = 4.0
	// In each cycle the vehicle brakes, stands for some seconds and speeds up again.
	cycle, brakeAt, startAt = time.Minute, 42 * time.Second, 54 * time.Second
)

// lie is how the receiver errs.
type lie struct {
	eastM float64
	ahead time.Duration // 0, or clockStep either way
}

// moment is the vehicle at one epoch, and what the receiver makes of it.
type moment struct {
	metres, speedMPS float64
	lie
}

func (m moment) bearingDeg() float64 { return m.metres / radiusM * 180 / math.Pi }

func (m moment) place() (x, y float64) { return polar(m.bearingDeg(), radiusM) }

// reported is a sim.Track that stays at this moment.
func (m moment) reported(time.Duration) (lon, lat, speed, courseDeg float64) {
	x, y := m.place()
	p := rig.At(x+m.eastM, y)
	return p.Lon(), p.Lat(), m.speedMPS, math.Mod(90+m.bearingDeg(), 360)
}

// drive makes the true track up as it goes, and keeps it.
type drive struct {
	began time.Time

	mu        sync.Mutex
	moments   []moment // of each epoch
	lie       lie
	slowMPS   float64
	slowUntil time.Time
}

func (d *drive) timeOf(epoch int) time.Time { return d.began.Add(time.Duration(epoch) * period) }

func (d *drive) epochOf(t time.Time) int { return int(t.Sub(d.began) / period) }

func (d *drive) tell(l lie) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lie = l
}

func (d *drive) slowTo(mps float64, lasts time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.slowMPS = mps
	d.slowUntil = time.Now().Add(lasts)
}

// advance returns the next epoch's moment.
func (d *drive) advance() moment {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := len(d.moments)
	last := moment{speedMPS: cruiseMPS}
	if n > 0 {
		last = d.moments[n-1]
	}
	wantedMPS := cruiseMPS
	if d.timeOf(n).Before(d.slowUntil) {
		wantedMPS = d.slowMPS
	}
	if phase := time.Duration(n) * period % cycle; phase >= brakeAt && phase < startAt {
		wantedMPS = 0
	}
	changeMPS := accelerationMPS2 * period.Seconds()
	speed := min(max(wantedMPS, last.speedMPS-changeMPS), last.speedMPS+changeMPS)
	next := moment{last.metres + (last.speedMPS+speed)/2*period.Seconds(), speed, d.lie}
	d.moments = append(d.moments, next)
	return next
}

// at returns the nearest moment that there has been.
func (d *drive) at(t time.Time) moment {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.moments[min(max(d.epochOf(t), 0), len(d.moments)-1)]
}

// clockStep is longer than the soak, so that any time shows how far ahead the clock was that gave it.
func clockStep() time.Duration { return 2*duration.Round(time.Hour) + 3*time.Hour + 17*time.Second }

// unstep puts a record's times on the host's clock. It returns how far ahead its own time was.
func (d *drive) unstep(r *rig.Record) (ahead time.Duration) {
	if r.Time.IsZero() {
		return 0
	}
	ahead = r.Time.Sub(d.began).Round(clockStep())
	r.Time = r.Time.Add(-ahead)
	if !r.Since.IsZero() {
		r.Since = r.Since.Add(-r.Since.Sub(d.began).Round(clockStep()))
	}
	return ahead
}

// The rest may be called once the receiver has stopped.

// crossings are the true track's, to within a period. No part of gnssd has a hand in them.
func (d *drive) crossings() (crossings []rig.Record) {
	for _, b := range boxes() {
		inside := false
		for n, m := range d.moments {
			if (b.outsideM(m.place()) <= 0) == inside {
				continue
			}
			inside = !inside
			crossing := rig.Record{Type: record.TypeExit, Zone: "site/" + b.name, Cause: record.CauseCrossed, Time: d.timeOf(n)}
			if inside {
				crossing.Type = record.TypeEnter
			}
			crossings = append(crossings, crossing)
		}
	}
	for _, l := range tripLines {
		nextDeg := l.bearingDeg
		for n, m := range d.moments {
			if l.counts != "left" && m.bearingDeg() >= nextDeg {
				crossings = append(crossings, rig.Record{Type: record.TypeCross, Zone: "site/" + l.name, Time: d.timeOf(n)})
				nextDeg += 360
			}
		}
	}
	return crossings
}

// around returns the time in which the vehicle went from some metres before where it was at t to some further.
func (d *drive) around(t time.Time, earlierM, furtherM float64) span {
	const stride = 20 * period
	metres := d.at(t).metres
	found := instant(t)
	for found.from.After(d.began) && d.at(found.from).metres > metres-earlierM {
		found.from = found.from.Add(-stride)
	}
	for found.to.Before(d.timeOf(len(d.moments))) && d.at(found.to).metres < metres+furtherM {
		found.to = found.to.Add(stride)
	}
	return found
}
