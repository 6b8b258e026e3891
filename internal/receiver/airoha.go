package receiver

import (
	"fmt"

	"github.com/gnssd/gnssd/internal/gnss"
)

// airoha drives the AG33xx chips, as in Quectel's LC29H and LC76G.
var airoha = driver{
	name:       "airoha",
	protocol:   "airoha",
	rates:      "1 to 10 Hz, or one fix every 2 to 20 whole seconds",
	allows:     func(ms int) bool { return ms >= 100 && ms <= secondMS },
	maxDivider: 20,

	// PQTMVERNO would prove nothing: Quectel's modules with other chips, such as the LG290P, answer it too.
	probes: func() [][]byte { return [][]byte{gnss.Sentence("PAIR021"), gnss.Sentence("PAIR051")} },
	recognises: func(f gnss.Frame) bool {
		return fields(f, "$PAIR001,") != nil || fields(f, "$PAIR021,") != nil || fields(f, "$PAIR051,") != nil
	},

	poll: func(into *setting) command {
		return command{gnss.Sentence("PAIR051"), func(f gnss.Frame) answer {
			if readPeriod(f, "$PAIR051,", into) {
				return accepted
			}
			if airohaAnswer(f, "051") == refused {
				return refused
			}
			return unanswered // its acknowledgement comes before the figure
		}}
	},
	setPeriod: func(s setting) []command { return []command{airohaCommand("050", fmt.Sprint(s.PeriodMS))} },
	setDividers: func(d dividers) []command {
		return eachDivider(d, func(id, divider int) command {
			return airohaCommand("062", fmt.Sprintf("%d,%d", id, divider))
		})
	},
}

func airohaCommand(id, arguments string) command {
	return command{gnss.Sentence("PAIR" + id + "," + arguments), func(f gnss.Frame) answer { return airohaAnswer(f, id) }}
}

func airohaAnswer(f gnss.Frame, id string) answer {
	const done, working, busy = "0", "1", "5"
	switch reply := fields(f, "$PAIR001,"); {
	case len(reply) < 2 || reply[0] != id || reply[1] == working || reply[1] == busy:
		return unanswered
	case reply[1] == done:
		return accepted
	}
	return refused
}
