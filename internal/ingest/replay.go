package ingest

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// ReplayHandler takes what a replay gives. Any function may be nil, and must keep no pointer that it is given.
type ReplayHandler struct {
	Judged func(*gnss.Fix)   // every fix, before the engine takes it
	Fix    func(*record.Fix) // those that the consumer writes
	// Follower reads the believed track, each point before any fix that simplify_m keeps for it.
	Follower track.Follower
	// Event gets every event, addressed to the consumer, and whether that writes it.
	Event func(e *record.Event, wanted bool)
}

// Replay is the pipeline under the block policy: the same engine, selector and index, run on the
// caller's goroutine. Nothing is shed, no clock is read, and the same fixes always give the same records.
type Replay struct {
	consumer   config.Consumer
	handler    ReplayHandler
	wantsFixes bool

	index      *spatial.Index
	selector   selector
	simplifier *simplifier // in its place, with simplify_m
	engine     *geofence.Engine
	ids        geofence.IDs
	stored     map[string][]byte // as of the last Save or restart

	record  record.Fix
	verdict record.Verdict
	events  []record.Event
}

// StartReplay returns a replay that gives what consumer would get.
func StartReplay(index *spatial.Index, g config.Geofence, consumer config.Consumer, h ReplayHandler) *Replay {
	r := &Replay{
		consumer: consumer, handler: h, wantsFixes: h.Fix != nil && consumer.Types.Has(record.TypeFix),
		record: consumer.FixRecord(), stored: map[string][]byte{},
	}
	r.begin(index, g)
	return r
}

// begin starts as a daemon does, but for the ids, which count on.
func (r *Replay) begin(index *spatial.Index, g config.Geofence) {
	r.index = index
	r.selector = newSelector(&r.consumer)
	var followers track.Followers
	if r.handler.Follower != nil {
		followers = append(followers, r.handler.Follower)
	}
	if r.wantsFixes && r.consumer.SimplifyM > 0 {
		r.simplifier = &simplifier{toleranceM: r.consumer.SimplifyM, heartbeat: r.consumer.Heartbeat, kept: r.write}
		followers = append(followers, r.simplifier)
	}
	r.engine = geofence.New(geofence.Options{Settings: g, Index: index, Types: r.consumer.Types, IDs: &r.ids, Follower: followers})
}

// Play judges the next fix, in place, and hands on what it gives rise to.
func (r *Replay) Play(f *gnss.Fix) {
	if r.ids.Run == "" {
		r.ids.Run = recordingID(f)
	}
	r.engine.Judge(f)
	if r.handler.Judged != nil {
		r.handler.Judged(f)
	}
	r.events = r.engine.Step(f, r.index, r.events[:0])
	if r.wantsFixes && r.simplifier == nil && r.selector.picks(f) {
		r.write(f)
	}
	r.handOn()
}

// Void takes an epoch without a fix. Its time may be zero.
func (r *Replay) Void(at time.Time) {
	run := r.ids.Run
	if run == "" { // No fix has named the recording yet.
		r.ids.Run = recordingID(&gnss.Fix{Time: at})
	}
	r.events = r.engine.Void(at, time.Time{}, r.index, r.events[:0])
	r.ids.Run = run
	r.handOn()
}

// Radio takes a change in the receiver's word on its antenna and on jamming.
func (r *Replay) Radio(radio gnss.Radio) { r.engine.Radio(radio) }

// handOn ends an epoch.
func (r *Replay) handOn() {
	if r.engine.TakeHalt() {
		r.Flush()
	}
	if r.handler.Event == nil {
		return
	}
	for i := range r.events {
		e := &r.events[i]
		r.consumer.Address(e)
		r.handler.Event(e, r.consumer.Wants(e))
	}
}

func (r *Replay) write(f *gnss.Fix) {
	r.index.Exact(f.Lon, f.Lat, &r.verdict)
	r.record.Fix = f
	r.record.Verdict = &r.verdict
	r.handler.Fix(&r.record)
}

// OdometerM returns the distance travelled. A Follower that calls it gets that at its point.
func (r *Replay) OdometerM() float64 { return r.engine.OdometerM() }

// SetIndex puts other zones in force from the next fix on.
func (r *Replay) SetIndex(index *spatial.Index) { r.index = index }

// Lose says that the recording lacks some fixes here, which gives a gap.
func (r *Replay) Lose(fixes uint64) { r.engine.Lose(fixes) }

// Flush hands on the fix that simplify_m holds back. Call it at the end.
func (r *Replay) Flush() {
	if r.simplifier != nil {
		r.simplifier.flush()
	}
}

// Restart follows a daemon that was started again, with the state that it restored, if that is known. That state is
// used unless it has other visits open than the replay has told of, as when the recording lost its tail.
func (r *Replay) Restart(index *spatial.Index, g config.Geofence, restored map[string][]byte) {
	r.Flush()
	unplayed := r.ids.Run == ""
	told := r.State().Inside
	r.Save()
	r.begin(index, g)
	sameZone := func(a, b geofence.Visit) bool { return a.Zone == b.Zone }
	if len(restored) > 0 {
		err := r.engine.Restore(restored)
		if err == nil && (unplayed || slices.EqualFunc(told, r.State().Inside, sameZone)) {
			// The daemon kept no state for a rule that it did not run, so there the replay's own goes on.
			maps.Copy(r.stored, restored)
		}
	}
	r.begin(index, g)
	_ = r.engine.Restore(r.stored) // each part has been restored before, or was saved just now
}

// recordingID is the same on every replay of one recording, and differs between recordings.
func recordingID(first *gnss.Fix) string {
	h := fnv.New64a()
	fmt.Fprint(h, first.Time.UnixMilli(), first.Lat, first.Lon)
	return fmt.Sprintf("%016x", h.Sum64())
}
