package track_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track/tracktest"
	"github.com/gnssd/gnssd/internal/gnss"
)

// A world is a made-up vehicle on a winding journey, with a made-up receiver that has one fault. The vehicle stands,
// goes one leg, stands, goes another and stands. Places are complex numbers: metres east, and north.

const standS = 300

type vehicle struct {
	name                        string
	cruiseMPS, accelerationMPS2 float64
	legM                        float64
}

var vehicles = []vehicle{
	{"car", 25, 2, 3000},
	{"drone", 12, 2.5, 1500},
	{"tractor", 3, 0.7, 700},
	{"walker", 1.3, 1, 500},
	{"boat adrift", 0.4, 0.02, 400},
}

type receiver struct {
	name    string
	periodS float64
	wanderM float64 // the deviation, on each axis, of an error that changes over a minute
	reports func(*gnss.Fix)
}

var receivers = []receiver{
	{"plain", 1, 1.2, func(*gnss.Fix) {}},
	{"quick", 0.25, 1.2, func(*gnss.Fix) {}},
	{"sparse", 5, 1.2, func(*gnss.Fix) {}},
	{"RTK", 1, 0.01, tracktest.RTK},
	{"no speed", 1, 1.2, tracktest.NoSpeed},
	{"coarse speed", 1, 1.2, func(f *gnss.Fix) {
		if f.SpeedMPS.Value < 1 {
			f.SpeedMPS = gnss.Some(0)
			f.CourseDeg = gnss.Optional{}
		}
	}},
}

// trouble is a fault that begins while the vehicle stands between its legs, or else in the middle of the first.
type trouble struct {
	name     string
	parked   bool
	seconds  float64
	blinding bool // It may cost a visit, if a gap says so.
	// spoil changes a fix that is some seconds into the trouble, and says whether the receiver sends it.
	spoil func(w *world, f *gnss.Fix, intoS float64) (sent bool)
}

func shifted(eastM, northM float64) func(*world, *gnss.Fix, float64) bool {
	return func(w *world, f *gnss.Fix, _ float64) bool {
		w.Shift(f, eastM, northM)
		return true
	}
}

func redated(by time.Duration) func(*world, *gnss.Fix, float64) bool {
	return func(_ *world, f *gnss.Fix, _ float64) bool {
		f.Time = f.Time.Add(by)
		return true
	}
}

var troubles = []trouble{
	{name: "none", spoil: shifted(0, 0)},
	{name: "strays", seconds: 2, spoil: shifted(0, decoyM)},
	{name: "strays at rest", parked: true, seconds: 6, spoil: shifted(0, decoyM)},
	{name: "an airport", parked: true, seconds: 120, spoil: shifted(90_000, 200_000)},
	{name: "a week ahead", parked: true, seconds: 6, spoil: redated(7 * 24 * time.Hour)},
	{name: "hours behind", seconds: 6, spoil: redated(-3 * time.Hour)},
	{name: "a tunnel", seconds: 40, blinding: true, spoil: func(*world, *gnss.Fix, float64) bool { return false }},
	{name: "frozen", seconds: 10, blinding: true, spoil: func(w *world, f *gnss.Fix, _ float64) bool {
		f.Lat, f.Lon = w.Last.Lat, w.Last.Lon
		return true
	}},
	{name: "a wild speed", seconds: 60, spoil: func(w *world, f *gnss.Fix, _ float64) bool {
		f.SpeedMPS = gnss.Some(100 + 100*w.Float64())
		f.CourseDeg = gnss.Some(360 * w.Float64())
		return true
	}},
	{name: "a flagged drag", parked: true, seconds: 100, spoil: func(w *world, f *gnss.Fix, intoS float64) bool {
		w.Shift(f, 0, decoyM*intoS/100)
		f.Spoofed = true
		return true
	}},
	{name: "a stuck speed", seconds: 60, spoil: func(_ *world, f *gnss.Fix, _ float64) bool {
		stuck(f)
		return true
	}},
	{name: "a false flag", seconds: 60, spoil: func(_ *world, f *gnss.Fix, _ float64) bool {
		f.Spoofed = true
		return true
	}},
	{name: "a jump on the way", seconds: 20, blinding: true, spoil: shifted(0, 30_000)},
}

// truth is where the vehicle really is at one epoch.
type truth struct {
	seconds, travelledM float64
	at, velocity        complex128
}

type world struct {
	*tracktest.Drive
	*rand.Rand
	vehicle  vehicle
	receiver receiver
	trouble  trouble

	track []truth
}

// newWorld draws a world. Seeds in a row go through every vehicle with every receiver and every trouble.
func newWorld(d *tracktest.Drive, seed int) *world {
	w := &world{
		Drive: d, Rand: rand.New(rand.NewPCG(uint64(seed), 24)),
		vehicle: vehicles[seed%len(vehicles)], receiver: receivers[seed%len(receivers)], trouble: troubles[seed%len(troubles)],
	}
	w.Origin = gnss.Place{Lat: 130*w.Float64() - 65, Lon: 340*w.Float64() - 170}
	w.track = []truth{{}}
	w.stand()
	for range 2 {
		w.goLeg()
		w.stand()
	}
	return w
}

func (w *world) String() string {
	return fmt.Sprintf("vehicle: %s; receiver: %s; trouble: %s", w.vehicle.name, w.receiver.name, w.trouble.name)
}

func (w *world) end() truth { return w.track[len(w.track)-1] }

// advance adds an epoch, by which the vehicle has reached a velocity.
func (w *world) advance(velocity complex128) {
	last, periodS := w.end(), w.receiver.periodS
	step := (last.velocity + velocity) * complex(periodS/2, 0)
	w.track = append(w.track, truth{last.seconds + periodS, last.travelledM + length(step), last.at + step, velocity})
}

func (w *world) stand() {
	for until := w.end().seconds + standS; w.end().seconds < until; {
		w.advance(0)
	}
}

// goLeg winds eastwards, so the way never meets itself.
func (w *world) goLeg() {
	v, fromM := w.vehicle, w.end().travelledM
	bends, phase := 1+2*w.Float64(), 2*math.Pi*w.Float64()
	for goneM := 0.0; goneM < v.legM; goneM = w.end().travelledM - fromM {
		gaining := length(w.end().velocity) + v.accelerationMPS2*w.receiver.periodS
		braking := math.Sqrt(v.accelerationMPS2 * (v.legM - goneM))
		north, east := math.Sincos(0.6 * math.Sin(phase+2*math.Pi*bends*goneM/v.legM))
		w.advance(complex(east, north) * complex(min(gaining, v.cruiseMPS, braking), 0))
	}
}

func length(z complex128) float64 { return math.Hypot(real(z), imag(z)) }

// after returns the first epoch at which the vehicle has gone some metres.
func (w *world) after(metres float64) truth {
	for _, now := range w.track {
		if now.travelledM >= metres {
			return now
		}
	}
	return w.end()
}

// troubleBegins lets the trouble fall on a gate, or well into a stand.
func (w *world) troubleBegins() truth {
	if !w.trouble.parked {
		return w.after(0.5*w.vehicle.legM - w.vehicle.cruiseMPS*w.trouble.seconds/2)
	}
	now := w.after(w.vehicle.legM)
	now.seconds += standS / 2
	return now
}

func (w *world) noise(deviation float64) complex128 {
	return complex(deviation*w.NormFloat64(), deviation*w.NormFloat64())
}

// fixAt returns what a sound receiver reports, with an error in its position.
func (w *world) fixAt(now truth, wander complex128) gnss.Fix {
	velocity := now.velocity + w.noise(0.04)
	f := gnss.Fix{
		Time: tracktest.Start.Add(time.Duration(now.seconds * float64(time.Second))),
		Lat:  w.Origin.Lat, Lon: w.Origin.Lon, AccuracyM: 3.3, SpeedMPS: gnss.Some(length(velocity)),
		CourseDeg: gnss.Some(math.Mod(360+math.Atan2(real(velocity), imag(velocity))/gnss.Radian, 360)),
	}
	w.Shift(&f, real(now.at+wander), imag(now.at+wander))
	return f
}

// play gives the whole journey to the engine.
func (w *world) play() {
	beginsS := w.troubleBegins().seconds
	kept := math.Exp(-w.receiver.periodS / 60)
	wander := w.noise(w.receiver.wanderM)
	for _, now := range w.track {
		wander = wander*complex(kept, 0) + w.noise(w.receiver.wanderM*math.Sqrt(1-kept*kept))
		f := w.fixAt(now, wander)
		if intoS := now.seconds - beginsS; intoS >= 0 && intoS < w.trouble.seconds && !w.trouble.spoil(w, &f, intoS) {
			continue
		}
		w.receiver.reports(&f)
		w.Last = f
		w.Play(&w.Last)
	}
}
