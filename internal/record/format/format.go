// Package format holds the shapes in which a webhook or a broker gets records: gnssd's own, and those of other systems.
// A format is one file and one row of All. Both the configuration and the sinks read that table. It does no I/O.
package format

import (
	"encoding/json"
	"net/http"

	"github.com/gnssd/gnssd/internal/record"
)

// All lists the formats, in the order in which messages name them.
var All = []*Format{
	&ndjsonFormat,
	&jsonFormat,
	&traccarFormat,
	&ownTracksFormat,
	&thingsBoardFormat,
}

// Name is a value of a sink's format key.
type Name string

// TypeOnline is the type of a presence message.
const TypeOnline record.Type = "online"

// Format is how one kind of server wants its records.
type Format struct {
	Name     Name
	Carries  record.Types // It is given records of no other type.
	ByTime   bool         // Its servers ignore what is older than the latest position.
	Verbatim bool         // It holds each record's own JSON, and reads no field.

	// encode appends one record, with no line end. p is the record's position, or else the last one sent.
	encode func(dst []byte, line *record.Line, p *position, gateway string) []byte

	// A webhook can use the format if it has a ContentType. The others are optional.
	ContentType          string
	open, between, close string // around the records of a request
	Single               bool   // A request holds one record.
	Gzip                 bool   // Its servers may take a compressed request.
	Path                 string // for a URL that has none
	WhyNoQuery           string // If it is set, a URL with a query is refused for this reason.
	Header               func(gateway string) http.Header
	RefusalHint          func(gateway string) string

	// A broker can use the format if it has a Topic and a Subtopic. The others are optional.
	Topic           func(gateway string) string
	Subtopic        func(record.Type) string
	Presence        func(gateway string, online bool) []byte // It returns nil to say nothing.
	RetainsPresence bool                                     // Coming online replaces a retained will, so the presence may be retained.
}

// Named returns a format of All. A sink with no format key has an empty name, and gets NDJSON.
func Named(name Name) *Format {
	for _, f := range All {
		if f.Name == name {
			return f
		}
	}
	return &ndjsonFormat
}

var everyType = record.TypesOf(record.AllTypes...)

// alerts are the types that other systems have no message for, and that ride on a position there.
var alerts = record.TypesOf(record.TypeCross, record.TypeSignal, record.TypeAlarm)

// appendJSON is for values that cannot fail to encode: text, finite numbers and JSON of our own.
func appendJSON[T any](dst []byte, value T) []byte {
	text, _ := json.Marshal(value)
	return append(dst, text...)
}

// Encoder is a format in use by one sink. It remembers the last position, so assigning an earlier copy to it
// takes back what was encoded since.
type Encoder struct {
	*Format
	Gateway string
	latest  position
}

// NewEncoder returns an encoder that knows no position yet.
func NewEncoder(name Name, gateway string) *Encoder {
	return &Encoder{Format: Named(name), Gateway: gateway}
}

// AppendRecord appends one record, with no line end.
func (e *Encoder) AppendRecord(dst []byte, line *record.Line) []byte {
	if line.Fix != nil {
		e.latest.takeFix(line.Fix)
	} else if line.Event != nil {
		e.latest.takeEvent(line.Event)
	}
	dst = e.encode(dst, line, &e.latest, e.Gateway)
	e.latest.zones = nil
	return dst
}

// AppendBody appends the body of a request.
func (e *Encoder) AppendBody(dst []byte, lines []record.Line) []byte {
	dst = append(dst, e.open...)
	for i := range lines {
		if i > 0 {
			dst = append(dst, e.between...)
		}
		dst = e.AppendRecord(dst, &lines[i])
	}
	return append(dst, e.close...)
}
