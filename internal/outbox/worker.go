package outbox

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/store"
)

// urgentRun is how many batches of events and statuses may go ahead of fixes that wait.
const urgentRun = 4

// scratch is what the holder of a lane's turn reuses from batch to batch.
type scratch struct {
	entries []store.Entry
	lines   []record.Line
	text    []byte
	fix     gnss.Fix
	urgent  int // batches since spooled fixes had a turn
}

// work delivers what is queued, and keeps the sink connected, until ctx ends. It then delivers what the last
// commit left, until drain ends or the sink fails.
func (l *lane) work(ctx, drain context.Context, committed <-chan struct{}) {
	var lost <-chan struct{}
	if s, ok := l.sink.(interface{ Lost() <-chan struct{} }); ok {
		lost = s.Lost()
	}
	timer := time.NewTimer(math.MaxInt64)
	defer timer.Stop()
	for ctx.Err() == nil {
		chore, wait := l.nextChore()
		if chore != rest && wait <= 0 {
			l.do(ctx, drain, chore)
			continue
		}
		if timer.Stop(); chore != rest {
			timer.Reset(wait)
		}
		select {
		case <-l.wake:
		case <-timer.C:
		case <-lost:
			l.update(func(c *condition) { c.lose(time.Now()) })
		case <-ctx.Done():
		}
	}
	<-committed
	for drain.Err() == nil {
		if chore, wait := l.nextChore(); chore != deliver || wait > 0 {
			return
		}
		l.do(ctx, drain, deliver)
	}
}

func (l *lane) nextChore() (chore, time.Duration) {
	pending := l.urgent() || l.fixes != nil && l.fixes.Pending()
	l.mu.Lock()
	defer l.mu.Unlock()
	chore, due := l.condition.next(pending)
	return chore, time.Until(due)
}

// do does the chore, unless it has ceased to be due by the time that the worker has the turn.
func (l *lane) do(ctx, drain context.Context, chore chore) {
	if l.takeTurn(drain) != nil {
		return
	}
	defer l.endTurn()
	select {
	case <-l.wake: // it says no more than what follows finds out
	default:
	}
	if still, wait := l.nextChore(); still != chore || wait > 0 {
		return
	}
	// The lane's condition has any error.
	switch chore {
	case connect:
		_ = l.ready(ctx, true)
	case forgive:
		l.update((*condition).forgive)
	case deliver:
		fixesWait := l.fixes != nil && l.fixes.Pending()
		if l.urgent() && (!fixesWait || l.scratch.urgent < urgentRun) {
			l.scratch.urgent++
			_ = l.deliverUrgent(drain)
		} else if fixesWait {
			l.scratch.urgent = 0
			_ = l.deliverQueued(drain, l.fixes, math.MaxInt, l.renderFixes)
		}
	}
}

// urgent reports whether events or statuses can be delivered.
func (l *lane) urgent() bool {
	return l.events != nil && l.events.Pending() || l.eventsBeforeStatus() == 0
}

// deliverUrgent delivers one batch of events or of statuses, whichever came first.
func (l *lane) deliverUrgent(ctx context.Context) error {
	if limit := l.eventsBeforeStatus(); limit > 0 && l.events != nil {
		return l.deliverQueued(ctx, l.events, limit, l.renderEvents)
	}
	return l.deliverStatuses(ctx)
}

// deliverQueued makes one attempt with up to limit entries from the head of q. It returns an error if the sink
// failed, but not if it only refused a record.
func (l *lane) deliverQueued(ctx context.Context, q *store.Queue, limit int, render func([]store.Entry) []record.Line) error {
	began := time.Now()
	entries, loss, err := q.Peek(l.scratch.entries[:0], min(limit, l.sink.Batch()))
	defer clear(entries) // they would pin what was read from disk
	l.scratch.entries = entries
	switch {
	case err != nil:
		l.update(func(*condition) { l.fail(began, err, false) })
		return err
	case loss != nil && q == l.fixes: // the hole in seq shows it, and a status has announced it
		q.Done(loss.To)
		return nil
	case loss == nil && len(entries) == 0:
		return nil
	}
	if err := l.ready(ctx, false); err != nil {
		return err
	}

	var lines []record.Line
	var first uint64
	if loss != nil {
		lines, first = []record.Line{l.gap(loss)}, loss.To-1
	} else {
		lines, first = render(entries), entries[0].Seq
	}
	taken, err := l.write(ctx, lines)
	if taken > 0 {
		q.Done(first + uint64(taken))
	}
	if isRejection(err) {
		l.setAside(lines[taken], err)
		q.Reject(first + uint64(taken) + 1)
		return nil
	}
	return err
}

// encodeLine is how an event is queued: its type, after the type's length, and then its bytes.
func encodeLine(line record.Line) []byte {
	data := make([]byte, 0, 1+len(line.Type)+len(line.JSON))
	return append(append(append(data, byte(len(line.Type))), line.Type...), line.JSON...)
}

func (l *lane) renderEvents(entries []store.Entry) []record.Line {
	lines := l.scratch.lines[:0]
	for _, e := range entries {
		end := 1 + int(e.Data[0])
		lines = append(lines, record.Line{Type: record.Type(e.Data[1:end]), JSON: e.Data[end:]})
	}
	l.scratch.lines = lines
	return lines
}

func (l *lane) renderFixes(entries []store.Entry) []record.Line {
	s, now := &l.scratch, time.Now()
	s.lines, s.text = s.lines[:0], s.text[:0]
	for _, e := range entries {
		s.fix = decodeFix(e.Data)
		if waited, known := age(time.UnixMicro(e.UnixMicro), now); known {
			s.fix.Read = now.Add(-waited)
		}
		start := len(s.text)
		s.text = l.outbox.options.RenderFix(s.text, l.consumer, &s.fix)
		s.lines = append(s.lines, record.Line{Type: record.TypeFix, JSON: s.text[start:]})
	}
	return s.lines
}

// gap is the event that stands for lost ones. Its id follows from all else in it, so a redelivery is the same.
func (l *lane) gap(loss *store.Loss) record.Line {
	digest := sha256.Sum256(fmt.Append(nil, l.events.ID(), *loss, l.consumer))
	gap := record.Event{
		Type: record.TypeGap, ID: "outbox-" + hex.EncodeToString(digest[:10]), Consumer: l.consumer,
		Time: time.UnixMicro(loss.UnixMicro), Cause: record.CauseOutbox, Lost: loss.To - loss.From,
	}
	return gap.Line()
}

// setAside keeps a record that the sink will never take, for an operator to read.
func (l *lane) setAside(line record.Line, reason error) {
	quote := func(s string) []byte {
		quoted, _ := json.Marshal(s) // a string always encodes
		return quoted
	}
	l.outbox.store.SetAside(fmt.Appendf(nil, `{"time":"%s","consumer":%s,"sink":%s,"reason":%s,"record":%s}`+"\n",
		record.AppendTime(nil, time.Now()), quote(l.consumer), quote(l.settings.Name), quote(reason.Error()),
		line.JSON[:len(line.JSON)-1]))
}
