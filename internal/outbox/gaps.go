package outbox

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// gap stands for events that one sink will not get. It is stored as JSON, in its cursor's note.
type gap struct {
	Cause     record.Cause `json:"cause"`
	Lost      uint64       `json:"lost"`
	UnixMicro int64        `json:"unix_us"`
	Seq       uint64       `json:"seq"` // of the event that it is dated by, which tells it from another of the same step
}

func gapAt(at item, cause record.Cause, lost uint64) gap {
	return gap{Cause: cause, Lost: lost, UnixMicro: at.stamp.UnixMicro, Seq: at.seq}
}

// gaps is what a sink has yet to be told, with at most one gap for each cause.
type gaps struct {
	owed []gap
	note []byte

	// A command that fails on a gap may be broken, so the gap is held until it has had another event.
	held    bool
	lastTry bool // it took that event, so another failure is the gap's own
}

func (g *gaps) load(note []byte) {
	_ = json.Unmarshal(note, &g.owed) // it is empty, or has passed a checksum
	g.note = note
}

func (g *gaps) changed() {
	if len(g.owed) == 0 {
		*g = gaps{}
		return
	}
	g.note, _ = json.Marshal(g.owed) // strings and numbers cannot fail
}

func (g *gaps) add(added gap) {
	for _, before := range g.owed {
		if before.Cause == added.Cause {
			added.Lost += before.Lost
		}
	}
	g.remove(added.Cause)
	g.owed = append(g.owed, added)
	g.changed()
}

func (g *gaps) remove(cause record.Cause) {
	g.owed = slices.DeleteFunc(g.owed, func(each gap) bool { return each.Cause == cause })
	g.changed()
}

// due returns the gaps to send now. One for refused events waits for an event, so that a command that has just failed
// is not run again with nothing new.
func (g *gaps) due(eventFollows bool) []gap {
	if g.held {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.owed), func(each gap) bool {
		return each.Cause == record.CauseRefused && !eventFollows && !g.lastTry
	})
}

// afterEvent notes that an event has been taken or set aside.
func (g *gaps) afterEvent(taken bool) { g.held, g.lastTry = false, taken && len(g.owed) > 0 }

// owe notes lost events, if the sink takes gaps. The next advance stores that.
func (s *sender) owe(cause record.Cause, lost uint64, at item) {
	if s.types.Has(record.TypeGap) {
		s.gaps.add(gapAt(at, cause, lost))
	}
}

// gapItem gives the gap an id that follows from all else in it, so that a repeat is the same.
func (s *sender) gapItem(g gap) item {
	digest := sha256.Sum256(fmt.Append(nil, s.outbox.store.GatewayID(), s.events.ID(), g, s.consumer.Name, s.consumer.Gateway))
	e := &record.Event{
		Type: record.TypeGap, ID: "outbox-" + hex.EncodeToString(digest[:10]), Time: time.UnixMicro(g.UnixMicro).UTC(),
		Cause: g.Cause, Lost: g.Lost,
	}
	s.consumer.Address(e)
	return item{line: e.Line(), from: fromGaps}
}
