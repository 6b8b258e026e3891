package reader

import (
	"cmp"
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/reader/source"
	"github.com/gnssd/gnssd/internal/status"
)

// reviewEvery is how often the line is looked over, and so the longest that the loop waits.
const reviewEvery = 5 * time.Second

// otherReaderHint is added where a second reader may be the cause. Only root sees other users' programs in /proc.
const otherReaderHint = "; `sudo gnssd devices` shows whether another program reads the port"

// diagnosis is what a link knows of its line's troubles. It changes only with the state or at a review, so that the
// log is not flooded.
type diagnosis struct {
	detail string

	reviewedAt time.Time
	reviewed   tally // at the last review
	causeFrom  tally // at the latest fix, or the review before last
	reads      int   // since the last review

	// The last review found these.
	lossy        bool   // Messages were damaged or missing.
	damage       string // what whyDamaged said
	crowded      bool   // The baud was too low.
	otherReaders string // the other programs that have the port open
	overruns     uint32 // the kernel's count
}

// review does what is too costly for every read.
func (l *link) review(now time.Time) {
	span := l.monitor.tally.since(&l.reviewed)
	l.damage = whyDamaged(span)
	if l.port != nil {
		l.reviewPort(span, now.Sub(l.reviewedAt))
	}
	if l.causeFrom[bytesRead] < l.reviewed[bytesRead] {
		l.causeFrom = l.reviewed
	}
	l.reviewed = l.monitor.tally
	l.reviewedAt = now
	l.reads = 0
	l.explain()
}

func (l *link) reviewPort(span *tally, length time.Duration) {
	// Where the baud is real, a full line brings its bytes a few at a time.
	trickles := l.port.HasBaud() && uint64(l.reads) > napReads*span[fixes] && span[fixes] > 0
	l.crowded = crowded(span, length, l.baud(), l.crowded, trickles)
	// A second reader shows as messages cut short, or as none at all. Searching /proc is slow, so it is done when
	// that begins, and then only for as long as it finds someone.
	lossy := span.damaged()+span[missedEpochs] > 0 || span.messages() == 0
	if l.otherReaders != "" || (lossy && !l.lossy) {
		l.otherReaders = l.port.OtherReaders()
	}
	l.lossy = lossy
	l.countOverruns()
}

// countOverruns adds those that the kernel has counted since the last look, if its driver counts them.
func (l *link) countOverruns() {
	count, ok := l.port.Overruns()
	if !ok {
		return
	}
	total := uint64(count - l.overruns)
	if l.current.Overruns != nil {
		total += *l.current.Overruns
	}
	l.overruns = count
	l.current.Overruns = &total // Earlier reports still point to the old value, so that must not change.
}

// explain brings the detail up to date.
func (l *link) explain() {
	span := l.monitor.tally.since(&l.causeFrom)
	state := l.monitor.state
	switch {
	case l.otherReaders != "":
		l.detail = fmt.Sprintf("%s is also open in %s, which takes bytes from gnssd: stop it", l.options.Device, l.otherReaders)
	case state == status.ReceiverSilent:
		l.detail = l.whySilent(span) + l.startFailure
	case state == status.ReceiverNoFix && span[voids] > 0:
		l.detail = whyNoFix(span, "")
	case l.crowded:
		l.detail = crowdedDetail(l.baud())
	case state == status.ReceiverNoFix:
		if span.messages() > 0 {
			l.detail = whyNoFix(span, "")
		}
	case l.damage != "" && l.port != nil:
		l.detail = l.damage + otherReaderHint
	default:
		l.detail = l.damage
	}
}

func (l *link) whySilent(span *tally) string {
	if l.address.Kind == source.GPSD {
		return "gpsd sends no sentences: check that it has a receiver, with gpspipe -r"
	}
	if l.monitor.silence != nothing {
		return cmp.Or(whyUnreadable(span, l.decoder.foreign.name()), l.whyNoise())
	}
	switch {
	case l.port != nil:
		return "nothing arrives: check the receiver's power, and that its TX is wired to this port's RX; " +
			"a modem needs receiver.start" + otherReaderHint
	case l.address.Kind == source.Port:
		return "nothing arrives: check that the receiver is on or, for a FIFO, that its writer is running"
	}
	return "nothing arrives: check that the sender is running, and that no firewall is in the way"
}

func (l *link) whyNoise() string {
	switch {
	case l.searches():
		return "bytes arrive but make no sentence: trying each baud from 4800 to 921600"
	case l.port != nil:
		return fmt.Sprintf("bytes arrive but make no sentence at %d baud: correct receiver.baud, or set it to auto", l.baud())
	}
	return "bytes arrive but make no sentence: check that the sender sends NMEA or UBX, and its own baud"
}

// crowded reports whether a line at baud was too slow for what the receiver sent in a span of some length.
// wasCrowded keeps the answer from flickering: a full line does not lose something in every span.
func crowded(t *tally, length time.Duration, baud int, wasCrowded, trickles bool) bool {
	load := float64(t[bytesRead]) * bitsPerByte / length.Seconds() / float64(baud)
	// Well over 1, the baud is a fiction, as on USB CDC.
	full := load > 0.85 && load < 1.1
	// A receiver that drops whole messages, or only falls behind, shows no loss. It just never pauses.
	endless := trickles && load > 0.93
	return t[overflows] > 0 || (full && (wasCrowded || endless || t.damaged()+t[missedEpochs] > 0))
}

func crowdedDetail(baud int) string {
	return fmt.Sprintf("%d baud is too low for what the receiver sends, so messages are late or lost: %s", baud, lowBaudCure)
}
