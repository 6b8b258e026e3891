package ingest

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// ReplayHandler takes what a replay gives. Any function may be nil, and must keep no pointer that it is given.
type ReplayHandler struct {
	Judged func(f *gnss.Fix, odometerM float64) // every fix, and the odometer before it
	Fix    func(*record.Fix)                    // those that the consumer writes
	// Event gets every event, addressed to the consumer, and whether that writes it.
	Event func(e *record.Event, wanted bool)

	NoOdometer bool // neither Judged nor State needs it
}

// Replay is the pipeline under the block policy: the same judge, selector, index, tracker and rules, run on the
// caller's goroutine. Nothing is shed, no clock is read, and the same fixes always give the same records.
type Replay struct {
	consumer   config.Consumer
	handler    ReplayHandler
	wantsFixes bool

	index     *spatial.Index
	judge     track.Judge
	selector  selector
	crossings *crossings
	stored    map[string][]byte // as of the last restart

	record  record.Fix
	verdict record.Verdict
	tracked []tracked
	events  []record.Event // the storage of tracked's events
	zones   []string       // and of its zones
}

// tracked is what the tracker made of a fix that has yet to be handed on.
type tracked struct {
	odometerM float64 // before it
	events    []record.Event
	zones     []string
}

// maxTracked bounds the events and zones that wait to be handed on, where thousands of zones overlap.
const maxTracked = 1024

// StartReplay returns a replay that gives what consumer would get.
func StartReplay(index *spatial.Index, g config.Geofence, consumer config.Consumer, h ReplayHandler) *Replay {
	r := &Replay{
		consumer: consumer, handler: h, wantsFixes: h.Fix != nil && consumer.Types.Has(record.TypeFix),
		record: consumer.FixRecord(), crossings: &crossings{}, stored: map[string][]byte{},
	}
	r.begin(index, g)
	return r
}

// begin starts as a daemon does, but for the ids, which count on.
func (r *Replay) begin(index *spatial.Index, g config.Geofence) {
	before := r.crossings
	r.index, r.judge, r.selector = index, track.NewJudge(g.MaxGap), newSelector(&r.consumer)
	r.crossings = newCrossings(index, g, before.runID, r.consumer.Types.List()...)
	r.crossings.issued = before.issued
	r.crossings.skipRules = r.handler.NoOdometer && r.consumer.Types.Events()&^record.CrossingTypes == 0
}

// Play judges the next fixes, in place, and hands on what each gives rise to. It takes many through one stage before
// the next, as each stage fits a processor's instruction cache, but not all do at once.
func (r *Replay) Play(fixes []gnss.Fix) {
	for i := range fixes {
		r.judge.Assess(&fixes[i])
	}
	for len(fixes) > 0 {
		r.track(fixes)
		for i := range r.tracked {
			r.handOn(&fixes[i], &r.tracked[i])
		}
		fixes = fixes[len(r.tracked):]
	}
}

// track takes fixes through the tracker, until there are no more or they have given maxTracked.
func (r *Replay) track(fixes []gnss.Fix) {
	c := r.crossings
	if c.runID == "" {
		c.runID = recordingID(&fixes[0])
	}
	r.tracked, r.events, r.zones = r.tracked[:0], r.events[:0], r.zones[:0]
	for i := 0; i < len(fixes) && len(r.events)+len(r.zones) < maxTracked; i++ {
		f, odometerM, events, zones := &fixes[i], c.rules.OdometerM(), len(r.events), len(r.zones)
		r.events = c.step(f.Point(), r.index, r.events)
		if r.wantsFixes {
			r.zones = append(r.zones, c.tracker.Holders(r.index, f.Lon, f.Lat)...)
		}
		r.tracked = append(r.tracked, tracked{odometerM, r.events[events:], r.zones[zones:]})
	}
}

func (r *Replay) handOn(f *gnss.Fix, t *tracked) {
	if r.handler.Judged != nil {
		r.handler.Judged(f, t.odometerM)
	}
	if r.wantsFixes {
		for _, picked := range r.selector.offer(f) {
			if picked == f {
				r.write(f, t.zones)
			} else {
				r.writeHeld(picked)
			}
		}
	}
	for i := 0; i < len(t.events) && r.handler.Event != nil; i++ {
		e := &t.events[i]
		r.consumer.Address(e)
		r.handler.Event(e, r.consumer.Wants(e))
	}
}

// writeHeld writes a fix that simplify_m held back.
func (r *Replay) writeHeld(f *gnss.Fix) {
	r.write(f, r.crossings.tracker.Holders(r.index, f.Lon, f.Lat))
}

func (r *Replay) write(f *gnss.Fix, zones []string) {
	r.record.Fix, r.record.Verdict, r.verdict.Zones = f, &r.verdict, zones
	r.handler.Fix(&r.record)
}

// SetIndex puts other zones in force from the next fix on.
func (r *Replay) SetIndex(index *spatial.Index) { r.index = index }

// Lose says that the recording lacks some fixes here, which gives a gap.
func (r *Replay) Lose(fixes uint64) { r.crossings.lose(fixes) }

// Flush hands on the fix that simplify_m holds back. Call it at the end.
func (r *Replay) Flush() {
	for _, f := range r.selector.flush() {
		r.writeHeld(f)
	}
}

// Restart follows a daemon that was started again, with the state that it restored, if that is known. That state is
// used unless it has other visits open than the replay has told of, as when the recording lost its tail.
func (r *Replay) Restart(index *spatial.Index, g config.Geofence, restored map[string][]byte) {
	r.Flush()
	unplayed, told := r.crossings.runID == "", r.State().Inside
	for key, value := range r.crossings.changes() {
		if r.stored[key] = value; value == nil {
			delete(r.stored, key)
		}
	}
	r.begin(index, g)
	sameZone := func(a, b Visit) bool { return a.Zone == b.Zone }
	if len(restored) > 0 && r.crossings.restore(restored) == nil && (unplayed || slices.EqualFunc(told, r.State().Inside, sameZone)) {
		r.stored = maps.Clone(restored)
		return
	}
	r.begin(index, g)
	_ = r.crossings.restore(r.stored) // it has been restored before, or was saved just now
}

// recordingID is the same on every replay of one recording, and differs between recordings.
func recordingID(first *gnss.Fix) string {
	h := fnv.New64a()
	fmt.Fprint(h, first.Time.UnixMilli(), first.Lat, first.Lon)
	return fmt.Sprintf("%016x", h.Sum64())
}
