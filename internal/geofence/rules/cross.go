package rules

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// leastLineMarginM keeps a receiver that is on a line from being clear of it by rounding.
const leastLineMarginM = 0.001

// cross gives a cross when the track has passed through a line and is clear of it.
type cross struct {
	Open []passage `json:"open,omitempty"`

	fixedMarginM             *float64           // the setting; nil follows the track's accuracy
	autoMarginM, lastMarginM float64            // of the leg, and of the point at its end
	piercings                []spatial.Piercing // scratch
}

// A passage lasts from when the track meets a line until it is clear of it, or back. A receiver that stands on the line goes to
// and fro meanwhile, so what counts is the balance.
type passage struct {
	Zone       string          `json:"zone"`
	Rightward  int             `json:"rightward"` // times through to the right, less those to the left
	At         track.Moment    `json:"at"`        // the latest of them
	Properties json.RawMessage `json:"properties,omitempty"`

	fraction float64 // of the present leg, at the latest of them; 0 if that was before it
}

func (c *cross) step(l *leg, index *spatial.Index, events []record.Event) []record.Event {
	// The margin is the wider of the two ends', or the first good fix would make a cross of a poor one's error.
	c.autoMarginM = max(c.lastMarginM, l.MarginM())
	c.lastMarginM = l.MarginM()
	c.piercings = index.Piercings(c.piercings[:0], l.from.Place, l.to.Place)
	if l.unseen() {
		c.forgetUnseen(l, index)
	}
	for _, piercing := range c.piercings {
		p := c.passageThrough(piercing.Zone)
		// A long leg may be clear of a bent line between two meetings with it.
		between := l.from.Towards(l.to.Place, (p.fraction+piercing.Fraction)/2)
		if p.Rightward != 0 && c.isClear(p, between, index) {
			events = c.finish(p, between, index, events)
		}
		p.note(l, &piercing)
	}
	open := c.Open[:0]
	for _, p := range c.Open {
		p.fraction = 0
		if p.Rightward == 0 {
			continue
		}
		if c.isClear(&p, l.to.Place, index) {
			events = c.finish(&p, l.to.Place, index, events)
		} else {
			open = append(open, p)
		}
	}
	c.Open = open
	return events
}

// forgetUnseen forgets a line if the receiver has moved unseen by more than its margin. Less than that is the wander of
// a receiver that was switched off on the line, and must count like any other or the balance would be wrong.
func (c *cross) forgetUnseen(l *leg, index *spatial.Index) {
	movedM := l.from.MetresTo(l.to.Place)
	tooFar := func(name string) bool {
		zone, exists := index.Find(name)
		return !exists || movedM > c.marginM(index, zone)
	}
	c.Open = slices.DeleteFunc(c.Open, func(p passage) bool { return tooFar(p.Zone) })
	c.piercings = slices.DeleteFunc(c.piercings, func(p spatial.Piercing) bool { return tooFar(p.Zone) })
}

func (c *cross) marginM(index *spatial.Index, zone spatial.ZoneID) float64 {
	if fixed := cmp.Or(index.MarginM(zone), c.fixedMarginM); fixed != nil {
		return max(*fixed, leastLineMarginM)
	}
	return c.autoMarginM
}

// passageThrough returns a line's passage, which it opens if there is none.
func (c *cross) passageThrough(zone string) *passage {
	i := slices.IndexFunc(c.Open, func(p passage) bool { return p.Zone == zone })
	if i < 0 {
		i = len(c.Open)
		c.Open = append(c.Open, passage{Zone: zone})
	}
	return &c.Open[i]
}

// isClear reports whether a place is beyond the margin of a passage's line, or that line is gone.
func (c *cross) isClear(p *passage, at gnss.Place, index *spatial.Index) bool {
	zone, exists := index.Find(p.Zone)
	return !exists || index.Beside(zone, at, c.marginM(index, zone)) == ""
}

// finish ends a passage at a place that is clear of its line, and appends its event if it counts.
func (c *cross) finish(p *passage, at gnss.Place, index *spatial.Index, events []record.Event) []record.Event {
	e := p.event()
	p.Rightward = 0
	if c.isClear(p, p.At.Place, index) { // The line has been moved or removed.
		return events
	}
	zone, _ := index.Find(p.Zone)
	// This is the other side if the receiver has come back round the line's end, or the line was turned round.
	side := index.Beside(zone, at, at.MetresTo(p.At.Place)+c.marginM(index, zone))
	if side != e.Side || !index.Cross(zone).Counts(side) {
		return events
	}
	return append(events, e)
}

func (p *passage) note(l *leg, piercing *spatial.Piercing) {
	p.fraction = piercing.Fraction
	p.Properties = piercing.Properties
	p.At = l.to
	p.At.Place = l.from.Towards(l.to.Place, p.fraction)
	if !l.unseen() {
		p.At.UnixMilli -= int64(math.Round((1 - p.fraction) * 1000 * l.seconds()))
	}
	if piercing.To == record.SideRight {
		p.Rightward++
	} else {
		p.Rightward--
	}
}

// side is where a balance other than 0 puts the receiver.
func (p *passage) side() record.Side {
	if p.Rightward > 0 {
		return record.SideRight
	}
	return record.SideLeft
}

func (p *passage) event() record.Event {
	e := p.At.Event(record.TypeCross)
	e.Zone = p.Zone
	e.Side = p.side()
	e.Properties = p.Properties
	return e
}
