package receiver

import (
	"fmt"

	"github.com/gnssd/gnssd/internal/gnss"
)

// mtk drives MediaTek's chips. Their period reaches ten seconds, so PMTK314, which overwrites every divider at
// once, is never needed.
var mtk = driver{
	name:     "mtk",
	protocol: "mtk",
	rates:    "1 to 10 Hz, or one fix every 2 to 10 whole seconds",
	allows:   func(ms int) bool { return ms >= 100 && ms <= 10*secondMS && (ms < secondMS || ms%secondMS == 0) },

	probes:     func() [][]byte { return [][]byte{gnss.Sentence("PMTK605")} },
	recognises: func(f gnss.Frame) bool { return fields(f, "$PMTK705,") != nil },

	poll: func(into *setting) command {
		return command{gnss.Sentence("PMTK400"), func(f gnss.Frame) verdict {
			if readPeriod(f, "$PMTK500,", into) {
				return accepted
			}
			return mtkVerdict(f, "400")
		}}
	},
	setPeriod: func(s setting) []command {
		judge := func(f gnss.Frame) verdict { return mtkVerdict(f, "220") }
		return []command{{gnss.Sentence(fmt.Sprintf("PMTK220,%d", s.PeriodMS)), judge}}
	},
}

func mtkVerdict(f gnss.Frame, id string) verdict {
	switch reply := fields(f, "$PMTK001,"); {
	case len(reply) < 2 || reply[0] != id:
		return unanswered
	case reply[1] == "3":
		return accepted
	}
	return refused
}
