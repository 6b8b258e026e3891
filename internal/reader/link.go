package reader

import (
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/reader/source"
)

const (
	// A fix that waits for a sentence goes out without it once the line has been quiet for quietTime, which is
	// longer than a sentence takes at 4800 baud, or on a busy line after holdTime, which is longer than a cycle.
	quietTime, holdTime = 300 * time.Millisecond, 1200 * time.Millisecond
	// reviewEvery is how often the port is looked over, and so the longest that the loop waits.
	reviewEvery = 5 * time.Second
	// halfOpenAfter is the least silence after which a TCP connection is replaced: over a cycle at 0.2 Hz.
	halfOpenAfter = 6 * time.Second
	// replyTime is how long after a command the port is watched without a nap.
	replyTime = 3 * time.Second
	// readSize holds the largest datagram.
	readSize = 64 << 10
)

// link is one connection to the source, from opening to loss. It acts on what monitor, baudSearch and pace decide.
type link struct {
	*Reader
	src  source.Source
	port *source.Serial // src, if it is one

	monitor monitor
	pace    pace
	heldFix uint64    // the fix that is waiting for a sentence, by the count of those before it
	heldAt  time.Time // since when; zero if none is

	reviewedAt time.Time
	reviewed   tally
	lossy      bool   // in the span before the last review
	trouble    string // what is wrong with a line that works
	crowded    bool
	rivals     string
	overruns   uint32 // the kernel's count at the last review
}

func newLink(r *Reader, src source.Source, now time.Time) *link {
	t := r.decoder.tally()
	l := &link{Reader: r, src: src, monitor: newMonitor(now, r.options.ExpectWithin, t), reviewedAt: now, reviewed: t}
	if r.told.state == figures.ReceiverSilent {
		l.monitor.state = figures.ReceiverSilent // a new connection does not end a silence
	}
	if l.port, _ = src.(*source.Serial); l.port != nil {
		l.search.begin(now)
		l.overruns, _ = l.port.Overruns()
		l.rivals = l.port.Rivals()
		l.inspect()
	}
	return l
}

func (l *link) run() error {
	buffer := make([]byte, readSize)
	for now := time.Now(); ; {
		l.report(now)
		wait := l.nextWait(now)
		n, err := l.src.Read(buffer, wait)
		if err != nil {
			return err
		}
		if n > 0 && time.Since(l.monitor.byteAt) >= quietTime {
			l.decoder.epochs.Pause()
		}
		l.decoder.feed(buffer[:n])
		if onBytes := l.decoder.handler.Bytes; onBytes != nil && n > 0 {
			onBytes(buffer[:n])
		}
		now = time.Now()
		l.release(now, n)
		l.observe(now, n, wait.Nap)

		if l.searches() && l.search.moveOn(now) {
			if err := l.port.SetBaud(l.baud()); err != nil {
				return fmt.Errorf("cannot use %s: %w", l.options.Device, err)
			}
			l.decoder.Flush()
		}
		if at := l.halfOpenAt(); !at.IsZero() && !now.Before(at) {
			l.report(now)
			return nil
		}
		if now.Sub(l.reviewedAt) >= reviewEvery && l.review(now) {
			return fmt.Errorf("%s now names another device", l.options.Device)
		}
	}
}

// release sends a fix that has waited long enough. It takes an empty read to show that the line is quiet: after a
// stall of our own, the missing sentence may be in the kernel.
func (l *link) release(now time.Time, n int) {
	epochs := l.decoder.epochs
	switch {
	case !epochs.Waiting():
		l.heldAt = time.Time{}
	case l.heldAt.IsZero() || l.heldFix != epochs.Fixes:
		l.heldAt, l.heldFix = now, epochs.Fixes
	case now.Sub(l.heldAt) >= holdTime || (n == 0 && now.Sub(l.monitor.byteAt) >= quietTime):
		epochs.Flush()
		l.heldAt = time.Time{}
		l.pace.forget()
	}
}

func (l *link) observe(now time.Time, n int, napped bool) {
	was, t := l.monitor.tally, l.decoder.tally()
	l.monitor.commandAt = l.lastCommand()
	l.monitor.observe(now, t)
	l.pace.hear(now, n, napped, t.fixes-was.fixes, l.decoder.fixTime)
	l.search.hear(now, n, t.sentences > was.sentences || t.binaryFrames > was.binaryFrames, l.monitor.patience())
	if now.Sub(l.monitor.commandAt) < replyTime {
		l.pace.forget()
		l.decoder.epochs.Cadence.Unsettle()
	}
}

// nextWait ends at the first moment that something falls due.
func (l *link) nextWait(now time.Time) source.Wait {
	if l.port != nil && now.Sub(l.monitor.commandAt) >= replyTime {
		if nap := l.pace.nap(now, l.baud()); nap > 0 {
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
	sooner(l.monitor.state != figures.ReceiverSilent, l.monitor.silentAt())
	sooner(l.searches(), l.search.giveUp)
	sooner(true, l.halfOpenAt())
	// A wait that is over before it starts would not even look at a socket.
	return source.Wait{Timeout: max(until.Sub(now), time.Millisecond)}
}

// halfOpenAt is when a TCP peer is taken to have vanished without closing, or zero for other sources.
func (l *link) halfOpenAt() time.Time {
	if l.address.Kind != source.TCP && l.address.Kind != source.GPSD {
		return time.Time{}
	}
	return l.monitor.byteAt.Add(max(l.monitor.patience(), halfOpenAfter))
}

// review does what is too costly for every read, and reports whether the port's name has moved to another device.
func (l *link) review(now time.Time) (moved bool) {
	from, to, span := l.reviewed, l.monitor.tally, now.Sub(l.reviewedAt)
	l.reviewed, l.reviewedAt = to, now
	if l.port == nil {
		return false
	}
	l.crowded = crowded(from, to, span, l.baud(), l.crowded)
	// A second reader shows as sentences cut short, or as none at all. Searching /proc is slow, so it is done when
	// that begins, and then only for as long as it finds someone.
	lossy := to.losses > from.losses || to.sentences == from.sentences
	if l.rivals != "" || (lossy && !l.lossy) {
		l.rivals = l.port.Rivals()
	}
	l.lossy = lossy
	l.inspect()
	return l.port.Moved()
}

// inspect brings the port's overruns and trouble up to date.
func (l *link) inspect() {
	if count, ok := l.port.Overruns(); ok {
		total := uint64(count - l.overruns)
		if l.current.Overruns != nil {
			total += *l.current.Overruns
		}
		l.overruns, l.current.Overruns = count, &total // reports share the old value
	}
	switch {
	case l.rivals != "":
		l.trouble = fmt.Sprintf("%s is also open in %s, which takes bytes from gnssd: stop it", l.options.Device, l.rivals)
	case l.crowded:
		l.trouble = crowdedDetail(l.baud())
	default:
		l.trouble = ""
	}
}

func (l *link) report(now time.Time) {
	writable := l.src
	l.current.Baud, l.current.FixRateHz = 0, l.monitor.fixRateHz()
	if l.searches() && !l.search.proven {
		writable = nil
	} else if l.port != nil {
		l.current.Baud = l.baud()
	}
	l.publish(now, condition{l.monitor.state, l.detail()}, writable)
}

func (l *link) detail() string {
	switch state := l.monitor.state; {
	case state == figures.ReceiverSilent && l.rivals == "":
		return l.whySilent()
	case state == figures.ReceiverNoFix && l.trouble == "":
		return "the receiver has no position: give its antenna a clear view of the sky, and check that it sends RMC or GGA"
	}
	return l.trouble
}

func (l *link) whySilent() string {
	switch silence := l.monitor.silence; {
	case silence == onlyBinary:
		return fmt.Sprintf("the receiver sends only binary %s: turn on its NMEA output, or read it through gpsd with gpsd://", l.monitor.binary)
	case l.address.Kind == source.GPSD:
		return "gpsd sends no sentences: check that it has a receiver, with gpspipe -r"
	case silence == onlyNoise && l.searches():
		return "bytes arrive but make no sentence: trying each baud from 4800 to 921600"
	case silence == onlyNoise && l.port != nil:
		return fmt.Sprintf("bytes arrive but make no sentence at %d baud: correct receiver.baud, or set it to auto", l.baud())
	case silence == onlyNoise:
		return "bytes arrive but make no sentence: check that the sender sends NMEA, and its own baud"
	case l.port != nil:
		return "nothing arrives: check the receiver's power, and that its TX is wired to this port's RX"
	}
	return "nothing arrives: check that the sender is running, and that no firewall is in the way"
}
