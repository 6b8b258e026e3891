// Package geofence turns fixes into events, for the daemon and for a replay alike.
//
//	Judge(fix) ... Step(fix): believed track -> tracker -> rules -> events with ids
//
// The same fixes and zones always give the same events. The package starts no goroutine, reads no clock and opens no
// file.
package geofence

import (
	"strconv"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/geofence/tracker"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Options says what an engine looks for.
type Options struct {
	Settings config.Geofence
	Index    *spatial.Index
	Types    record.Types // only the rules that give one of these are run
	IDs      *IDs
	Follower track.Follower // also reads the believed track, within Step; may be nil
}

// IDs numbers the events of one run.
type IDs struct {
	Run    string // begins each id, and differs from that of any other run
	issued uint64
}

func (ids *IDs) assign(events []record.Event) {
	for i := range events {
		ids.issued++
		events[i].ID = ids.Run + "-" + strconv.FormatUint(ids.issued, 10)
	}
}

// Engine holds the stages between a fix and its events. One goroutine may call Judge while another, some fixes behind,
// calls the other methods.
type Engine struct {
	judge track.Judge // only Judge touches it

	options Options
	track   track.Track
	tracker *tracker.Tracker
	rules   *rules.Rules
	signal  signal

	lastMilli int64 // the time of the latest believed point
	stored    stored
	events    []record.Event // of the Step under way
}

// New returns an engine that has seen no fix.
func New(o Options) *Engine {
	e := &Engine{options: o, judge: track.NewJudge(o.Settings.MaxGap)}
	e.reset()
	return e
}

func (e *Engine) reset() {
	o := &e.options
	e.signal = newSignal(o)
	e.tracker = tracker.New(o.Index, tracker.Settings{MarginM: o.Settings.MarginM, Dwell: o.Settings.Dwell, MaxGap: o.Settings.MaxGap})
	e.rules = rules.New(rules.Settings{
		Types: o.Types, SpeedLimitMPS: o.Settings.SpeedLimitMPS, StopAfter: o.Settings.StopAfter, MarginM: o.Settings.MarginM,
	})
}

// Judge fills in the Judgement of the next fix, and widens its accuracy. It takes constant time and never allocates.
func (e *Engine) Judge(f *gnss.Fix) { e.judge.Assess(f) }

// Step takes the next judged fix, with the zones that were in force when it was read, and appends its events.
func (e *Engine) Step(f *gnss.Fix, index *spatial.Index, dst []record.Event) []record.Event {
	if index != e.options.Index {
		e.options.Index = index
		e.tracker.SetIndex(index)
	}
	e.events = dst
	e.track.Add(f, (*follower)(e))
	e.signal.Fix(f)
	e.noteHalt(f)
	e.events = e.timePassed(index, e.events)
	noteRead(e.events[len(dst):], f.Read)
	e.options.IDs.assign(e.events[len(dst):])
	return e.events
}

// noteRead says when the fix behind some events was read, unless they came of an earlier one that was held.
func noteRead(events []record.Event, read time.Time) {
	for i := range events {
		if events[i].Read.IsZero() {
			events[i].Read = read
		}
	}
}

// follower is the engine as it reads the believed track.
type follower Engine

func (e *follower) Point(p *track.Point) {
	before := len(e.events)
	e.events = e.tracker.Step(p, e.events)
	e.events = append(e.events[:before], e.rules.Step(p, e.options.Index, e.events[before:])...)
	noteRead(e.events[before:], p.Fix.Read)
	e.lastMilli = p.UnixMilli
	if e.options.Follower != nil {
		e.options.Follower.Point(p)
	}
}

func (e *follower) Wait(p *track.Point) {
	if p.Fix.Belief == gnss.Believed {
		e.events = e.tracker.Wait(p, e.events)
		e.rules.Wait(p)
	}
	if e.options.Follower != nil {
		e.options.Follower.Wait(p)
	}
}

func (e *follower) Stray(p *track.Point) {
	if e.options.Follower != nil {
		e.options.Follower.Stray(p)
	}
}

// Held returns how many fixes wait to be believed or let go, and how many have been left out to keep that bounded.
func (e *Engine) Held() (held int, thinned uint64) { return e.track.Held() }

// Lose says that some fixes before the next will never come.
func (e *Engine) Lose(fixes uint64) {
	e.track.Break()
	e.tracker.Break(fixes)
}

// Standing returns an enter for each open visit, for a sink that has not seen it begin.
func (e *Engine) Standing() []record.Event {
	events := e.tracker.Standing(nil)
	e.options.IDs.assign(events)
	return events
}
