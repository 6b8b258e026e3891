// Package nmea is the decoder for NMEA. It turns the sentences that gnssd uses into parts of an epoch.
//
// go-nmea splits each sentence, dispatches it and reads its fields. The parsers that call those field readers are our
// own, because the stock ones turn an empty field into 0, accept impossible figures and refuse sentences that real
// receivers send. Every figure that leaves this package is finite and in range. No sentence affects how the next is read.
package nmea

import (
	"strings"

	gonmea "github.com/adrianmo/go-nmea"
)

// Kind is a type of sentence, whatever its talker.
type Kind uint8

// The kinds of sentence. Those up to GLL carry a position, and their numbers serve as epoch.Part.Kind.
const (
	RMC Kind = iota
	GGA
	GNS
	GLL
	VTG
	ZDA
	GST
	GSA
	GSV
	HDT
	THS
	Other
)

// KindOf reads the kind from a sentence's address, so that one of no use is never parsed.
func KindOf(line []byte) Kind {
	if len(line) < len("$GPRMC,") || line[0] != '$' || line[6] != ',' {
		return Other
	}
	kind := kindNamed(string(line[3:6]))
	// Garmin's PGRMC is no RMC, but Quectel's PQGSA and PQGSV are what they seem.
	proprietary := line[1] == gonmea.ProprietarySentencePrefix
	quectelSky := line[2] == 'Q' && kind.IsSky()
	if proprietary && !quectelSky {
		return Other
	}
	return kind
}

func kindNamed(name string) Kind {
	switch name {
	case "RMC":
		return RMC
	case "GGA":
		return GGA
	case "GNS":
		return GNS
	case "GLL":
		return GLL
	case "VTG":
		return VTG
	case "ZDA":
		return ZDA
	case "GST":
		return GST
	case "GSA":
		return GSA
	case "GSV":
		return GSV
	case "HDT":
		return HDT
	case "THS":
		return THS
	}
	return Other
}

// IsSky reports whether k is about satellites.
func (k Kind) IsSky() bool { return k == GSA || k == GSV }

func (k Kind) isHeading() bool { return k == HDT || k == THS }

// newParser returns a parser for sentences of any kind but Other. Its Parse gives a *Position, *Motion, *Date,
// *Deviation, *InUse or *InView, or go-nmea's own HDT or THS. A Position is large and comes several times an epoch, so
// one serves for all: it lasts until the next call.
func newParser() *gonmea.SentenceParser {
	position := &Position{}
	return &gonmea.SentenceParser{
		CustomParsers: map[string]gonmea.ParserFunc{
			"RMC": position.parseRMC,
			"GGA": position.parseGGA,
			"GNS": position.parseGNS,
			"GLL": position.parseGLL,
			"VTG": parseVTG,
			"ZDA": parseZDA,
			"GST": parseGST,
			"GSA": parseGSA,
			"GSV": parseGSV,
			// go-nmea takes all that follows the P of a proprietary address for the type.
			"QGSA": parseGSA,
			"QGSV": parseGSV,
		},
		OnBaseSentence: trimFields,
		// The framer has checked the sum, and knows when a stream has none.
		CheckCRC: func(gonmea.BaseSentence, string) error { return nil },
	}
}

// trimFields removes the spaces with which some receivers pad their figures, and which go-nmea refuses.
func trimFields(s *gonmea.BaseSentence) error {
	if !strings.Contains(s.Raw, " ") {
		return nil
	}
	for i, field := range s.Fields {
		s.Fields[i] = strings.TrimSpace(field)
	}
	return nil
}
