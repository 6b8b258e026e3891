package sink

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"net/http"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// typeOnline is the type of a presence message.
const typeOnline record.Type = "online"

// format is how one kind of server wants its records. Package config says which types each is given, and by which sinks.
type format struct {
	// encode appends one record, with no line end. p is the record's position, or else the last one sent.
	encode func(dst []byte, line *record.Line, p *position, gateway string) []byte

	// For a webhook:
	contentType          string
	open, between, close string // around the records of a request
	single               bool   // a request holds one record
	path                 string // for a URL that has none
	header               func(gateway string) http.Header
	refusalHint          func(gateway string) string

	// For a broker:
	topic    func(gateway string) string
	subtopic func(record.Type) string
	presence func(gateway string, online bool) []byte // nil says nothing
}

var formats = map[config.Format]*format{
	config.NDJSON:      &ndjsonFormat,
	config.JSON:        &jsonFormat,
	config.Traccar:     &traccarFormat,
	config.OwnTracks:   &ownTracksFormat,
	config.ThingsBoard: &thingsBoardFormat,
}

var ndjsonFormat = format{encode: appendOwnJSON, contentType: "application/x-ndjson", between: "\n", close: "\n"}

var jsonFormat = format{
	encode:      appendOwnJSON,
	contentType: "application/json", open: "[", between: ",", close: "]",
	topic:    func(gateway string) string { return "gnssd/" + gateway },
	subtopic: func(t record.Type) string { return "/" + string(t) },
	presence: func(gateway string, online bool) []byte {
		return appendJSON(nil, struct {
			Type    record.Type `json:"type"`
			Gateway string      `json:"gateway"`
			Online  bool        `json:"online"`
		}{typeOnline, gateway, online})
	},
}

func appendOwnJSON(dst []byte, line *record.Line, _ *position, _ string) []byte {
	return append(dst, bytes.TrimSuffix(line.JSON, []byte("\n"))...)
}

// appendJSON is for values that cannot fail to encode: text, finite numbers and JSON of our own.
func appendJSON[T any](dst []byte, value T) []byte {
	text, _ := json.Marshal(value)
	return append(dst, text...)
}

// position is what the formats of other systems take from a fix or an event.
type position struct {
	time     time.Time
	known    bool
	lat, lon float64
	zones    []string // of a fix; they last only as long as its line

	accuracyM, altM, speedMPS, courseDeg, hdop, satellites gnss.Optional
}

// The fields that a consumer can leave out of those formats. They cannot do without the others.
var (
	altField        = record.FieldsOf("alt_m")
	speedField      = record.FieldsOf("speed_mps")
	courseField     = record.FieldsOf("course_deg")
	hdopField       = record.FieldsOf("hdop")
	satellitesField = record.FieldsOf("satellites")
	zonesField      = record.FieldsOf("zones")
)

func (p *position) takeFix(r *record.Fix) {
	kept := func(field record.FieldSet, value gnss.Optional) gnss.Optional {
		value.Valid = value.Valid && r.Omit&field == 0
		return value
	}
	f := r.Fix
	*p = position{
		time: f.Time, known: true, lat: f.Lat, lon: f.Lon, accuracyM: gnss.Some(f.AccuracyM),
		altM: kept(altField, f.AltM), speedMPS: kept(speedField, f.SpeedMPS), courseDeg: kept(courseField, f.CourseDeg),
		hdop: kept(hdopField, f.HDOP), satellites: kept(satellitesField, f.Satellites),
	}
	if r.Omit&zonesField == 0 {
		p.zones = r.Verdict.Zones
	}
}

// longestLag is how far an event can be dated before a record that has gone ahead of it. Fixes may be doubted for
// 15 minutes before they give their events.
const longestLag = 20 * time.Minute

// takeEvent does not turn the time back, since a crossing is dated between two fixes and the later may have gone
// already. A time that is further ahead than that can explain was a wrong date, and is dropped.
func (p *position) takeEvent(e *record.Event) {
	if e.Time.After(p.time) || p.time.Sub(e.Time) > longestLag {
		p.time = e.Time
	}
	if e.HasPosition() {
		*p = position{
			time: p.time, known: true, lat: e.Lat, lon: e.Lon,
			accuracyM: e.AccuracyM, speedMPS: e.SpeedMPS, courseDeg: e.CourseDeg,
		}
	}
}

// encoder is a format in use by one sink.
type encoder struct {
	*format
	gateway string
	latest  position
}

func newEncoder(name config.Format, env Environment) encoder {
	return encoder{format: cmp.Or(formats[name], &ndjsonFormat), gateway: env.gateway()}
}

func (e *encoder) appendRecord(dst []byte, line *record.Line) []byte {
	if line.Fix != nil {
		e.latest.takeFix(line.Fix)
	} else if line.Event != nil {
		e.latest.takeEvent(line.Event)
	}
	dst = e.encode(dst, line, &e.latest, e.gateway)
	e.latest.zones = nil
	return dst
}

func (e *encoder) appendBody(dst []byte, lines []record.Line) []byte {
	dst = append(dst, e.open...)
	for i := range lines {
		if i > 0 {
			dst = append(dst, e.between...)
		}
		dst = e.appendRecord(dst, &lines[i])
	}
	return append(dst, e.close...)
}

// fieldsOf yields the fields that a record's JSON has, but for some.
func fieldsOf(line *record.Line, except record.FieldSet) iter.Seq[*record.Field] {
	if line.Fix != nil {
		except |= line.Fix.Omit
	}
	return func(yield func(*record.Field) bool) {
		for i := range record.Fields {
			field := &record.Fields[i]
			if except&(1<<i) == 0 && len(field.AppendJSON(nil, line)) > 0 && !yield(field) {
				return
			}
		}
	}
}
