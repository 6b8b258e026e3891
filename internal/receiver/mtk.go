package receiver

import (
	"fmt"
	"strconv"

	"github.com/gnssd/gnssd/internal/gnss"
)

// mtkFastestFixMS is the shortest fix interval that firmware with two intervals is known to take.
const mtkFastestFixMS = 200

// mtk drives MediaTek's chips. Their period reaches ten seconds, so PMTK314, which overwrites every divider at
// once, is never needed.
//
// PMTK220 and PMTK300 are one setting in Quectel's and Linx's manuals. On Adafruit's modules the first times only the
// output, which repeats a position until the second lets the chip work out another. So both are sent, PMTK220 last.
var mtk = driver{
	name:     "mtk",
	protocol: "mtk",
	rates:    "1 to 10 Hz, or one fix every 2 to 10 whole seconds",
	allows:   func(ms int) bool { return ms >= 100 && ms <= 10*secondMS && (ms < secondMS || ms%secondMS == 0) },

	probes:     func() [][]byte { return [][]byte{gnss.Sentence("PMTK605")} },
	recognises: func(f gnss.Frame) bool { return fields(f, "$PMTK705,") != nil },

	poll: func(into *setting) command {
		return command{gnss.Sentence("PMTK400"), func(f gnss.Frame) answer {
			if readPeriod(f, "$PMTK500,", into) {
				into.FixMS = into.PeriodMS
				return accepted
			}
			return mtkAnswer(f, "400")
		}}
	},
	pollStride: mtkPollStride,
	setPeriod:  mtkSetPeriod,
}

// mtkPollStride reads the least divider of GLL, RMC, VTG and GGA, which PMTK514 lists first.
func mtkPollStride(into *int) command {
	return command{gnss.Sentence("PMTK414"), func(f gnss.Frame) answer {
		reply := fields(f, "$PMTK514,")
		if len(reply) < int(sentences) {
			return mtkAnswer(f, "414")
		}
		for _, field := range reply[:sentences] {
			if divider, _ := strconv.Atoi(field); divider > 0 && (*into == 0 || divider < *into) {
				*into = divider
			}
		}
		return accepted
	}}
}

func mtkSetPeriod(s setting) []command {
	output := command{gnss.Sentence(fmt.Sprintf("PMTK220,%d", s.PeriodMS)), func(f gnss.Frame) answer {
		return mtkAnswer(f, "220")
	}}
	if s.FixMS == 0 {
		return []command{output}
	}
	fix := command{gnss.Sentence(fmt.Sprintf("PMTK300,%d,0,0,0,0", s.FixMS)), func(f gnss.Frame) answer {
		if mtkAnswer(f, "300") == unanswered {
			return unanswered
		}
		return accepted // a refusal too: firmware with one interval may know only PMTK220
	}}
	return []command{fix, output}
}

func mtkAnswer(f gnss.Frame, id string) answer {
	switch reply := fields(f, "$PMTK001,"); {
	case len(reply) < 2 || reply[0] != id:
		return unanswered
	case reply[1] == "3":
		return accepted
	}
	return refused
}
