package replay

import (
	"io"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/replay/visits"
	"github.com/gnssd/gnssd/internal/spatial"
)

// followedTypes are the events that may end something long after it began. They are followed whatever the daemon emits.
// A replay finds the state of the other rules by itself, in the segment that it plays as a lead-in.
var followedTypes = visits.TripTypes | record.TypesOf(record.TypeSignal)

// Follower makes the bookmarks of a recording, in the daemon. It is an ordinary playback, so a bookmark holds just what
// a replay of the whole would have come to.
type Follower struct {
	playback *Playback
	dir      string
	begun    bool
	reach    input.Period   // of the segment so far
	open     []record.Event // as in a bookmark
}

// NewFollower returns a Follower of the recording in dir.
func NewFollower(dir string) *Follower {
	noZones, _ := spatial.NewIndex(nil) // Only a zone can be at fault.
	p := &Playback{options: Options{Stderr: io.Discard}, bar: newProgress(io.Discard, false), index: noZones}
	p.setups.note = p.note
	f := &Follower{playback: p, dir: dir}
	p.start(config.Consumer{Types: followedTypes}, output{
		ReplayHandler: ingest.ReplayHandler{Event: f.takeEvent},
		fixTime:       f.extend,
	})
	return f
}

// Follow plays the next batch.
func (f *Follower) Follow(b *recorder.Batch, zones *spatial.Index) {
	if b.Bookmark != nil {
		f.reach = input.Period{}
	}
	if !f.begun && b.Bookmark != nil {
		f.open = openEvents(b.Bookmark)
		f.playback.resuming = afterSkip
	}
	f.begun = true
	f.playback.player.PlayBatch(b, f.dir, zones)
}

// Bookmark returns where things stand, or nil if nothing has been played.
func (f *Follower) Bookmark() *recorder.Bookmark {
	if !f.begun {
		return nil
	}
	b := &recorder.Bookmark{From: f.reach.From, To: f.reach.To, State: f.playback.pipeline.Save()}
	for _, e := range f.open {
		e.ID = ""
		b.Open = append(b.Open, e.Append(nil))
	}
	return b
}

func (f *Follower) extend(t time.Time) {
	if t.IsZero() {
		return
	}
	if f.reach.From.IsZero() || t.Before(f.reach.From) {
		f.reach.From = t
	}
	if t.After(f.reach.To) {
		f.reach.To = t
	}
}

func (f *Follower) takeEvent(e *record.Event, _ bool) {
	f.extend(e.Time)
	f.extend(e.Since)
	switch e.Type {
	case record.TypeEnter, record.TypeExit:
		f.end(func(open record.Event) bool { return open.Type == record.TypeEnter && open.Zone == e.Zone })
	case record.TypeStop, record.TypeMove:
		f.end(func(open record.Event) bool { return open.Type == record.TypeStop || open.Type == record.TypeMove })
	}
	switch e.Type {
	case record.TypeEnter, record.TypeStop, record.TypeMove, record.TypeGap:
		kept := *e
		kept.Inside = nil
		f.open = append(f.open, kept)
	}
	// Only the first gap after each beginning says anything of it.
	f.open = slices.CompactFunc(f.open, func(a, b record.Event) bool { return a.Type == record.TypeGap && b.Type == record.TypeGap })
	if len(f.open) > 0 && f.open[0].Type == record.TypeGap {
		f.open = slices.Delete(f.open, 0, 1)
	}
}

// end forgets the event that began what has just ended, and has the segment reach back to it.
func (f *Follower) end(began func(record.Event) bool) {
	if i := slices.IndexFunc(f.open, began); i >= 0 {
		f.extend(f.open[i].Time)
		f.open = slices.Delete(f.open, i, i+1)
	}
}

// openEvents reads the open events of a bookmark. It passes over any of a type that this version does not know.
func openEvents(b *recorder.Bookmark) (events []record.Event) {
	var parser record.Parser
	for _, text := range b.Open {
		if line, err := parser.Parse(text); err == nil && line.Event != nil {
			events = append(events, *line.Event)
		}
	}
	return events
}
