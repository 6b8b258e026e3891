package reader

import (
	"cmp"
	"fmt"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

// counter is something that a Decoder counts. The Counts of framing, nmea, ubx and epoch say what each is.
type counter int

const (
	bytesRead counter = iota
	noiseBytes
	sentences
	binaryFrames
	ubxFrames
	badSentences
	wrongSums  // those of badSentences that were whole
	badPrivate // those that were a maker's own, which says nothing against the line
	badUBX
	oversized
	overflows

	fixes
	missedEpochs
	strayEpochs

	voids
	rejected // those of voids that had a position
	noStatus
	untimed
	invented
	signed
	impossible

	counters
)

// tally is what a Decoder has counted up to some moment, or between two.
type tally [counters]uint64

func (d *Decoder) tally() tally {
	framed := &d.framer.Counts
	nmea := &d.nmea.Counts
	ubx := &d.ubx.Counts
	epochs := d.epochs.Counts()
	return tally{
		bytesRead:    d.bytes,
		noiseBytes:   framed.NoiseBytes,
		sentences:    framed.Sentences,
		binaryFrames: framed.BinaryFrames,
		ubxFrames:    ubx.Frames,
		badSentences: framed.BadSentences,
		wrongSums:    framed.WrongSums,
		badPrivate:   framed.BadPrivate,
		badUBX:       framed.BadUBX,
		oversized:    framed.Oversized,
		overflows:    nmea.Overflows + ubx.Overflows,

		fixes:        epochs.Fixes,
		missedEpochs: epochs.Missed,
		strayEpochs:  epochs.Strays,

		voids:      nmea.Void + ubx.Void,
		rejected:   ubx.Rejected,
		noStatus:   ubx.NoStatus,
		untimed:    nmea.Untimed + ubx.Untimed,
		invented:   nmea.Invented,
		signed:     nmea.Signed,
		impossible: nmea.Impossible,
	}
}

func (t *tally) since(earlier *tally) *tally {
	span := *t
	for i := range span {
		span[i] -= earlier[i]
	}
	return &span
}

// messages counts the good frames of the protocols that gnssd reads.
func (t *tally) messages() uint64 { return t[sentences] + t[ubxFrames] }

func (t *tally) damaged() uint64 { return t[badSentences] - t[badPrivate] + t[badUBX] }

// positionless counts the messages that should have given a position, and did not.
func (t *tally) positionless() uint64 {
	return t[voids] + t[untimed] + t[invented] + t[signed] + t[impossible] + t[noStatus]
}

// fill puts the counts that users see into a report.
func (t *tally) fill(r *status.Receiver) {
	unusable := t[signed] + t[impossible]
	r.Fixes = t[fixes]
	r.MissedEpochs = t[missedEpochs]
	r.StrayEpochs = t[strayEpochs]
	r.Sentences = t[sentences] - unusable
	r.BadSentences = t[badSentences] + unusable
	r.Oversized = t[oversized]
	r.NoiseBytes = t[noiseBytes]
	r.BinaryFrames = t[binaryFrames]
}

// causes holds the reasons why good messages may give no fix. If several apply, the first is named.
var causes = [...]struct {
	counter
	text string
}{
	{invented, "the receiver is in manual or simulator mode, so its position is not a measured one: switch that mode off"},
	{signed, "latitude or longitude is signed, where NMEA has only N, S, E and W: correct the program that writes the sentences"},
	{impossible, "positions marked valid have an impossible time, latitude or longitude: correct the program that writes the sentences"},
	{untimed, "the positions come with no time: turn on the receiver's RMC or GGA, or for UBX its NAV-PVT"},
	{noStatus, "no UBX message says whether the positions are valid: turn on the receiver's NAV-PVT or NAV-STATUS"},
	{rejected, "the receiver's position is outside its own accuracy limits (no fix-OK flag): give its antenna a clear view of the sky"},
}

// whyNoFix names the cause of a span without a fix. foreign is the binary protocol heard in it, if any.
func whyNoFix(t *tally, foreign string) string {
	if t.messages() == 0 {
		if t[bytesRead] == 0 {
			return "it is empty"
		}
		return cmp.Or(whyUnreadable(t, foreign), "it holds neither NMEA nor UBX; check the baud that it was recorded at")
	}
	for _, c := range causes {
		// A receiver without a position may send one odd sentence among many that are void.
		if t[c.counter] > t[voids]/4 {
			return c.text
		}
	}
	switch damage := whyDamaged(t); {
	case t[voids] > 0: // No baud or cable would give a position that the receiver lacks.
		return "the receiver has no position: give its antenna a clear view of the sky"
	case damage != "":
		return damage
	case t[strayEpochs] > 0:
		return "the receiver's time has stepped, and gnssd is waiting to see whether that lasts"
	}
	return "no message has a position with a new time: turn on the receiver's RMC or GGA, or for UBX its NAV-PVT"
}

// whyUnreadable names the cause of a span without a good message, if its bytes show one.
func whyUnreadable(t *tally, foreign string) string {
	switch foreign {
	case "":
		return whyDamaged(t)
	case gnss.RTCM3.String():
		return "the receiver sends only RTCM3, which is corrections and not positions: turn on its NMEA output"
	}
	return fmt.Sprintf("the receiver sends only binary %s: switch it back to NMEA with its maker's tool or "+
		"`gpsctl -f -n DEVICE`, or read it through gpsd with gpsd://", foreign)
}

const lowBaudCure = "raise its baud, lower its rate or turn off GSV"

// whyDamaged is empty unless the receiver says that it is dropping output, or a tenth of its messages are damaged.
func whyDamaged(t *tally) string {
	// A stream is cut where it begins and ends, and may take some lines to show that it has no checksums.
	const few = 4
	damaged, good := t.damaged(), t.messages()
	switch {
	case t[overflows] > 0:
		return "the baud is too low for what the receiver sends, and it says that it drops messages: " + lowBaudCure
	case damaged == 0, damaged*10 < damaged+good, damaged <= few && good > 0:
		return ""
	case t[wrongSums]*2 > damaged:
		return "sentences have bad checksums: check the cable and its ground, or the program that writes them; " +
			"if the baud is too low for what the receiver sends, " + lowBaudCure
	}
	return "messages are cut short or lack their checksums: if the baud is too low for what the receiver sends, " + lowBaudCure
}
