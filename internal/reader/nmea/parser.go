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
	Other
)

// kinds holds the name and the parser of each kind.
var kinds = [Other]struct {
	name  string
	parse gonmea.ParserFunc
}{
	RMC: {"RMC", parseRMC},
	GGA: {"GGA", parseGGA},
	GNS: {"GNS", parseGNS},
	GLL: {"GLL", parseGLL},
	VTG: {"VTG", parseVTG},
	ZDA: {"ZDA", parseZDA},
	GST: {"GST", parseGST},
	GSA: {"GSA", parseGSA},
	GSV: {"GSV", parseGSV},
}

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
	for kind := range Other {
		if kinds[kind].name == name {
			return kind
		}
	}
	return Other
}

// IsSky reports whether k is about satellites.
func (k Kind) IsSky() bool { return k == GSA || k == GSV }

// newParser returns a parser for sentences of any kind but Other. Its Parse gives a *Position, *Motion, *Date,
// *Deviation, *InUse or *InView.
func newParser() *gonmea.SentenceParser {
	// go-nmea takes all that follows the P of a proprietary address for the type.
	parsers := map[string]gonmea.ParserFunc{"QGSA": parseGSA, "QGSV": parseGSV}
	for _, kind := range kinds {
		parsers[kind.name] = kind.parse
	}
	return &gonmea.SentenceParser{
		CustomParsers:  parsers,
		OnBaseSentence: trimFields,
		// The framer has checked the sum, and knows when a stream has none.
		CheckCRC: func(gonmea.BaseSentence, string) error { return nil },
	}
}

// trimFields removes the spaces with which some receivers pad their figures, and which go-nmea refuses.
func trimFields(s *gonmea.BaseSentence) error {
	for i, field := range s.Fields {
		s.Fields[i] = strings.TrimSpace(field)
	}
	return nil
}
