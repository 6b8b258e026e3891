// Package nmea is the decoder for NMEA. It turns the sentences that gnssd uses into parts of an epoch.
//
// go-nmea splits each sentence and dispatches it. The parsers are our own, because the stock ones turn an empty field
// into 0, accept impossible figures and refuse sentences that real receivers send. Every figure that leaves this
// package is finite and in range. No sentence affects how the next is read.
package nmea

import (
	"strings"
	"unsafe"

	nmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// Kind is a type of sentence, whatever its talker.
type Kind uint8

// The kinds of sentence. Those up to GLL carry a position.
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

const typeGST = "GST" // go-nmea has no name for it

// KindOf reads the kind from a sentence's address, so that one of no use is never parsed.
func KindOf(line []byte) Kind {
	if len(line) < 7 || line[0] != '$' || line[6] != ',' {
		return Other
	}
	kind := Other
	switch string(line[3:6]) {
	case nmea.TypeRMC:
		kind = RMC
	case nmea.TypeGGA:
		kind = GGA
	case nmea.TypeGNS:
		kind = GNS
	case nmea.TypeGLL:
		kind = GLL
	case nmea.TypeVTG:
		kind = VTG
	case nmea.TypeZDA:
		kind = ZDA
	case typeGST:
		kind = GST
	case nmea.TypeGSA:
		kind = GSA
	case nmea.TypeGSV:
		kind = GSV
	}
	// Garmin's PGRMC is no RMC, but Quectel's PQGSA and PQGSV are what they seem.
	if line[1] == nmea.ProprietarySentencePrefix && (line[2] != 'Q' || !kind.IsSky()) {
		return Other
	}
	return kind
}

// IsSky reports whether k is about satellites.
func (k Kind) IsSky() bool { return k == GSA || k == GSV }

func tag(text string) (t epoch.Tag) {
	copy(t[:], text)
	return t
}

// Parser parses one sentence at a time, into values that it reuses.
type Parser struct {
	nmea      nmea.SentenceParser
	dates     dates
	position  Position
	motion    Motion
	date      Date
	deviation Deviation
	inUse     InUse
	inView    InView
}

// NewParser returns a Parser for sentences whose checksum has been verified.
func NewParser() *Parser {
	p := &Parser{}
	p.nmea.CheckCRC = func(nmea.BaseSentence, string) error { return nil }
	p.nmea.CustomParsers = map[string]nmea.ParserFunc{
		nmea.TypeRMC:       func(s nmea.BaseSentence) (nmea.Sentence, error) { return p.position.parseRMC(&s, &p.dates) },
		nmea.TypeGGA:       func(s nmea.BaseSentence) (nmea.Sentence, error) { return p.position.parseGGA(&s) },
		nmea.TypeGNS:       p.position.parseGNS,
		nmea.TypeGLL:       p.position.parseGLL,
		nmea.TypeVTG:       p.motion.parse,
		nmea.TypeZDA:       p.date.parse,
		typeGST:            p.deviation.parse,
		nmea.TypeGSA:       p.inUse.parse,
		nmea.TypeGSV:       p.inView.parse,
		"Q" + nmea.TypeGSA: p.inUse.parse,
		"Q" + nmea.TypeGSV: p.inView.parse,
	}
	return p
}

// Parse takes a sentence and its kind, which is not Other, and returns a *Position, *Motion, *Date, *Deviation, *InUse or
// *InView that lasts until the next call. The strings of its BaseSentence point into line and must not be kept:
// copying the line would be a tenth of the cost of decoding.
func (p *Parser) Parse(kind Kind, line []byte) (nmea.Sentence, error) {
	text := unsafe.String(unsafe.SliceData(line), len(line))
	if kind <= GLL {
		text = shorten(text, kind)
	}
	return p.nmea.Parse(text)
}

// usualEnding is what reads the same as no fields: RMC's plain mode after no variation, and the only unit of GGA's
// heights. A lone ",A" could also be RMC's status.
var usualEnding = [GLL + 1]string{RMC: ",,,A", GGA: ",M"}

// shorten cuts what says nothing from the end of a position sentence. go-nmea's cost is by the field, and is a quarter
// of a replay. The checksum has been verified, and missing fields read as empty.
func shorten(text string, kind Kind) string {
	if star := len(text) - 3; text[star] == '*' {
		text = text[:star]
	}
	return trimCommas(strings.TrimSuffix(trimCommas(text), usualEnding[kind]))
}

func trimCommas(text string) string {
	for text[len(text)-1] == ',' {
		text = text[:len(text)-1]
	}
	return text
}
