package track

import "github.com/gnssd/gnssd/internal/gnss"

// rival is a track that does not continue the believed one: the first of a run, one after a gap or a step of the
// clock, a jump, a frozen position, or fixes that are held off. It needs two fixes at least.
type rival struct {
	lead
	active bool

	way       gnss.Way // to its first fix
	strayM    float64  // how far that is from where the believed track would have it
	lastedS   float64
	patienceS float64 // how long it must last
	frozen    bool
	heldOff   bool

	clockStep clockStep
}

// former is a believed track that lost to a jump or to a frozen position, or that a gap has just ended. A return to it is soon believed.
type former struct {
	lead
	remembered bool
	frozen     bool
	untilAgeS  float64 // of the believed track; 0 is for good
}

// follow forgets the track before a freeze once the position moves on by itself, as the receiver really stood,
// and the one before a gap once the fixes after it have lasted.
func (f *former) follow(believed *fit, ageS float64) {
	if f.frozen && believed.lengthM > 0 || f.untilAgeS > 0 && ageS > f.untilAgeS {
		*f = former{}
	}
}

func (f *former) lostToJump() bool { return f.remembered && !f.frozen && f.untilAgeS == 0 }

// regains says whether a fix that has left the believed track is back on the former one.
func (f *former) regains(next *sample, toBelieved *fit) bool {
	if !f.remembered {
		return false
	}
	toFormer := f.fit(next)
	return toFormer.excessM <= 0 && (!f.lostToJump() || toFormer.lengthM < toBelieved.lengthM)
}

func (j *Judge) fitRival(next *sample, heldOff bool) (f fit, fits bool) {
	r := &j.rival
	if !r.active {
		return f, false
	}
	f = r.fit(next)
	// A rival is not given up for a step that could be drawn as a line, or an RTK track that jerks would lose its fixes.
	f.sudden = f.excessM > 0
	f.excessM -= max(0, noise(plainM)-r.noiseM())
	f.worse = false
	// Fixes that were held off count only if that goes on until its time runs out, or they turn out right.
	counts := r.heldOff == heldOff || r.heldOff && (j.heldOffS > 0 || j.clears(next))
	return f, counts && j.continues(&r.lead, &f)
}

// clears says whether a fix without the spoofing flag bears out the flagged rival that it continues. It does not where
// that began with a jump, nor back at the believed place, as a spoofer may have led the receiver out and home again.
func (j *Judge) clears(next *sample) bool {
	r, last := &j.rival, &j.believed.last
	return r.last.spoofed && r.way != gnss.Jumped && (!j.believes || next.from(last.Place).length() > noise(last.statedM))
}

// challenge begins a new rival, in place of any other.
func (j *Judge) challenge(next *sample, f *fit, heldOff bool, out *gnss.Judgement) {
	failed := j.rival.active
	var toFailed step
	if failed {
		toFailed = newStep(&j.rival.last, next)
	}
	r := &j.rival
	*r = rival{lead: j.believed, active: true, way: gnss.AfterGap, heldOff: heldOff}
	if j.believes {
		j.appraise(next, f, failed)
	}
	f.sudden = f.excessM > 0
	r.extend(next, &f.step, r.way, out)
	if failed && !j.believes {
		// Each fix has missed the one before, so the reported speed may be what is wrong.
		r.recent = toFailed.velocity()
		r.hasRecent = true
	}
	out.Challenges = true
	r.doubt(out)
}

// appraise works out how a new rival would have been reached, and how long it must last.
func (j *Judge) appraise(next *sample, f *fit, failed bool) {
	r, last := &j.rival, &j.believed.last
	// A widened accuracy excuses a jump as noise, but that of RTK does not make every small one impossible.
	noiseM := noise(max(float64(j.believed.gauge.read(last).ShownAccuracyM), plainM))
	r.frozen = j.believed.isFrozen(next) && f.seconds <= j.maxGapS
	r.clockStep = j.suspectClock(f)
	tooLongForNoise := f.excessM > 0 && f.leapM > max(lineM, noise(last.statedM))
	switch {
	case !r.frozen && (f.excessM > noiseM || tooLongForNoise):
		r.way = gnss.Jumped
	case f.excessM > 0 && j.believed.leapsBack(&f.step):
		r.way = gnss.Jumped // A jump widens the accuracy, but that does not make noise of the way back.
	case f.backwards:
		r.way = gnss.Redated
	case f.seconds <= j.maxGapS:
		r.way = gnss.Travelled
	case !j.clock.lostSince:
		r.way = gnss.AfterDoubt
	}
	if f.excessM > 0 || r.heldOff {
		r.strayM = min(f.misfitM, f.lengthM)
	}

	// A long wait makes any place reachable, so among scattered fixes only the old track itself is believed at once.
	suddenM := f.excessM
	if failed {
		offTrackM := min(f.lengthM, j.believed.miss(&f.step).length())
		suddenM = max(suddenM, offTrackM-noise(last.statedM))
	}
	brief := min(briefPatienceS, patience(suddenM, j.believed.noiseM()))
	if r.clockStep.suspected() && !r.clockStep.undoes || f.worse && r.way == gnss.Travelled {
		brief = briefPatienceS // A clock or a sky that is bad for a few fixes makes no event.
	}
	r.patienceS = min(max(patience(f.excessM, noiseM), brief), j.believed.ageS, mostPatienceS)

	switch {
	case r.way == gnss.Jumped && j.former.regains(next, f):
		r.ageS = j.former.ageS
		r.patienceS = min(brief, patience(next.from(j.former.last.Place).length()-noiseM, noiseM))
		if j.former.frozen {
			r.way = gnss.AfterDoubt
			r.patienceS = 0
		}
	case r.way == gnss.Jumped && !r.clockStep.suspected():
		r.ageS = 0 // The fixes before it do not bear it out.
	}
}

// patience returns the seconds for which a jump must last.
func patience(excessM, noiseM float64) float64 {
	noises := max(0, excessM) / noiseM
	return patienceS * noises * noises
}

// weighRival believes a rival that a fix has just extended, if it has lasted for long enough.
func (j *Judge) weighRival(next *sample, f *fit, heldOff bool, out *gnss.Judgement) {
	r := &j.rival
	r.lastedS += f.seconds
	r.heldOff = heldOff
	r.frozen = r.frozen && f.lengthM == 0
	patienceS := r.patienceS
	if r.frozen {
		patienceS = j.maxGapS
	}
	if heldOff || r.lastedS < patienceS {
		r.doubt(out)
		return
	}
	out.Prevails = true
	out.StepMilli = j.settleClock(next)
	switch {
	case r.frozen:
		j.former = former{lead: j.believed, remembered: true, frozen: true}
	case r.way == gnss.Jumped && j.believed.ageS >= provenS:
		j.former = former{lead: j.believed, remembered: true}
	case r.way == gnss.AfterGap && j.believes && !j.former.lostToJump():
		// Stray fixes are common just after a loss, and must not keep the true ones out.
		j.former = former{lead: j.believed, remembered: true, untilAgeS: r.ageS + briefPatienceS}
	case j.former.frozen:
		j.former = former{}
	}
	j.believes = true
	j.believed = r.lead
	r.active = false
}

func (r *rival) doubt(out *gnss.Judgement) {
	out.Belief = gnss.Doubted
	out.Impossible = r.way == gnss.Jumped
}
