package reader

import (
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/reader/source"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	// A fix that waits for a message goes out without it once the line has been quiet for quietTime, which is
	// longer than a sentence takes at 4800 baud, or on a busy line after holdTime, which is longer than a cycle.
	quietTime, holdTime = 300 * time.Millisecond, 1200 * time.Millisecond
	// halfOpenAfter is the least silence after which a TCP connection is replaced: over a cycle at 0.2 Hz.
	halfOpenAfter = 6 * time.Second
	// replyTime is how long after a command the port is watched without a nap.
	replyTime = 3 * time.Second
	// readSize holds the largest datagram.
	readSize = 64 << 10
)

// link is one connection to the source, from opening to loss. It acts on what monitor, baudSearch and forecast decide.
type link struct {
	*Reader
	src  source.Source
	port *source.Serial // src, if it is one

	monitor  monitor
	forecast forecast
	heldFix  uint64    // the fix that is waiting for a message, by the count of those before it
	heldAt   time.Time // since when; zero if none is
	diagnosis
}

func newLink(r *Reader, src source.Source, now time.Time) *link {
	t := r.decoder.tally()
	l := &link{Reader: r, src: src, monitor: newMonitor(now, r.options.ExpectWithin, t)}
	l.diagnosis = diagnosis{reviewedAt: now, reviewed: t, causeFrom: t}
	if r.told.state == status.ReceiverSilent {
		l.monitor.state = status.ReceiverSilent // A new connection does not end a silence.
	}
	if port, ok := src.(*source.Serial); ok {
		l.port = port
		l.portBaud.Store(int64(l.baud()))
		l.search.begin(now)
		l.overruns, _ = l.port.Overruns()
		l.countOverruns()
		l.otherReaders = l.port.OtherReaders()
	}
	l.explain()
	return l
}

// searches reports whether the baud is to be found by listening.
func (l *link) searches() bool { return l.port != nil && l.options.Baud == 0 }

// run reads until the source is lost, or returns nil if it should be opened afresh at once.
func (l *link) run() error {
	buffer := make([]byte, readSize)
	now := time.Now()
	for {
		l.report(now)
		wait := l.nextWait(now)
		n, err := l.src.Read(buffer, wait)
		if err != nil {
			return err
		}
		now = time.Now()
		l.decode(now, buffer[:n])
		l.release(now, n)
		l.observe(now, n, wait.Nap)

		if l.searches() && l.search.due(now) {
			if err := l.tryNextBaud(now); err != nil {
				return err
			}
		}
		if at := l.reopenAt(); !at.IsZero() && !now.Before(at) {
			l.report(now)
			return nil
		}
		if now.Sub(l.reviewedAt) >= reviewEvery {
			l.review(now)
			if l.port != nil && l.port.Moved() {
				return fmt.Errorf("%s now names another device", l.options.Device)
			}
		}
	}
}

func (l *link) tryNextBaud(now time.Time) error {
	l.search.moveOn(now)
	if err := l.port.SetBaud(l.baud()); err != nil {
		return fmt.Errorf("cannot use %s: %w", l.options.Device, err)
	}
	l.decoder.Flush()
	l.portBaud.Store(int64(l.baud()))
	return nil
}

// decode gives the decoder a read, and before it the cues that its timing shows.
func (l *link) decode(now time.Time, p []byte) {
	if at := l.decoder.epochs.OverdueAt(); !at.IsZero() && !now.Before(at) {
		l.decoder.Cue(CueOverdue)
	}
	if len(p) == 0 {
		return
	}
	if now.Sub(l.monitor.byteAt) >= quietTime {
		l.decoder.Cue(CuePause)
	}
	l.reads++
	l.decoder.feed(p, now)
}

// release sends a fix that has waited long enough. It takes an empty read to show that the line is quiet: after a
// stall of our own, the missing message may be in the kernel.
func (l *link) release(now time.Time, n int) {
	switch epochs := l.decoder.epochs; {
	case !epochs.Waiting():
		l.heldAt = time.Time{}
	case l.heldAt.IsZero() || l.heldFix != epochs.Counts().Fixes:
		l.heldAt = now
		l.heldFix = epochs.Counts().Fixes
	case now.Sub(l.heldAt) >= holdTime || (n == 0 && now.Sub(l.monitor.byteAt) >= quietTime):
		l.decoder.Cue(CueRelease)
		l.heldAt = time.Time{}
		l.forecast.forget()
	}
}

// observe tells the monitor, the forecast and the baud search what a read of n bytes has brought.
func (l *link) observe(now time.Time, n int, napped bool) {
	m := &l.monitor
	t := l.decoder.tally()
	fresh := t.since(&m.tally)
	stateBefore, silenceBefore := m.state, m.silence
	m.commandAt = l.lastCommand()
	m.period = l.decoder.epochs.Cadence.Longest()
	m.observe(now, &t)
	if fresh[fixes] > 0 {
		l.causeFrom = t
	}
	if m.state != stateBefore || m.silence != silenceBefore {
		l.explain()
	}

	fix := heardFix{time: l.decoder.fixTime, began: now}
	if l.options.TimeArrivals {
		fix.began = l.decoder.fixArrived
	}
	l.forecast.hear(now, n, napped, fresh[fixes], fix)
	if l.searches() && n > 0 {
		l.weighBaud(now, n, fresh)
	}
	if now.Sub(m.commandAt) < replyTime {
		l.forecast.forget()
		l.decoder.epochs.Cadence.Unsettle()
	}
}

// weighBaud tells the search what a read of n bytes says of the baud.
func (l *link) weighBaud(now time.Time, n int, fresh *tally) {
	// Even a sentence with a wrong checksum does not come whole at a wrong baud.
	if fresh[sentences]+fresh[binaryFrames]+fresh[wrongSums] == 0 {
		l.search.hearBytes(now, n, l.monitor.patience())
		if l.decoder.framer.Midway() {
			l.search.hearMidway(now)
		}
		return
	}
	if !l.search.proven && l.options.OnBaud != nil {
		l.options.OnBaud(l.baud())
	}
	l.search.hearFrame()
}

// nextWait returns a wait that ends at the first moment that something falls due.
func (l *link) nextWait(now time.Time) source.Wait {
	if l.port != nil && now.Sub(l.monitor.commandAt) >= replyTime {
		if nap := l.forecast.nap(now, l.baud()); nap > 0 {
			return source.Wait{Timeout: nap, Nap: true}
		}
	}
	until := l.reviewedAt.Add(reviewEvery)
	sooner := func(applies bool, at time.Time) {
		if applies && !at.IsZero() && at.Before(until) {
			until = at
		}
	}
	sooner(!l.heldAt.IsZero(), l.monitor.byteAt.Add(quietTime))
	sooner(l.decoder.epochs.HoldsJump(), l.decoder.epochs.OverdueAt())
	sooner(l.monitor.state != status.ReceiverSilent, l.monitor.silentAt())
	sooner(l.searches(), l.search.giveUp)
	sooner(true, l.reopenAt())
	// A wait that is over before it starts would not even look at a socket.
	return source.Wait{Timeout: max(until.Sub(now), time.Millisecond)}
}

// reopenAt is when a TCP peer is taken to have vanished without closing, or a modem to need starting again. It is zero
// for other sources.
func (l *link) reopenAt() time.Time {
	switch {
	case l.address.Kind == source.TCP || l.address.Kind == source.GPSD:
		return l.monitor.byteAt.Add(max(l.monitor.patience(), halfOpenAfter))
	case len(l.options.Start) > 0:
		return l.monitor.byteAt.Add(max(l.monitor.patience(), startAgainAfter))
	}
	return time.Time{}
}

// report publishes the state. While the baud is being searched for, nothing may be written and no baud is shown.
func (l *link) report(now time.Time) {
	writable := l.src
	l.current.Baud = 0
	l.current.FixRateHz = l.monitor.fixRateHz()
	if l.searches() && !l.search.proven {
		writable = nil
	} else if l.port != nil {
		l.current.Baud = l.baud()
	}
	l.publish(now, &l.monitor.tally, condition{l.monitor.state, l.detail}, writable)
}
