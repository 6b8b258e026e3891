package gnss

import (
	"encoding/binary"
	"fmt"
)

// Protocol is a framing found on a receiver's line.
type Protocol uint8

// The framings that gnssd can tell apart.
const (
	NMEA Protocol = iota
	UBX
	RTCM3
	CASIC
	SiRF
	SkyTraq
)

var protocolNames = [...]string{"NMEA", "UBX", "RTCM3", "CASIC", "SiRF", "SkyTraq"}

func (p Protocol) String() string { return protocolNames[p] }

// Frame is one message that passed its check. Bytes is the whole message: a binary frame from its sync bytes
// to its checksum, a sentence from '$' or '!' to its checksum, without the line end.
type Frame struct {
	Protocol Protocol
	Bytes    []byte
}

// NMEASum is the checksum of what stands between a sentence's '$' and '*'.
func NMEASum(body []byte) (sum byte) {
	for _, b := range body {
		sum ^= b
	}
	return sum
}

// Sentence wraps body in '$', its checksum and a line end.
func Sentence(body string) []byte {
	return fmt.Appendf(nil, "$%s*%02X\r\n", body, NMEASum([]byte(body)))
}

// UBXSum is the checksum of a UBX frame from its class to the end of its payload.
func UBXSum(body []byte) (a, b byte) {
	for _, c := range body {
		a += c
		b += a
	}
	return a, b
}

// UBXFrame builds a whole UBX message.
func UBXFrame(class, id byte, payload []byte) []byte {
	frame := binary.LittleEndian.AppendUint16([]byte{0xB5, 0x62, class, id}, uint16(len(payload)))
	frame = append(frame, payload...)
	a, b := UBXSum(frame[2:])
	return append(frame, a, b)
}

// CASICSum is the checksum of a CASIC frame from its length to the end of its payload, a multiple of four bytes.
func CASICSum(body []byte) uint32 {
	var sum uint32
	for ; len(body) >= 4; body = body[4:] {
		sum += binary.LittleEndian.Uint32(body)
	}
	return sum
}

// CASICFrame builds a whole CASIC message.
func CASICFrame(class, id byte, payload []byte) []byte {
	frame := binary.LittleEndian.AppendUint16([]byte{0xBA, 0xCE}, uint16(len(payload)))
	frame = append(append(frame, class, id), payload...)
	return binary.LittleEndian.AppendUint32(frame, CASICSum(frame[2:]))
}
