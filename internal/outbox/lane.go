package outbox

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
	"github.com/gnssd/gnssd/internal/store"
)

var errClosed = errors.New("the sink is closed")

// lane is one sink with all that waits for it. Its worker and the senders of live positions take turns.
type lane struct {
	outbox   *Outbox
	consumer string
	settings config.Sink
	events   *store.Queue // nil unless the consumer takes events
	fixes    *store.Queue // nil unless it spools fixes

	wake   chan struct{} // for the worker
	turn   chan struct{} // holds a token while the sink is in use; waiters are served in order
	closed chan struct{}

	// These belong to whoever has the turn.
	sink    sink.Sink
	scratch scratch

	announcing sync.Mutex // keeps down and up in order
	saidDown   bool

	mu        sync.Mutex // is taken under the store's lock, so the store is never called under it
	condition condition
	statuses  statusQueue
	waiters   int       // for the turn
	calling   bool      // a call is in progress
	since     time.Time // a record has waited on that call since then; zero if none has
	watchdog  *time.Timer
	watching  bool
	counts    figures.Sink
}

func newLane(o *Outbox, consumer string, settings config.Sink, opened sink.Sink) *lane {
	l := &lane{
		outbox: o, consumer: consumer, settings: settings, sink: opened,
		wake: make(chan struct{}, 1), turn: make(chan struct{}, 1), closed: make(chan struct{}),
		condition: condition{connect: true}, // so that a broker sees the gateway come online
		counts:    figures.Sink{Name: settings.Name, Type: string(settings.Type)},
	}
	l.watchdog = time.AfterFunc(unansweredAfter, l.checkCall)
	l.watchdog.Stop()
	return l
}

func (l *lane) claim(holds string, maxBytes int64, queue **store.Queue) claim {
	o := owner{holds: holds, consumer: l.consumer, sink: l.settings.Name, destination: destinationOf(l.settings)}
	return claim{owner: o, maxBytes: maxBytes, wake: l.arrive, queue: queue}
}

// arrive tells the worker that a record waits.
func (l *lane) arrive() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watch()
	if !l.condition.failed || !l.condition.connect { // else the worker is set to wake for the retry
		signal(l.wake)
	}
}

func (l *lane) takeTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	default:
	}
	l.addWaiters(1)
	defer l.addWaiters(-1)
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-l.closed:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lane) endTurn() { <-l.turn }

func (l *lane) addWaiters(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiters += n
	l.watch()
}

// close takes the turn for good.
func (l *lane) close() {
	close(l.closed)
	l.turn <- struct{}{}
	l.watchdog.Stop()
	_ = l.sink.Close() // whatever it had not taken for good is still queued
}

// watch starts the clock on the call in progress, if there is one, because a record waits on it. The timer is
// left to run out rather than set for every call, which could wake a thread each time.
func (l *lane) watch() {
	if !l.calling || !l.since.IsZero() {
		return
	}
	l.since = time.Now()
	if !l.watching {
		l.watching = true
		l.watchdog.Reset(unansweredAfter)
	}
}

func (l *lane) checkCall() {
	l.update(func(c *condition) {
		left := unansweredAfter - time.Since(l.since)
		l.watching = !l.since.IsZero() && left > 0
		if l.watching {
			l.watchdog.Reset(left)
		} else if !l.since.IsZero() {
			c.unanswered = true
		}
	})
}

// beginCall returns the time. A call is idle if it is made for no record.
func (l *lane) beginCall(idle bool) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calling = true
	if idle && l.waiters == 0 && len(l.wake) == 0 {
		return time.Now()
	}
	l.watch()
	return l.since
}

// endCall notes the end of a call, and leaves it to judge to say what came of it unless it was cut short.
func (l *lane) endCall(ctx context.Context, err error, judge func(*condition)) {
	l.update(func(c *condition) {
		l.calling, l.since = false, time.Time{}
		if err == nil || ctx.Err() == nil {
			c.unanswered = false
			judge(c)
		}
	})
}

func (l *lane) ready(ctx context.Context, idle bool) error {
	began := l.beginCall(idle)
	err := l.sink.Ready(ctx)
	l.endCall(ctx, err, func(c *condition) {
		if err == nil {
			c.ready(idle)
		} else {
			l.fail(began, err, true)
		}
	})
	return err
}

func (l *lane) write(ctx context.Context, lines []record.Line) (int, error) {
	began := l.beginCall(false)
	taken, err := l.sink.Write(ctx, lines)
	l.endCall(ctx, err, func(c *condition) {
		l.counts.Delivered += uint64(taken)
		switch {
		case err == nil:
			c.succeed()
		case isRejection(err):
			l.counts.SetAside++
			c.reject(time.Now(), "it refused a record for good: "+err.Error())
			signal(l.wake)
		default:
			l.fail(began, err, false)
		}
	})
	return taken, err
}

func isRejection(err error) bool {
	var rejected *sink.RejectedError
	return errors.As(err, &rejected)
}

// fail is called with mu held.
func (l *lane) fail(began time.Time, err error, inReady bool) {
	busy := &sink.BusyError{}
	errors.As(err, &busy)
	l.counts.Failures++
	l.condition.fail(began, time.Now(), err.Error(), inReady, busy.RetryAfter, rand.Float64())
	signal(l.wake)
}

// update changes the condition, with mu held, and announces it if the sink went down or came back.
func (l *lane) update(change func(*condition)) {
	l.mu.Lock()
	was := l.condition.down() != ""
	change(&l.condition)
	is := l.condition.down() != ""
	l.mu.Unlock()
	if was != is {
		l.announce()
	}
}

func (l *lane) announce() {
	l.announcing.Lock()
	defer l.announcing.Unlock()
	l.mu.Lock()
	why := l.condition.down()
	l.mu.Unlock()
	if l.saidDown == (why != "") {
		return
	}
	l.saidDown = why != ""
	status := record.Status{What: record.WhatSink, Consumer: l.consumer, Sink: l.settings.Name, State: "ok", Time: time.Now()}
	if l.saidDown {
		status.State, status.Detail, status.Trouble = "down", why, true
	}
	l.outbox.options.OnStatus(status)
}

func (l *lane) miss(records int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Missed += uint64(records)
}

func (l *lane) report(now time.Time) figures.Sink {
	l.mu.Lock()
	r := l.counts
	r.Error = l.condition.down()
	l.mu.Unlock()
	r.Down = r.Error != ""
	stats := l.eventStats()
	waited, _ := age(stats.Oldest, now)
	r.Backlog, r.BacklogAgeS, r.Lost = stats.Backlog, waited.Seconds(), stats.Lost
	return r
}

// age is how long ago then was by the wall clock, unless that has plainly been set since: gateways boot in 1970.
func age(then, now time.Time) (elapsed time.Duration, known bool) {
	const tenYears = 10 * 365 * 24 * time.Hour
	if elapsed = now.Sub(then); elapsed < 0 || elapsed > tenYears {
		return 0, false
	}
	return elapsed, true
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
