// Package epoch merges the messages of each epoch into one fix, dates it and estimates its accuracy. It takes them as
// Parts, from a decoder of any protocol, and follows one timeline among them.
//
//	Part -> timeline (is it of our clock?) -> draft (is the epoch whole?) -> accuracy, calendar -> Fix
//
// It owns no goroutine, timer or clock: the caller says when the line has gone quiet. All else depends on the messages
// and their order alone, so a recording gives the fixes that the receiver gave.
package epoch

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Counts says what has become of the epochs so far.
type Counts struct {
	Fixes  uint64
	Strays uint64 // epochs off the timeline
	Missed uint64 // epochs that were due by the cadence, and never came
}

// Options says what an Assembler assumes and whom it tells.
type Options struct {
	// AssumedDate is the day of a recording's first epoch, should it carry none.
	AssumedDate time.Time
	// Begin is called once for each epoch of the timeline, void or not.
	Begin func(timeOfDay time.Duration)
	// Emit is called for each fix.
	Emit func(*gnss.Fix)
	// NoFix is called for each epoch that gave none, just before the next one's Begin: only then is that known.
	// Its time is zero if nothing has told the date.
	NoFix func(at time.Time)
}

// Assembler turns parts into fixes.
type Assembler struct {
	Cadence Cadence

	options  Options
	fixes    uint64
	timeline timeline
	open     draft
	kinds    uint8  // a bit for each Kind of the open epoch
	owesFix  bool   // An epoch is open, and has given no fix so far.
	paused   bool   // No position has come since the line was quiet.
	early    Motion // what was heard meanwhile: Quectel's LC79D begins its cycle with VTG
	// There is a history for each kind of opening message, as some Garmins alternate RMC and GGA with a lone GLL; and
	// for epochs on and off the whole second, as fast receivers often send RMC once a second.
	histories [MaxKinds]struct{ onSecond, offSecond history }
	calendar  calendar
	accuracy  accuracy
	heading   word[gnss.Optional]
	spoofed   word[bool]
}

// NewAssembler returns an Assembler that has seen nothing.
func NewAssembler(o Options) *Assembler {
	a := &Assembler{options: o}
	a.Restart(o.AssumedDate)
	return a
}

// Restart forgets all but the counts.
func (a *Assembler) Restart(assumedDate time.Time) {
	*a = Assembler{
		Cadence:  Cadence{missed: a.Cadence.missed},
		options:  a.options,
		fixes:    a.fixes,
		timeline: timeline{pass: a.gather, withdraw: a.withdraw, strays: a.timeline.strays},
		calendar: newCalendar(assumedDate),
	}
	for i := range a.histories {
		a.histories[i].onSecond = assumedHistory
		a.histories[i].offSecond = assumedHistory
	}
}

// Counts returns the counts.
func (a *Assembler) Counts() Counts {
	return Counts{Fixes: a.fixes, Strays: a.timeline.strays, Missed: a.Cadence.missed}
}

// Take takes a message that names its epoch, or should have.
func (a *Assembler) Take(p *Part) {
	a.paused = false
	if p.TimeOfDay == NoTime {
		// Quectel's and Telit's modems drop the time with the fix. The oldest GLL never has one.
		if a.kinds&(1<<p.Kind) != 0 {
			a.Cadence.untimed = true
		}
		return
	}
	a.timeline.take(p)
	// Some receivers send RMC an epoch behind the rest. It gives no fix, but may be all that tells the date.
	if a.timeline.justBehind(p) {
		a.calendar.hear(p.Date, p.TimeOfDay)
	}
}

// Motion takes a velocity that has no time. It belongs to the epoch that it follows, unless a pause lies between them.
func (a *Assembler) Motion(m *Motion, read time.Time) {
	switch {
	case a.paused:
		a.early = *m
	case a.timeline.jump.ownsMotion():
		a.timeline.jump.addMotion(m)
	case a.open.contents&HasMotion == 0:
		a.open.setMotion(m, 0)
		a.open.fix.Read = read
		a.sendIfComplete()
	}
}

// WantsMotion is false while Motion would do nothing, as after an RMC. A decoder then need not read the velocity.
func (a *Assembler) WantsMotion() bool {
	return a.paused || a.timeline.jump.ownsMotion() || a.open.contents&HasMotion == 0
}

// Date takes a date that starts no epoch: some receivers stamp their ZDA with the next second.
func (a *Assembler) Date(date time.Time, timeOfDay time.Duration) { a.calendar.hear(date, timeOfDay) }

// LastDate is the moment of a date that came after the latest fix, and so has served none. It is zero if none did.
func (a *Assembler) LastDate() time.Time { return a.calendar.heardLast(a.open.timeOfDay) }

// Deviation takes the receiver's estimate of its error, which usually comes too late for its own fix.
func (a *Assembler) Deviation(d Deviation) { a.accuracy.hearDeviation(d, a.open.fix.Quality) }

// Geometry takes the mode and VDOP of the open epoch. They too usually come late, and so serve the fixes that follow.
func (a *Assembler) Geometry(mode gnss.Mode, vdop gnss.Optional) {
	a.accuracy.geometry = geometry{mode, vdop, a.open.timeOfDay}
}

// Pause says that the line was quiet before the messages that come next, so that they begin a cycle.
func (a *Assembler) Pause() {
	a.paused = !a.Waiting()
	a.early = Motion{}
}

// OverdueAt is when, by the host's clock, the timeline's next epoch will be overdue. It is zero if it is so already.
func (a *Assembler) OverdueAt() time.Time { return a.timeline.overdueAt() }

// Overdue says that OverdueAt has passed, so that a jump in time need not wait for the timeline to go on.
func (a *Assembler) Overdue() { a.timeline.markOverdue() }

// HoldsJump reports whether epochs are being held until it shows whether their jump in time lasts.
func (a *Assembler) HoldsJump() bool { return a.timeline.jump.epochs > 0 }

// Waiting reports whether a fix is being held for a message that usually follows.
func (a *Assembler) Waiting() bool { return a.open.usable() && !a.open.closed }

// Release sends the fix that is waiting, as it stands.
func (a *Assembler) Release() {
	if !a.Waiting() {
		return
	}
	d := &a.open
	d.closed = true
	a.owesFix = false
	f := &d.fix
	a.fixes++
	f.Seq = a.fixes
	a.accuracy.fill(f, d.timeOfDay)
	f.Time, f.DateAssumed = a.calendar.stamp(d.date, d.timeOfDay, f.Read)
	f.TimeSure = !f.DateAssumed && !d.timeDoubted && f.Quality != gnss.QualityEstimated && a.calendar.agreed
	f.HeadingDeg = a.heading.value
	f.Spoofed = a.spoofed.value
	a.options.Emit(f)
}

// Cut ends the stream, and sends what was held. Whatever comes next begins a new timeline.
func (a *Assembler) Cut() {
	a.timeline.end()
	a.Release()
	a.heading = word[gnss.Optional]{}
	a.spoofed = word[bool]{}
}

func (a *Assembler) sendIfComplete() {
	if a.Waiting() && a.open.complete() {
		a.Release()
	}
}

// gather takes a part of the timeline.
func (a *Assembler) gather(p *Part, opens bool) {
	if opens {
		a.endEpoch()
		a.beginEpoch(p)
	}
	a.kinds |= 1 << p.Kind
	if !p.VoidDate.IsZero() {
		a.open.voidDate = p.VoidDate
	}
	switch p.Status {
	case Invented:
		// An RMC older than NMEA 2.3 has no mode, and calls a simulated position valid.
		a.open.invented = true
	case Valid:
		if a.open.closed {
			a.calendar.hear(p.Date, p.TimeOfDay)
		}
		a.open.merge(p)
		a.sendIfComplete()
	}
}

// withdraw keeps the open epoch from giving a fix, and reports whether it was going to.
func (a *Assembler) withdraw() bool {
	waiting := a.Waiting()
	a.open.closed = true
	return waiting
}

// endEpoch sends what the open epoch has, as nothing more will come for it.
func (a *Assembler) endEpoch() {
	a.Release()
	if a.open.usable() {
		a.open.history.add(a.open.contents)
	}
	if a.owesFix {
		a.options.NoFix(a.calendar.stampVoid(a.open.voidDate, a.open.timeOfDay))
	}
}

// beginEpoch opens the epoch that p is the first part of.
func (a *Assembler) beginEpoch(p *Part) {
	history := &a.histories[p.Kind].offSecond
	if p.TimeOfDay%time.Second == 0 {
		history = &a.histories[p.Kind].onSecond
	}
	interval := between(a.open.timeOfDay, p.TimeOfDay)
	a.heading.pass(interval, headingLasts)
	a.spoofed.pass(interval, spoofingLasts)
	a.open = draft{history: history, timeOfDay: p.TimeOfDay, fix: gnss.Fix{Arrived: p.Arrived}}
	a.kinds = 0
	a.owesFix = true
	if a.early.SpeedMPS.Valid {
		a.open.setMotion(&a.early, 0)
		a.early = Motion{}
	}
	a.Cadence.hear(p.TimeOfDay)
	a.options.Begin(p.TimeOfDay)
}
