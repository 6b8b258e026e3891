package track_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track/tracktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	gateM  = 12  // half the side of a square on the way
	decoyM = 800 // how far north of the way a trouble puts the receiver
)

// gate is a zone that the vehicle truly passes through, between two times.
type gate struct {
	name          string
	enterS, exitS float64
}

// layOut puts gates along the way, and a decoy beside the place of the trouble.
func (w *world) layOut() (gates []gate, zones []spatial.Zone) {
	for i, legs := range []float64{0.25, 0.5, 0.75, 1.25, 1.5, 1.75} {
		centre := w.after(legs * w.vehicle.legM).at
		west, east := real(centre)-gateM, real(centre)+gateM
		g := gate{fmt.Sprint("gate", i), w.reaches(west), w.reaches(east)}
		gates = append(gates, g)
		zones = append(zones, w.Box(g.name, west, east, imag(centre)-3*gateM, imag(centre)+3*gateM))
	}
	at := w.troubleBegins().at
	return gates, append(zones, w.Box("decoy", real(at)-200, real(at)+200, imag(at)+decoyM/2, imag(at)+2*decoyM))
}

// reaches returns the true time at which the vehicle gets so far east.
func (w *world) reaches(eastM float64) float64 {
	i := slices.IndexFunc(w.track, func(now truth) bool { return real(now.at) >= eastM })
	from, to := w.track[i-1], w.track[i]
	return from.seconds + w.receiver.periodS*(eastM-real(from.at))/real(to.at-from.at)
}

func secondsOf(t time.Time) float64 { return t.Sub(tracktest.Start).Seconds() }

func (w *world) eventsOf(wanted func(e *record.Event) bool) (events []record.Event) {
	for i := range w.Events {
		if wanted(&w.Events[i]) {
			events = append(events, w.Events[i])
		}
	}
	return events
}

// unseen says whether a gap stands for a time.
func (w *world) unseen(seconds, leewayS float64) bool {
	return w.trouble.blinding && slices.ContainsFunc(w.Events, func(e record.Event) bool {
		return e.Type == record.TypeGap && secondsOf(e.Since)-leewayS <= seconds && seconds <= secondsOf(e.Time)+leewayS
	})
}

func (w *world) scoreGate(g gate) {
	// An error of the position along the way is one of time.
	leewayS := 0.5 + 6*w.receiver.wanderM/w.vehicle.cruiseMPS
	if w.trouble.blinding {
		leewayS += w.trouble.seconds
	}
	got := w.eventsOf(func(e *record.Event) bool { return e.Zone == g.name })
	if len(got) == 0 && w.unseen(g.enterS, 1) && w.unseen(g.exitS, 1) {
		return
	}
	if len(got) != 2 || got[0].Type != record.TypeEnter || got[1].Type != record.TypeExit || !got[1].Since.Equal(got[0].Time) {
		w.T.Errorf("%s has %d events, and not one visit", g.name, len(got))
		return
	}
	w.Near("the enter of "+g.name, secondsOf(got[0].Time), g.enterS, leewayS)
	w.Near("the exit of "+g.name, secondsOf(got[1].Time), g.exitS, leewayS)
}

func (w *world) score(gates []gate) {
	for _, g := range gates {
		w.scoreGate(g)
	}
	var motion []record.Type
	for _, e := range w.Events {
		switch {
		case e.Zone == "decoy", e.Type == record.TypeOverspeed, e.Type == record.TypeDwell:
			w.T.Errorf("a false %s %s at %.0f s", e.Type, e.Zone, secondsOf(e.Time))
		case e.Type == record.TypeGap && w.trouble.seconds == 0:
			w.T.Errorf("a gap at %.0f s", secondsOf(e.Time))
		case e.Type == record.TypeStop, e.Type == record.TypeMove:
			motion = append(motion, e.Type)
		}
	}
	stop, move := record.TypeStop, record.TypeMove
	if !slices.Equal(motion, []record.Type{stop, move, stop, move, stop}) {
		w.T.Errorf("three stands gave %v", motion)
	}
	trueM := w.end().travelledM
	w.Near("the odometer", w.State().OdometerM, trueM, 0.1*trueM)
}

func TestMadeUpWorldsGiveTheEventsOfTheirTrueTracks(t *testing.T) {
	seeds := len(receivers) * len(troubles) // enough for every pair
	if testing.Short() {
		seeds = 2 * len(troubles)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(tracktest.New(t), seed)
			t.Log(w)
			gates, zones := w.layOut()
			w.Geofence.StopAfter = 2 * time.Minute
			w.Geofence.Dwell = 10 * time.Minute
			w.Geofence.SpeedLimitMPS = math.Max(1.5*w.vehicle.cruiseMPS, 3)
			w.Begin("enter,exit,dwell,gap,stop,move,overspeed", zones...)
			w.play()
			w.score(gates)
		})
	}
}
