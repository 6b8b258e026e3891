package framing

import (
	"bytes"
	"encoding/binary"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// headerSize holds the length field of every binary protocol, and no frame is shorter.
	headerSize = 6
	// maxBinary is the size of a UBX-RXM-RAWX with all 255 measurements, the largest frame that receivers send.
	maxBinary = 8192
	// maxGuesses bounds the work that noise full of sync bytes can cause.
	maxGuesses = 16
)

// guess is a place where a binary frame may have begun.
type guess struct {
	start int
	end   int  // of its header at first, then of the whole frame
	ubx   bool // by its header
}

func (f *Framer) guessBinary(at int) {
	if len(f.guesses) < maxGuesses {
		f.guesses = append(f.guesses, guess{start: at, end: at + headerSize})
		f.due = min(f.due, at+headerSize)
	}
}

func (f *Framer) dropGuesses() {
	f.guesses = f.guesses[:0]
	f.due = none
}

// checkGuesses extends, confirms or drops each guess whose bytes are all in.
func (f *Framer) checkGuesses() {
	kept := f.guesses[:0]
	f.due = none
	for _, g := range f.guesses {
		if g.end == f.next {
			frame := f.held[g.start:g.end]
			protocol, size := measure(frame)
			if size == len(frame) && verify(protocol, frame) {
				f.BinaryFrames++
				f.guesses = kept
				f.bare = 0 // Any line without a checksum was chance, inside a payload.
				f.claim(protocol, g.start, g.end)
				return
			}
			if size <= len(frame) || size > maxBinary {
				if g.ubx {
					f.BadUBX++
				}
				continue
			}
			g.end = g.start + size
			g.ubx = protocol == gnss.UBX
		}
		kept = append(kept, g)
		f.due = min(f.due, g.end)
	}
	f.guesses = kept
}

// measure reads the size that a header claims for its frame: 0 if it is no header.
func measure(header []byte) (gnss.Protocol, int) {
	little, big := binary.LittleEndian, binary.BigEndian
	switch sync := big.Uint16(header); {
	case sync == 0xB562:
		return gnss.UBX, int(little.Uint16(header[4:])) + 8
	case sync&0xFFFC == 0xD300:
		return gnss.RTCM3, int(big.Uint16(header[1:])) + 6
	case sync == 0xBACE && header[2]%4 == 0:
		return gnss.CASIC, int(little.Uint16(header[2:])) + 10
	case sync == 0xA0A1:
		return gnss.SkyTraq, int(big.Uint16(header[2:])) + 7
	case sync == 0xA0A2:
		return gnss.SiRF, int(big.Uint16(header[2:])) + 8
	}
	return gnss.NMEA, 0
}

func verify(protocol gnss.Protocol, frame []byte) bool {
	n := len(frame)
	switch protocol {
	case gnss.UBX:
		a, b := gnss.UBXSum(frame[2 : n-2])
		return a == frame[n-2] && b == frame[n-1]
	case gnss.RTCM3:
		return crc24q(frame) == 0
	case gnss.CASIC:
		return gnss.CASICSum(frame[2:n-4]) == binary.LittleEndian.Uint32(frame[n-4:])
	case gnss.SkyTraq:
		return bytes.HasSuffix(frame, []byte("\r\n")) && gnss.NMEASum(frame[4:n-3]) == frame[n-3]
	default: // SiRF
		var sum uint16
		for _, b := range frame[4 : n-4] {
			sum += uint16(b)
		}
		return bytes.HasSuffix(frame, []byte{0xB0, 0xB3}) && sum&0x7FFF == binary.BigEndian.Uint16(frame[n-4:])
	}
}

var crcTable = func() (table [256]uint32) {
	for b := range table {
		crc := uint32(b) << 16
		for range 8 {
			crc = crc<<1 ^ (crc>>23)*0x1864CFB
		}
		table[b] = crc
	}
	return table
}()

// crc24q is RTCM3's CRC. Over a frame that ends in its own CRC it gives 0.
func crc24q(p []byte) uint32 {
	var crc uint32
	for _, b := range p {
		crc = crc<<8&0xFFFFFF ^ crcTable[byte(crc>>16)^b]
	}
	return crc
}
