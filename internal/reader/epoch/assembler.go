// Package epoch merges the sentences of each epoch into one fix, dates it and estimates its accuracy.
//
// It owns no goroutine and no timer: the caller says when the line has gone quiet. All else depends on the sentences
// and their order alone, so a recording gives the fixes that the receiver gave.
package epoch

import (
	"math/bits"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/sentence"
)

// parts is a set of the things beyond a position that an epoch's sentences bring.
type parts uint8

const (
	partDate   parts = 1 << iota // RMC
	partMotion                   // RMC or VTG
	partHeight                   // GGA or GNS
	partCount  = iota
)

// habit remembers, for each part, which of the latest epochs lacked it: one bit an epoch.
type habit [partCount]uint8

// usual returns the parts that three of the last four epochs had. So a lost sentence does not end the wait for its
// like, and one that is sent only now and then does not start one. A new habit expects everything.
func (h *habit) usual() (p parts) {
	for i, lacked := range h {
		if bits.OnesCount8(lacked&0b1111) <= 1 {
			p |= 1 << i
		}
	}
	return p
}

func (h *habit) learn(had parts) {
	for i := range h {
		h[i] = h[i]<<1 | uint8(^had>>i&1)
	}
}

// trace is what is remembered of an epoch: enough to know a sentence that comes late for it.
type trace struct {
	timeOfDay time.Duration
	kinds     uint8 // a bit for each sentence.Kind seen
}

// motion is what a VTG says.
type motion struct{ speedMPS, courseDeg gnss.Optional }

// draft is the epoch being gathered.
type draft struct {
	trace
	habit    *habit
	fix      gnss.Fix
	date     time.Time    // from its first valid RMC
	dater    sentence.Tag // that RMC's talker
	parts    parts
	located  bool
	invented bool
	sent     bool
}

// Assembler turns sentences into fixes.
type Assembler struct {
	Fixes   uint64
	Cadence Cadence

	begin  func(timeOfDay time.Duration)
	emit   func(*gnss.Fix)
	clock  func() time.Time
	open   draft
	recent [8]trace // a ring of the epochs before it
	epochs uint
	paused bool   // no position has come since the line was quiet
	early  motion // heard meanwhile: Quectel's LC79D begins its cycle with VTG
	// There is a habit for each opening sentence, as some Garmins alternate RMC and GGA with a lone GLL; and for
	// epochs on and off the whole second, as fast receivers often send RMC once a second.
	habits   [sentence.GLL + 1]struct{ on, off habit }
	calendar calendar
	accuracy accuracy
}

// Options says what an Assembler assumes and whom it tells.
type Options struct {
	// Clock is the host's, or nil for a recording.
	Clock func() time.Time
	// AssumedDate is the day of a recording's first epoch, should it carry none.
	AssumedDate time.Time
	// Begin is called once for each epoch, void or not, and Emit for each fix.
	Begin func(timeOfDay time.Duration)
	Emit  func(*gnss.Fix)
}

// NewAssembler returns an Assembler that has seen nothing.
func NewAssembler(o Options) *Assembler {
	a := &Assembler{begin: o.Begin, emit: o.Emit, clock: o.Clock, calendar: newCalendar(o.AssumedDate)}
	a.open.timeOfDay = sentence.NoTime
	return a
}

// Restart forgets all but the counters.
func (a *Assembler) Restart(assumedDate time.Time) {
	fresh := NewAssembler(Options{Clock: a.clock, AssumedDate: assumedDate, Begin: a.begin, Emit: a.emit})
	fresh.Fixes, fresh.Cadence.Missed = a.Fixes, a.Cadence.Missed
	*a = *fresh
}

// Position takes an RMC, GGA, GNS or GLL.
func (a *Assembler) Position(p *sentence.Position) {
	a.paused = false
	if p.TimeOfDay == sentence.NoTime {
		// Quectel's and Telit's modems drop the time with the fix. The oldest GLL never has one.
		a.Cadence.untimed = a.Cadence.untimed || a.open.kinds&(1<<p.Kind) != 0
		return
	}
	if a.startsEpoch(p) {
		if a.cameLate(p) {
			a.calendar.hear(p.Date, p.TimeOfDay)
			return
		}
		a.turn(p)
	}
	a.open.kinds |= 1 << p.Kind
	switch p.Status {
	case sentence.Invented:
		// An RMC older than NMEA 2.3 has no mode, and calls a simulated position valid.
		a.open.invented = true
	case sentence.Valid:
		if a.open.sent {
			a.calendar.hear(p.Date, p.TimeOfDay)
		}
		a.open.merge(p)
		a.sendIfComplete()
	}
}

// Motion takes a VTG. It has no time, so it belongs to the epoch that it follows, unless a pause lies between them.
func (a *Assembler) Motion(m *sentence.Motion) {
	if a.paused {
		a.early = motion{m.SpeedMPS, m.CourseDeg}
		return
	}
	a.open.move(motion{m.SpeedMPS, m.CourseDeg})
	a.sendIfComplete()
}

// Pause says that the line was quiet before the sentences that come next, so that they begin a cycle.
func (a *Assembler) Pause() { a.paused, a.early = !a.Waiting(), motion{} }

// Date takes a ZDA. It starts no epoch: some receivers stamp it with the next second.
func (a *Assembler) Date(d *sentence.Date) { a.calendar.hear(d.Date, d.TimeOfDay) }

// Deviation takes a GST.
func (a *Assembler) Deviation(d *sentence.Deviation) { a.accuracy.hear(d, a.open.fix.Quality) }

// Waiting reports whether a fix is being held for a sentence that usually follows.
func (a *Assembler) Waiting() bool { return a.open.located && !a.open.invented && !a.open.sent }

// Flush sends the fix that is waiting, as it stands.
func (a *Assembler) Flush() {
	if !a.Waiting() {
		return
	}
	d := &a.open
	d.sent = true
	a.Fixes++
	d.fix.Seq = a.Fixes
	d.fix.AccuracyM = a.accuracy.of(&d.fix, d.timeOfDay)
	if a.clock != nil {
		d.fix.Read = a.clock()
	}
	d.fix.Time, d.fix.DateAssumed = a.calendar.stamp(d.date, d.timeOfDay, d.fix.Read)
	d.fix.Arrived = d.fix.Read
	d.fix.TimeSure = !d.date.IsZero() && !d.fix.DateAssumed && d.fix.Quality != gnss.QualityEstimated
	a.emit(&d.fix)
}

func (a *Assembler) sendIfComplete() {
	if a.Waiting() && a.open.habit.usual()&^a.open.parts == 0 {
		a.Flush()
	}
}

func (a *Assembler) startsEpoch(p *sentence.Position) bool {
	d := &a.open
	if p.TimeOfDay != d.timeOfDay {
		return true
	}
	// A logger that wakes once a day repeats the time of day.
	return !p.Date.IsZero() && !d.date.IsZero() && p.Sender == d.dater && !p.Date.Equal(d.date)
}

// cameLate reports whether p belongs to an epoch that is over. Had its kind been seen there, time has gone back.
func (a *Assembler) cameLate(p *sentence.Position) bool {
	if behind := between(p.TimeOfDay, a.open.timeOfDay); behind <= 0 || behind > 2*slowPeriod {
		return false
	}
	for i := range a.recent {
		if t := &a.recent[i]; t.timeOfDay == p.TimeOfDay && t.kinds != 0 {
			if t.kinds&(1<<p.Kind) != 0 {
				clear(a.recent[:])
				return false
			}
			t.kinds |= 1 << p.Kind
			return true
		}
	}
	return false
}

// turn ends the open epoch and opens the one that p begins.
func (a *Assembler) turn(p *sentence.Position) {
	a.Flush()
	if a.open.located && !a.open.invented {
		a.open.habit.learn(a.open.parts)
	}
	a.recent[a.epochs%uint(len(a.recent))] = a.open.trace
	a.epochs++
	a.open = draft{trace: trace{timeOfDay: p.TimeOfDay}, habit: &a.habits[p.Kind].off}
	if p.TimeOfDay%time.Second == 0 {
		a.open.habit = &a.habits[p.Kind].on
	}
	if a.early.speedMPS.Valid {
		a.open.move(a.early)
		a.early = motion{}
	}
	a.Cadence.step(p.TimeOfDay)
	a.begin(p.TimeOfDay)
}

// move adds a VTG, unless the epoch has had one, or an RMC.
func (d *draft) move(m motion) {
	if d.parts&partMotion == 0 {
		d.parts |= partMotion
		d.fix.SpeedMPS, d.fix.CourseDeg = m.speedMPS, m.courseDeg
	}
}

// merge adds a valid sentence. The first of each kind counts, and GGA or GNS has the last word on the position.
func (d *draft) merge(p *sentence.Position) {
	f := &d.fix
	height := (p.Kind == sentence.GGA || p.Kind == sentence.GNS) && d.parts&partHeight == 0
	reckoned := p.Quality == gnss.QualityEstimated || f.Quality == gnss.QualityEstimated
	if height || !d.located {
		f.Lat, f.Lon, f.Quality = p.Lat, p.Lon, p.Quality
		d.located = true
	}
	if reckoned {
		f.Quality = gnss.QualityEstimated
	}
	if height {
		d.parts |= partHeight
		f.AltM, f.GeoidM, f.HDOP, f.Satellites = p.AltM, p.GeoidM, p.HDOP, p.Satellites
	}
	if p.Kind == sentence.RMC && d.parts&partDate == 0 {
		d.parts |= partDate | partMotion
		d.date, d.dater = p.Date, p.Sender
		// A VTG before it may have been the previous epoch's.
		if p.SpeedMPS.Valid {
			f.SpeedMPS, f.CourseDeg = p.SpeedMPS, p.CourseDeg
		}
	}
}

// between is the shortest way round the clock from one time of day to another.
func between(from, to time.Duration) time.Duration {
	switch d := to - from; {
	case d > sentence.Day/2:
		return d - sentence.Day
	case d <= -sentence.Day/2:
		return d + sentence.Day
	default:
		return d
	}
}
