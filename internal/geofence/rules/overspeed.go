package rules

import (
	"encoding/json"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

const (
	overMilli = 3000 // above the limit begins an overspeed, and clearly below it ends one
	// A speed between clearShare of the limit and the limit must last for closeMilli, so that holding the limit is quiet.
	clearShare = 0.95
	closeMilli = 30_000
	// Two speeds further apart than this say nothing of the time between.
	longGapSeconds = 120
	// A speed that rises faster than this is wild, and no maximum.
	wildMPS2 = 3
	wildMPS  = 0.5
)

// limit is a speed limit and whose it is.
type limit struct {
	MPS        float64 `json:"mps"`            // 0 is none
	Zone       string  `json:"zone,omitempty"` // empty for the overall one
	Properties string  `json:"properties,omitempty"`
}

// spell is a time above one limit.
type spell struct {
	Limit  limit        `json:"limit"`
	Began  track.Moment `json:"began"`
	MaxMPS float32      `json:"max_mps"`
}

func (s *spell) on() bool { return s.Limit.MPS > 0 }

func (s *spell) under(z *spatial.Feature) bool {
	return s.Limit.MPS == z.SpeedLimitMPS && s.Limit.Zone == z.Zone
}

func (s *spell) event(at *track.Moment, state string) record.Event {
	e := at.Event(record.TypeOverspeed)
	e.State = state
	e.LimitMPS = gnss.Some(s.Limit.MPS)
	e.Zone, e.Properties = s.Limit.Zone, json.RawMessage(s.Limit.Properties)
	return e
}

// overspeed gives an over once a spell has lasted, and an ok when that ends, so the two alternate.
type overspeed struct {
	Open spell `json:"open,omitzero"` // its over has been sent

	rising    spell        // too short so far
	easing    bool         // the open spell may have ended
	eased     track.Moment // then, where
	fastMilli int64        // when the speed was last near its limit or above

	lastMPS      float32
	lastLimitMPS float64
	overall      spatial.Feature   // has no name, and the limit for where no zone has one
	holding      []spatial.Feature // scratch
}

// Speeding says whether an overspeed is open.
func (r *Rules) Speeding() bool { return r.overspeed.Open.on() }

// limitIn returns the feature with the lowest limit, or else one with no name and the overall limit.
func (o *overspeed) limitIn(features []spatial.Feature) *spatial.Feature {
	var lowest *spatial.Feature
	for i := range features {
		switch z := &features[i]; {
		case z.SpeedLimitMPS == 0:
		case lowest == nil, z.SpeedLimitMPS < lowest.SpeedLimitMPS, z.SpeedLimitMPS == lowest.SpeedLimitMPS && o.Open.under(z):
			lowest = z
		}
	}
	if lowest == nil {
		return &o.overall
	}
	return lowest
}

func (o *overspeed) step(l *leg, index *spatial.Index, events []record.Event) []record.Event {
	o.holding = index.Holding(o.holding[:0], l.to.Lon, l.to.Lat)
	inForce := o.limitIn(o.holding)
	if l.unseen() && !o.easing { // Unless the spell goes on after the gap, it ended where it was last seen.
		o.easing = true
		o.eased = l.from
		o.fastMilli = l.to.UnixMilli - l.StepMilli
	}
	o.fastMilli += l.StepMilli
	o.rising.Began.UnixMilli += l.StepMilli
	o.eased.UnixMilli += l.StepMilli
	if l.seconds() > longGapSeconds {
		o.rising = spell{}
		if o.Open.on() && l.unseen() {
			events = append(events, o.end())
		}
	}
	speed := l.Fix.GroundSpeedMPS
	sound := speed
	if float64(speed-o.lastMPS) > wildMPS2*l.seconds()+wildMPS {
		sound = 0
	}
	o.lastMPS = speed

	// A long step that is itself too fast has lasted already, whatever the speed is at its end.
	errorMPS := float64(l.Fix.SpeedErrorMPS)
	fastStep := !l.unseen() && l.seconds()*1000 >= overMilli &&
		(l.from.MetresTo(l.to.Place)-l.MarginM())/l.seconds() > inForce.SpeedLimitMPS && o.lastLimitMPS == inForce.SpeedLimitMPS
	o.lastLimitMPS = inForce.SpeedLimitMPS
	over := inForce.SpeedLimitMPS > 0 && !l.AtRest() && (float64(speed)-errorMPS > inForce.SpeedLimitMPS || fastStep)
	if !over || o.Open.under(inForce) {
		o.rising = spell{}
	} else if !o.rising.under(inForce) {
		o.rising = spell{Limit: limit{inForce.SpeedLimitMPS, inForce.Zone, string(inForce.Properties)}, Began: l.to}
		o.rising.MaxMPS = float32(inForce.SpeedLimitMPS)
	}
	o.rising.MaxMPS = max(o.rising.MaxMPS, sound)
	risen := o.rising.on() && (fastStep || l.to.UnixMilli-o.rising.Began.UnixMilli >= overMilli)

	// From one limit to another that is also exceeded, the ok waits for the over: there is no time without an overspeed.
	if o.Open.on() && (o.ended(l, inForce, sound) && !o.rising.on() || risen) {
		events = append(events, o.end())
	}
	if risen {
		o.Open = o.rising
		o.rising = spell{}
		o.easing = false
		o.fastMilli = l.to.UnixMilli
		events = append(events, o.Open.event(&o.Open.Began, record.StateOver))
	}
	return events
}

// end closes the open spell where it eased, and returns its ok.
func (o *overspeed) end() record.Event {
	ok := o.Open.event(&o.eased, record.StateOK)
	ok.Since = o.Open.Began.Time()
	ok.MaxSpeedMPS = gnss.Some(float64(o.Open.MaxMPS))
	o.Open = spell{}
	return ok
}

// ended follows the open spell, and says whether it is over.
func (o *overspeed) ended(l *leg, inForce *spatial.Feature, soundMPS float32) bool {
	now, share := l.to.UnixMilli, 0.0
	if o.Open.under(inForce) {
		share = float64(l.Fix.GroundSpeedMPS) / o.Open.Limit.MPS
	}
	if share > 1 {
		o.Open.MaxMPS = max(o.Open.MaxMPS, soundMPS)
		o.easing = false
		return false
	}
	if !o.easing {
		o.easing = true
		o.eased = l.to
		o.fastMilli = now
	}
	if share > clearShare {
		o.fastMilli = now
	}
	return now-o.fastMilli >= overMilli || now-o.eased.UnixMilli >= closeMilli
}
