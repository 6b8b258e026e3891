package receiver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	ubxClassMonitor, ubxVersion   = 0x0A, 0x04
	ubxRate, ubxValSet, ubxValGet = 0x08, 0x8A, 0x8B

	firstValsetProtocol = 27
)

// ubxRateKey is CFG-RATE-MEAS.
var ubxRateKey = []byte{0x01, 0x00, 0x21, 0x30}

// ubxLegacy drives u-blox 6, 7 and 8 through CFG-RATE.
var ubxLegacy = driver{
	name:     "ubx-cfg-rate",
	protocol: "ubx",
	rates:    "0.016 to 20 Hz",
	allows:   func(ms int) bool { return ms >= 50 && ms <= 0xFFFF },

	probes: func() [][]byte { return [][]byte{gnss.UBXFrame(ubxClassMonitor, ubxVersion, nil)} },
	recognises: func(f gnss.Frame) bool {
		version, ok := ubxProtocolVersion(f)
		return ok && version < firstValsetProtocol
	},

	poll: func(into *setting) command {
		return ubxCommand(ubxRate, nil, func(reply []byte) {
			if len(reply) == 6 {
				into.PeriodMS = int(binary.LittleEndian.Uint16(reply))
				into.Rest = [4]byte(reply[2:])
			}
		})
	},
	setPeriod: func(s setting) []command {
		return []command{ubxCommand(ubxRate, append(periodBytes(s), s.Rest[:]...), nil)}
	},
}

// ubxValset drives u-blox 9 and 10, in the RAM layer. The probe of ubxLegacy finds it too.
var ubxValset = driver{
	name:     "ubx-valset",
	protocol: "ubx",
	rates:    "0.016 to 40 Hz",
	allows:   func(ms int) bool { return ms >= 25 && ms <= 0xFFFF },

	recognises: func(f gnss.Frame) bool {
		version, ok := ubxProtocolVersion(f)
		return ok && version >= firstValsetProtocol
	},

	poll: func(into *setting) command {
		return ubxCommand(ubxValGet, slices.Concat([]byte{0, 0, 0, 0}, ubxRateKey), func(reply []byte) {
			if len(reply) == 10 && bytes.Equal(reply[4:8], ubxRateKey) {
				into.PeriodMS = int(binary.LittleEndian.Uint16(reply[8:]))
			}
		})
	},
	setPeriod: func(s setting) []command {
		const layerRAM = 0x01
		return []command{ubxCommand(ubxValSet, slices.Concat([]byte{0, layerRAM, 0, 0}, ubxRateKey, periodBytes(s)), nil)}
	},
}

func periodBytes(s setting) []byte { return binary.LittleEndian.AppendUint16(nil, uint16(s.PeriodMS)) }

// ubxCommand ends with the acknowledgement even if it is a poll, so that this is not taken for the next command's.
func ubxCommand(id byte, payload []byte, read func(reply []byte)) command {
	return command{gnss.UBXFrame(classConfig, id, payload), func(f gnss.Frame) answer {
		if read != nil {
			read(ubxPayload(f, classConfig, id))
		}
		return ackAnswer(ubxPayload, f, id)
	}}
}

// ubxPayload is nil for any other frame.
func ubxPayload(f gnss.Frame, class, id byte) []byte {
	if f.Protocol != gnss.UBX || len(f.Bytes) < 8 || f.Bytes[2] != class || f.Bytes[3] != id {
		return nil
	}
	return f.Bytes[6 : len(f.Bytes)-2]
}

// ubxProtocolVersion reads a well-formed MON-VER. The oldest firmware names no version, which gives 0.
func ubxProtocolVersion(f gnss.Frame) (major int, ok bool) {
	const head, extension = 40, 30
	payload := ubxPayload(f, ubxClassMonitor, ubxVersion)
	if len(payload) < head || (len(payload)-head)%extension != 0 {
		return 0, false
	}
	for text := range slices.Chunk(payload[head:], extension) {
		if rest, found := bytes.CutPrefix(text, []byte("PROTVER")); found {
			_, _ = fmt.Sscanf(string(rest[1:]), "%d", &major) // after '=' or, in older firmware, a space
		}
	}
	return major, true
}
