package receiver

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/gnss"
)

const casicRate = 0x04

// casic drives the AT6558 family, as in the ATGM336H and Quectel's L76K. Its text commands get no answer.
var casic = driver{
	name:       "casic",
	protocol:   "casic",
	rates:      "10, 5, 4, 2 or 1 Hz, or one fix every 2 to 9 whole seconds",
	allows:     func(ms int) bool { return slices.Contains([]int{100, 200, 250, 500, secondMS}, ms) },
	maxDivider: 9,

	probes: func() [][]byte { return [][]byte{gnss.Sentence("PCAS06,0")} },
	recognises: func(f gnss.Frame) bool {
		reply := fields(f, "$GPTXT,")
		return len(reply) > 3 && strings.HasPrefix(reply[3], "SW=")
	},

	mayNotTell: true,
	poll: func(into *setting) command {
		return command{gnss.CASICFrame(classConfig, casicRate, nil), func(f gnss.Frame) answer {
			if reply := casicPayload(f, classConfig, casicRate); len(reply) >= 4 {
				into.PeriodMS = int(binary.LittleEndian.Uint16(reply))
			}
			return ackAnswer(casicPayload, f, casicRate)
		}}
	},
	setPeriod: func(s setting) []command {
		return []command{{bytes: gnss.Sentence(fmt.Sprintf("PCAS02,%d", s.PeriodMS))}}
	},
	setDividers: func(d dividers) []command {
		var values [18]string // an empty field leaves its sentence as it is
		for s, divider := range d {
			if divider > 0 {
				values[sentenceIDs[s]] = strconv.Itoa(divider)
			}
		}
		return []command{{bytes: gnss.Sentence("PCAS03," + strings.Join(values[:], ","))}}
	},
}

// casicPayload is nil for any other frame.
func casicPayload(f gnss.Frame, class, id byte) []byte {
	if f.Protocol != gnss.CASIC || len(f.Bytes) < 10 || f.Bytes[4] != class || f.Bytes[5] != id {
		return nil
	}
	return f.Bytes[6 : len(f.Bytes)-4]
}
