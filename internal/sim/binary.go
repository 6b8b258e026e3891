package sim

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/gnssd/gnssd/internal/gnss"
)

// UBX and CASIC agree on these classes.
const (
	classAck    = 0x05
	classConfig = 0x06
)

const (
	ubxRate     = 0x08
	ubxSave     = 0x09
	ubxValSet   = 0x8A
	ubxValGet   = 0x8B
	ubxLayerRAM = 1
	casicRate   = 0x04
	casicSave   = 0x05
)

var ubxRateKey = []byte{0x01, 0x00, 0x21, 0x30}

func (d *Device) periodBytes() []byte {
	return binary.LittleEndian.AppendUint16(nil, uint16(d.Period.Milliseconds()))
}

func ackID(accepted bool) byte {
	if accepted {
		return 1
	}
	return 0
}

// answerUBX is strict: generation 8 knows only CFG-RATE, and generation 10 only VALGET and VALSET.
func (d *Device) answerUBX(class, id byte, payload []byte) (reply []byte) {
	if class == 0x0A && id == 0x04 && len(payload) == 0 {
		return gnss.UBXFrame(class, id, d.ubxVersion())
	}
	if class != classConfig {
		return nil
	}
	accepted := true
	legacy := d.family == "ubx8"
	keyed := !legacy && len(payload) >= 8 && bytes.Equal(payload[4:8], ubxRateKey)
	switch {
	case legacy && id == ubxRate && len(payload) == 0:
		reply = gnss.UBXFrame(class, id, append(d.periodBytes(), 1, 0, 1, 0))
	case legacy && id == ubxRate && len(payload) == 6:
		ms := int(binary.LittleEndian.Uint16(payload))
		accepted = d.setPeriod(ms, ms >= 50)
	case keyed && id == ubxValGet:
		reply = gnss.UBXFrame(class, id, slices.Concat([]byte{1, 0, 0, 0}, ubxRateKey, d.periodBytes()))
	case keyed && id == ubxValSet && len(payload) == 10:
		ms := int(binary.LittleEndian.Uint16(payload[8:]))
		accepted = d.setPeriod(ms, ms >= 25)
		d.Saved = d.Saved || payload[1] != ubxLayerRAM
	case id == ubxSave:
		d.Saved = true
	default:
		accepted = false
	}
	return append(reply, gnss.UBXFrame(classAck, ackID(accepted), []byte{class, id})...)
}

// ubxVersion is the payload of MON-VER: software, hardware and one extension, each padded with zeros.
func (d *Device) ubxVersion() []byte {
	hardware, protocol := "00080000", "PROTVER=18.00"
	if d.family == "ubx10" {
		hardware, protocol = "000A0000", "PROTVER=34.10"
	}
	payload := make([]byte, 30+10+30)
	copy(payload, "gnssd simulator")
	copy(payload[30:], hardware)
	copy(payload[40:], protocol)
	return payload
}

func (d *Device) answerCASICBinary(class, id byte, payload []byte) (reply []byte) {
	if class != classConfig {
		return nil
	}
	accepted := true
	switch {
	case id == casicRate && len(payload) == 0:
		reply = gnss.CASICFrame(class, id, append(d.periodBytes(), 0, 0))
	case id == casicRate && len(payload) == 4:
		accepted = d.setCASICPeriod(int(binary.LittleEndian.Uint16(payload)))
	case id == casicSave:
		d.Saved = true
	default:
		accepted = false
	}
	return append(reply, gnss.CASICFrame(classAck, ackID(accepted), []byte{class, id, 0, 0})...)
}

func (d *Device) setCASICPeriod(ms int) bool {
	return d.setPeriod(ms, slices.Contains([]int{100, 200, 250, 500, 1000}, ms))
}
