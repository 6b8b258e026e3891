package track

import "github.com/gnssd/gnssd/internal/gnss"

// Believed turns judged fixes into the believed track. Its zero value is ready for use.
type Believed struct {
	last, held        gnss.Point
	hasLast, holdsOne bool
	out               [2]gnss.Point
}

// Add takes the next judged fix and returns the points that it adds to the track: none, itself, or the fix that it
// confirms and then itself. A doubted fix at rest adds the last point again, at its own time. Time never steps back
// but over a gap. The points are valid until the next call.
func (b *Believed) Add(p *gnss.Point) []gnss.Point {
	out := b.out[:0]
	if p.Confirms && b.holdsOne {
		b.held = confirmed(b.held, p)
		out = b.extend(out, &b.held)
	}
	b.holdsOne = p.Doubted
	if !p.Doubted {
		return b.extend(out, p)
	}
	b.held = *p
	if !p.AtRest || !b.hasLast {
		return nil
	}
	stay := b.last
	stay.UnixMilli = p.UnixMilli
	stay.DateAssumed = p.DateAssumed
	stay.SpeedMPS = p.SpeedMPS
	stay.Judgement = gnss.Judgement{AtRest: true, StatedAccuracyM: stay.StatedAccuracyM}
	return b.extend(out, &stay)
}

// confirmed returns a doubted point as it is once the next has borne it out.
func confirmed(held gnss.Point, next *gnss.Point) gnss.Point {
	var at Moment
	at.Read(&held)
	held.UnixMilli += at.DateLearnt(next)
	held.DateAssumed = held.DateAssumed && next.DateAssumed
	held.Doubted = false
	held.Way = next.ConfirmedWay
	held.AtRest = next.AtRest
	held.GroundSpeedMPS = next.GroundSpeedMPS
	held.AccuracyM = max(held.StatedAccuracyM, next.AccuracyM) // its own was that of a stray
	if held.SpeedMPS >= 0 && next.SpeedMPS == next.GroundSpeedMPS {
		held.GroundSpeedMPS = held.SpeedMPS
		held.AtRest = held.SpeedMPS < restMPS
	}
	return held
}

// Forget says that fixes were lost, so that what the next ones say of those before them is of no use.
func (b *Believed) Forget() { b.hasLast, b.holdsOne = false, false }

func (b *Believed) extend(out []gnss.Point, p *gnss.Point) []gnss.Point {
	unixMilli := p.UnixMilli
	if b.hasLast {
		unixMilli = withoutJitter(b.last.UnixMilli, unixMilli)
	}
	b.last = *p
	b.hasLast = true
	b.last.UnixMilli = unixMilli
	out = append(out, *p)
	out[len(out)-1].UnixMilli = unixMilli
	return out
}
