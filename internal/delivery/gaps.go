package delivery

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

const (
	// gapPatience is how long the gap for a rejected event waits for another event to go with.
	gapPatience = time.Minute
	// gapsAtOnce is the most gaps in a batch. No more can then be sealed, however often gnssd restarts in an outage.
	gapsAtOnce = 4
)

// gap stands for events that one sink will not get. It is stored as JSON, in its cursor's note.
type gap struct {
	Cause     record.Cause `json:"cause"`
	Lost      uint64       `json:"lost"`
	UnixMicro int64        `json:"unix_us"`
	Seq       uint64       `json:"seq"` // of the event that it is dated by, which tells it from another of the same moment
}

// owedGap is a gap that waits. It grows with further losses of its cause until it is sealed.
type owedGap struct {
	gap
	number uint64 // within this run
	sealed bool   // the sink may have it, so a second gap must not count the same events
}

// gapsState follows a command that fails on a gap. The command may be broken, or may only not know gaps.
type gapsState int

const (
	gapsFree    gapsState = iota
	gapsHeld              // The command failed on a gap, which waits until it has had another event.
	gapsLastTry           // It took that event, so another failure is the gap's own.
)

// gaps is what a sink has yet to be told.
type gaps struct {
	owed       []owedGap
	note       []byte
	numbered   uint64
	state      gapsState
	waitsUntil time.Time // until then, a gap for refused events goes only with an event
}

// load takes up the gaps of an earlier run, which may have sent the first few.
func (g *gaps) load(note []byte, now time.Time) {
	_ = json.Unmarshal(note, &g.owed) // It is empty, or has passed a checksum.
	for i := range g.owed {
		g.owed[i].number = g.numbered
		g.owed[i].sealed = i < gapsAtOnce
		g.numbered++
	}
	g.note = note
	g.waitsUntil = now.Add(gapPatience)
}

func (g *gaps) changed() {
	if len(g.owed) == 0 {
		*g = gaps{numbered: g.numbered}
		return
	}
	g.note, _ = json.Marshal(g.owed) // Strings and numbers cannot fail.
}

func (g *gaps) add(added gap) {
	i := slices.IndexFunc(g.owed, func(each owedGap) bool { return each.Cause == added.Cause && !each.sealed })
	if i >= 0 {
		added.Lost += g.owed[i].Lost
		g.owed[i].gap = added
	} else {
		g.owed = append(g.owed, owedGap{gap: added, number: g.numbered})
		g.numbered++
	}
	if added.Cause == record.CauseRefused {
		g.waitsUntil = time.Time{}
	}
	g.changed()
}

func (g *gaps) remove(number uint64) {
	g.owed = slices.DeleteFunc(g.owed, func(each owedGap) bool { return each.number == number })
	g.changed()
}

// seal notes the gaps among records that went unanswered.
func (g *gaps) seal(unanswered []item) {
	for i, each := range g.owed {
		if slices.ContainsFunc(unanswered, func(it item) bool { return it.key == key{fromGaps, each.number} }) {
			g.owed[i].sealed = true
		}
	}
}

// untilDue says how long it is until a gap goes even with no event behind it.
func (g *gaps) untilDue(now time.Time) time.Duration {
	switch {
	case len(g.owed) == 0 || g.state == gapsHeld:
		return never
	case len(g.due(now, false)) > 0:
		return 0
	}
	return g.waitsUntil.Sub(now)
}

// due returns the gaps to send now.
func (g *gaps) due(now time.Time, eventFollows bool) []owedGap {
	if g.state == gapsHeld {
		return nil
	}
	if eventFollows || !now.Before(g.waitsUntil) {
		return g.owed
	}
	return slices.DeleteFunc(slices.Clone(g.owed), func(each owedGap) bool { return each.Cause == record.CauseRefused })
}

// hold keeps the gaps back until the sink has had another event.
func (g *gaps) hold() { g.state = gapsHeld }

func (g *gaps) eventWasTaken() {
	if len(g.owed) > 0 {
		g.state = gapsLastTry
		g.waitsUntil = time.Time{}
	}
}

func (g *gaps) eventWasRejected(now time.Time) {
	g.state = gapsFree
	g.waitsUntil = now.Add(gapPatience)
}

// owe notes lost events, if the sink takes gaps. The next advance stores that.
func (s *sender) owe(cause record.Cause, lost uint64, at item) {
	if s.types.Has(record.TypeGap) {
		s.gaps.add(gap{Cause: cause, Lost: lost, UnixMicro: at.stamp.UnixMicro, Seq: at.seq})
	}
}

// gapItem gives the gap an id that follows from all else in it, so that a repeat is the same.
func (s *sender) gapItem(g owedGap) item {
	digest := sha256.Sum256(fmt.Append(nil, s.outbox.store.GatewayID(), s.events.ID(), g.gap, s.consumer.Name, s.consumer.Gateway))
	e := &record.Event{
		Type: record.TypeGap, ID: "outbox-" + hex.EncodeToString(digest[:10]), Time: time.UnixMicro(g.UnixMicro).UTC(),
		Cause: g.Cause, Lost: g.Lost,
	}
	s.consumer.Address(e)
	return item{key: key{fromGaps, g.number}, line: e.Line()}
}
