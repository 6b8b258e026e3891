package receiver

import (
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/gnss"
)

// driver is one family's dialect. It only builds commands and reads replies, and knows no command that saves.
type driver struct {
	name       string // in Memory
	protocol   string // in the configuration
	rates      string // the legal rates, for a person
	allows     func(periodMS int) bool
	maxDivider int // 0 if the period alone goes slow enough

	probes     func() [][]byte       // harmless questions; nil if there are none
	recognises func(gnss.Frame) bool // an answer to one of them

	poll        func(into *setting) command // reads the period; nil if it cannot be asked for
	mayNotTell  bool                        // the period may then be worked out from the spacing of epochs
	pollStride  func(into *int) command     // nil unless poll may give another period than that of the output
	setPeriod   func(setting) []command     // the last one sets the period of the output
	setDividers func(dividers) []command
}

// drivers is in the order of probing. CASIC is first because its chips partly answer UBX.
var drivers = []*driver{&casic, &ubxLegacy, &ubxValset, &mtk, &airoha, &sirf}

// answer is what a frame says about a command.
type answer uint8

const (
	unanswered answer = iota
	accepted
	refused
)

// command is one write, and how to read its answer.
//
// readReply is given each frame that follows, on the reader's goroutine and under the controller's lock, until it
// returns an answer. That of a poll also stores the figures that it finds where the poll was told to, and the asker
// reads them once the exchange is over. It is nil if the receiver never answers.
type command struct {
	bytes     []byte
	readReply func(gnss.Frame) answer
}

func (d *driver) commands(to setting, changed parts) (all []command) {
	if changed.Period {
		all = d.setPeriod(to)
	}
	if changed.Dividers {
		all = append(all, d.setDividers(to.Dividers)...)
	}
	return all
}

// eachDivider makes a command for each sentence that is on.
func eachDivider(d dividers, build func(id, divider int) command) (all []command) {
	for s, divider := range d {
		if divider > 0 {
			all = append(all, build(sentenceIDs[s], divider))
		}
	}
	return all
}

// fields returns what follows the given start of a sentence, split at commas; nil for any other frame. Some
// receivers echo what they do not know, so a reply is always told by its fields and never by its name alone.
func fields(f gnss.Frame, start string) []string {
	if f.Protocol != gnss.NMEA || len(f.Bytes) < len(start) || string(f.Bytes[:len(start)]) != start {
		return nil
	}
	rest, _, _ := strings.Cut(string(f.Bytes[len(start):]), "*")
	return strings.Split(rest, ",")
}

// readPeriod takes the period from the first field of a reply.
func readPeriod(f gnss.Frame, start string, into *setting) bool {
	reply := fields(f, start)
	if reply == nil {
		return false
	}
	ms, err := strconv.ParseUint(reply[0], 10, 16)
	if err == nil {
		into.PeriodMS = int(ms)
	}
	return err == nil
}

// ackAnswer reads the acknowledgements of UBX and CASIC, which share their numbers: the payload names the command.
func ackAnswer(payloadOf func(f gnss.Frame, class, id byte) []byte, f gnss.Frame, id byte) answer {
	const classAck, nak, ack = 0x05, 0x00, 0x01
	names := func(payload []byte) bool { return len(payload) >= 2 && payload[0] == classConfig && payload[1] == id }
	switch {
	case names(payloadOf(f, classAck, ack)):
		return accepted
	case names(payloadOf(f, classAck, nak)):
		return refused
	}
	return unanswered
}

// classConfig holds the rate in both UBX and CASIC.
const classConfig = 0x06
