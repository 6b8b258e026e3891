package track

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Point is a point of the believed track.
type Point struct {
	// Moment has the believed place. At rest, that stays behind when the fix wanders off.
	Moment
	Way gnss.Way // from the point before
	// StepMilli is the part of the time since the point before that did not pass. Whatever measures a duration adds
	// it to the time at which that began.
	StepMilli int64
	Fix       gnss.Fix // as it was judged

	passedMilli int64 // since the run began
}

// AtRest says whether the receiver is going nowhere. Fix.RestedMilli then says since how long.
func (p *Point) AtRest() bool { return p.Fix.Stance != gnss.UnderWay }

// Follower reads the believed track. It must keep no pointer that it is given.
type Follower interface {
	// Point takes the next point.
	Point(p *Point)
	// Wait takes a fix that is held: it is doubted, or the receiver may be leaving its place of rest. It moves nothing,
	// and the next points may be older than it, but it shows that time passes.
	Wait(p *Point)
	// Stray takes a doubted fix that has turned out wrong.
	Stray(p *Point)
}

// Track turns judged fixes into the believed track. Its zero value is ready for use.
type Track struct {
	rival   held // doubted fixes
	leaving held // believed ones that may yet be wander

	admitted  timeline // of the believed fixes
	owedMilli int64    // of a step of the clock that was told too late to be taken out at once

	last   timeline // of the points put out
	place  gnss.Place
	leapt  bool // the fixes have jumped from there, and are not back
	broken bool // fixes were lost since

	next Point // scratch
}

// timeline is a time by the receiver's clock, and how much had really passed by then.
type timeline struct {
	begun       bool
	unixMilli   int64
	dateAssumed bool
	passedMilli int64
}

// Resume says where the track ended when gnssd last ran.
func (t *Track) Resume(last Moment) {
	t.admitted = timeline{begun: true, unixMilli: last.UnixMilli, dateAssumed: last.DateAssumed}
	t.last = t.admitted
	t.place = last.Place
}

// Break says that fixes were lost, so that those that are held can no longer be followed.
func (t *Track) Break() {
	t.rival.take()
	t.leaving.take()
	t.broken = true
}

// Held returns how many fixes are held, and how many have been left out to keep that bounded.
func (t *Track) Held() (held int, thinned uint64) {
	return len(t.rival.points) + len(t.leaving.points), t.rival.thinned + t.leaving.thinned
}

// Add takes the next judged fix, and gives to the follower whatever that adds to the track.
func (t *Track) Add(f *gnss.Fix, to Follower) {
	if f.Challenges || f.Belief == gnss.Believed && !f.Prevails {
		strays := t.rival.take()
		for i := range strays {
			to.Stray(&strays[i])
		}
	}
	t.next.read(f)
	if f.Belief == gnss.Doubted {
		t.rival.add(&t.next)
		to.Wait(&t.next)
		return
	}
	stepMilli := f.StepMilli
	released := t.rival.take()
	for i := range released {
		released[i].takeDateOf(f)
		t.admit(&released[i], stepMilli, to)
		stepMilli = 0
	}
	t.admit(&t.next, stepMilli, to)
}

// takeDateOf gives a point whose date was assumed that of a later fix, if the receiver has told it since.
func (p *Point) takeDateOf(later *gnss.Fix) {
	if p.DateAssumed && !later.DateAssumed {
		p.UnixMilli += wholeDays(later.Time.UnixMilli() - p.UnixMilli)
		p.DateAssumed = false
		p.Fix.Time = time.UnixMilli(p.UnixMilli).UTC()
		p.Fix.DateAssumed = false
	}
}

// admit takes a believed fix, and the step of the clock before it.
func (t *Track) admit(p *Point, stepMilli int64, to Follower) {
	if stepMilli != 0 && p.Way == gnss.AfterGap {
		p.Way = gnss.Redated
	}
	before := t.admitted.passedMilli
	t.time(p, stepMilli)
	if p.Way == gnss.Jumped || p.Way != gnss.Travelled && p.passedMilli-before > bearsOutMilli {
		t.leaving.take() // Where it turns up does not bear them out, so they lie within the gap.
	}
	t.leapt = t.leapt || p.Way == gnss.Jumped
	switch p.Fix.Stance {
	case gnss.UnderWay:
		t.releaseLeaving(p, to)
		t.putOnward(p, to)
	case gnss.Leaving:
		t.leaving.add(p)
		p.StepMilli = t.stepTo(p)
		to.Wait(p)
	default:
		t.leaving.take()
		t.putAtRest(p, to)
	}
}

// releaseLeaving puts out the held fixes that lead to a departure. Where the speed shows when that began, any before it
// only wandered the same way, and are still part of the rest.
func (t *Track) releaseLeaving(departure *Point, to Follower) {
	setOffMilli := departure.Fix.SetOffMilli
	released := t.leaving.take()
	for i := range released {
		p := &released[i]
		p.Fix.Stance = gnss.UnderWay
		if setOffMilli > 0 && departure.passedMilli-p.passedMilli >= setOffMilli {
			p.Fix.Stance = gnss.Standing
		}
		t.putOnward(p, to)
	}
}

// putOnward puts out a point at its own place.
func (t *Track) putOnward(p *Point, to Follower) {
	if t.leapt && p.Way == gnss.Travelled {
		p.Way = gnss.Jumped
	}
	t.leapt = false
	t.put(p, to)
}

func (t *Track) putAtRest(p *Point, to Follower) {
	if p.Fix.Stance == gnss.Standing || !t.last.begun {
		t.leapt = false
	} else {
		p.Place = t.place
	}
	if p.Way == gnss.Jumped && p.UnixMilli-t.last.unixMilli <= leastLeashS*1000 {
		p.Way = gnss.Travelled // The believed place has not jumped.
	}
	t.put(p, to)
}

// time works out how much time had really passed by a point.
func (t *Track) time(p *Point, stepMilli int64) {
	a := &t.admitted
	if a.begun {
		if p.Way == gnss.Travelled {
			p.UnixMilli = withoutJitter(a.unixMilli, p.UnixMilli)
		}
		elapsed := p.UnixMilli - a.unixMilli
		if a.dateAssumed && !p.DateAssumed && stepMilli == 0 {
			stepMilli = wholeDays(elapsed)
		}
		elapsed -= stepMilli
		if p.Way == gnss.Travelled && elapsed < 0 && stepMilli > 0 {
			t.owedMilli -= elapsed
		}
		paid := min(t.owedMilli, max(0, elapsed))
		t.owedMilli -= paid
		a.passedMilli += max(0, elapsed) - paid
	}
	*a = timeline{true, p.UnixMilli, p.DateAssumed, a.passedMilli}
	p.passedMilli = a.passedMilli
}

func (t *Track) stepTo(p *Point) int64 {
	if !t.last.begun {
		return 0
	}
	return p.UnixMilli - t.last.unixMilli - (p.passedMilli - t.last.passedMilli)
}

func (t *Track) put(p *Point, to Follower) {
	if t.broken {
		p.Way = gnss.AfterGap
		t.broken = false
	}
	p.StepMilli = t.stepTo(p)
	t.last = timeline{true, p.UnixMilli, p.DateAssumed, p.passedMilli}
	t.place = p.Place
	to.Point(p)
}
