package record

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

// Field is a named value of one or more kinds of record.
type Field struct {
	Name   string
	fix    codec[Fix]
	event  codec[Event]
	status codec[Status]
	health codec[Health]
	only   Type // If it is set, no other type has the field, so a table of other types has no column for it.
}

// Fields lists every field in the order in which records have them.
var Fields = []Field{
	{
		Name: "type", fix: constant[Fix](TypeFix), status: constant[Status](TypeStatus), health: constant[Health](TypeHealth),
		event: text(func(e *Event) *Type { return &e.Type }),
	},
	{Name: "id", event: text(func(e *Event) *string { return &e.ID })},
	{Name: "what", status: text(func(s *Status) *What { return &s.What })},
	{
		Name: "consumer", fix: text(func(f *Fix) *string { return &f.Consumer }),
		event:  text(func(e *Event) *string { return &e.Consumer }),
		status: text(func(s *Status) *string { return &s.Consumer }),
		health: text(func(h *Health) *string { return &h.Consumer }),
	},
	{
		Name: "gateway", fix: text(func(f *Fix) *string { return &f.Gateway }),
		event:  text(func(e *Event) *string { return &e.Gateway }),
		status: text(func(s *Status) *string { return &s.Gateway }),
		health: text(func(h *Health) *string { return &h.Gateway }),
	},
	{Name: "seq", fix: count(func(f *Fix) *uint64 { return &f.Fix.Seq })},
	{Name: "zone", event: text(func(e *Event) *string { return &e.Zone })},
	{
		Name: "state", event: text(func(e *Event) *string { return &e.State }),
		status: text(func(s *Status) *string { return &s.State }),
	},
	{Name: "side", only: TypeCross, event: text(func(e *Event) *Side { return &e.Side })},
	{
		Name: "time", fix: moment(func(f *Fix) *time.Time { return &f.Fix.Time }),
		event:  moment(func(e *Event) *time.Time { return &e.Time }),
		status: moment(func(s *Status) *time.Time { return &s.Time }),
		health: moment(func(h *Health) *time.Time { return &h.Time }),
	},
	{
		Name: "date_assumed", fix: flag(func(f *Fix) *bool { return &f.Fix.DateAssumed }),
		event: flag(func(e *Event) *bool { return &e.DateAssumed }),
	},
	{
		Name: "lat", fix: decimal(9, func(f *Fix) *float64 { return &f.Fix.Lat }),
		event: decimal(9, func(e *Event) *float64 { return &e.Lat }).when((*Event).HasPosition),
	},
	{
		Name: "lon", fix: decimal(9, func(f *Fix) *float64 { return &f.Fix.Lon }),
		event: decimal(9, func(e *Event) *float64 { return &e.Lon }).when((*Event).HasPosition),
	},
	{Name: "alt_m", fix: optional(4, func(f *Fix) *gnss.Optional { return &f.Fix.AltM })},
	{
		Name: "speed_mps", fix: optional(4, func(f *Fix) *gnss.Optional { return &f.Fix.SpeedMPS }),
		event: optional(3, func(e *Event) *gnss.Optional { return &e.SpeedMPS }),
	},
	{
		Name: "course_deg", fix: optional(4, func(f *Fix) *gnss.Optional { return &f.Fix.CourseDeg }),
		event: optional(3, func(e *Event) *gnss.Optional { return &e.CourseDeg }),
	},
	{Name: "quality", fix: codec[Fix]{appendQuality, parseQuality}},
	{Name: "satellites", fix: optional(4, func(f *Fix) *gnss.Optional { return &f.Fix.Satellites })},
	{Name: "hdop", fix: optional(4, func(f *Fix) *gnss.Optional { return &f.Fix.HDOP })},
	{
		Name: "accuracy_m", fix: decimal(3, func(f *Fix) *float64 { return &f.Fix.AccuracyM }),
		event: optional(3, func(e *Event) *gnss.Optional { return &e.AccuracyM }),
	},
	{Name: "precision", fix: codec[Fix]{appendPrecision, parsePrecision}},
	{Name: "maybe", fix: list(func(f *Fix) *[]string { return &f.Verdict.Maybe }).when(func(f *Fix) bool { return f.Verdict.Envelope })},
	{Name: "zones", fix: list(func(f *Fix) *[]string { return &f.Verdict.Zones })},
	{Name: "age_ms", fix: codec[Fix]{append: appendAge}},
	{Name: "cause", event: text(func(e *Event) *Cause { return &e.Cause })},
	{Name: "since", event: moment(func(e *Event) *time.Time { return &e.Since })},
	{Name: "lost", event: count(func(e *Event) *uint64 { return &e.Lost })},
	{Name: "inside", event: list(func(e *Event) *[]string { return &e.Inside }).when(func(e *Event) bool { return e.Inside != nil })},
	{Name: "interrupted", event: flag(func(e *Event) *bool { return &e.Interrupted })},
	{Name: "limit_mps", event: optional(3, func(e *Event) *gnss.Optional { return &e.LimitMPS })},
	{Name: "max_speed_mps", event: optional(3, func(e *Event) *gnss.Optional { return &e.MaxSpeedMPS })},
	{Name: "odometer_m", event: optional(1, func(e *Event) *gnss.Optional { return &e.OdometerM })},
	{Name: "distance_m", only: TypeAlarm, event: optional(1, func(e *Event) *gnss.Optional { return &e.DistanceM })},
	{Name: "resent", fix: flag(func(f *Fix) *bool { return &f.Resent }), event: flag(func(e *Event) *bool { return &e.Resent })},
	{Name: "properties", event: codec[Event]{appendProperties, parseProperties}},
	{Name: "sink", status: text(func(s *Status) *string { return &s.Sink })},
	{Name: "rate_hz", status: decimal(3, func(s *Status) *float64 { return &s.RateHz }).when(func(s *Status) bool { return s.RateHz > 0 })},
	{Name: "fixes", status: count(func(s *Status) *uint64 { return &s.Fixes })},
	{Name: "detail", status: text(func(s *Status) *string { return &s.Detail })},
	{Name: "status", health: text(func(h *Health) *status.Status { return &h.Status })},
	{Name: "reasons", health: list(func(h *Health) *[]string { return &h.Reasons })},
	{Name: "version", health: text(func(h *Health) *string { return &h.Version })},
	{Name: "uptime_s", health: decimal(3, func(h *Health) *float64 { return &h.UptimeS })},
	{Name: "signal", health: nested(func(h *Health) *status.Signal { return &h.Signal })},
	{Name: "config", health: text(func(h *Health) *string { return &h.Config })},
	{Name: "layers", health: nested(func(h *Health) *[]status.Layer { return &h.Layers })},
	// This is last so that the columns of a table of fixes keep their places.
	{Name: "heading_deg", fix: optional(4, func(f *Fix) *gnss.Optional { return &f.Fix.HeadingDeg })},
}

// In says whether records of any of these types can have the field.
func (f *Field) In(types Types) bool {
	if f.only != "" {
		return types.Has(f.only)
	}
	return f.fix.append != nil && types.Has(TypeFix) ||
		f.event.append != nil && types.Events() != 0 ||
		f.status.append != nil && types.Has(TypeStatus) ||
		f.health.append != nil && types.Has(TypeHealth)
}

// AppendJSON appends the field's value in the record as JSON, or nothing if the record lacks it.
// It takes no notice of a fix's Omit.
func (f *Field) AppendJSON(dst []byte, l *Line) []byte {
	switch {
	case l.Fix != nil && f.fix.append != nil:
		return f.fix.append(dst, l.Fix)
	case l.Event != nil && f.event.append != nil:
		return f.event.append(dst, l.Event)
	case l.Status != nil && f.status.append != nil:
		return f.status.append(dst, l.Status)
	case l.Health != nil && f.health.append != nil:
		return f.health.append(dst, l.Health)
	}
	return dst
}

// AppendText is AppendJSON, but gives a string bare, and says whether the value is one.
func (f *Field) AppendText(dst []byte, l *Line) (text []byte, isString bool) {
	start := len(dst)
	dst = f.AppendJSON(dst, l)
	if len(dst) == start || dst[start] != '"' {
		return dst, false
	}
	end := len(dst)
	dst, _ = jsontext.AppendUnquote(dst, dst[start:]) // Our own quoting is always valid.
	return slices.Delete(dst, start, end), true
}

// FieldSet is a set of fields, by their place in Fields.
type FieldSet uint64

// FieldsOf returns the set of the named fields.
func FieldsOf(names ...string) (set FieldSet) {
	for i := range Fields {
		if slices.Contains(names, Fields[i].Name) {
			set |= 1 << i
		}
	}
	return set
}

// FieldNames lists the fields that records of any of these types can have.
func FieldNames(types Types) (names []string) {
	for i := range Fields {
		if Fields[i].In(types) {
			names = append(names, Fields[i].Name)
		}
	}
	return names
}

// member is a field of one kind of record.
type member[R kind] struct {
	codec[R]
	key string // with the comma before it and the colon after
	bit FieldSet
}

var (
	fixMembers    = membersOf(func(f *Field) codec[Fix] { return f.fix })
	eventMembers  = membersOf(func(f *Field) codec[Event] { return f.event })
	statusMembers = membersOf(func(f *Field) codec[Status] { return f.status })
	healthMembers = membersOf(func(f *Field) codec[Health] { return f.health })
)

func membersOf[R kind](pick func(*Field) codec[R]) (members []member[R]) {
	for i := range Fields {
		if c := pick(&Fields[i]); c.append != nil {
			members = append(members, member[R]{codec: c, key: `,"` + Fields[i].Name + `":`, bit: 1 << i})
		}
	}
	return members
}

func appendRecord[R kind](dst []byte, members []member[R], r *R, omit FieldSet) []byte {
	start := len(dst)
	for i := range members {
		m := &members[i]
		if omit&m.bit != 0 {
			continue
		}
		keyStart := len(dst)
		dst = append(dst, m.key...)
		valueStart := len(dst)
		dst = m.append(dst, r)
		if len(dst) == valueStart { // The record lacks this field.
			dst = dst[:keyStart]
		}
	}
	dst[start] = '{' // Every record has a type, so this was the comma before that.
	return append(dst, "}\n"...)
}
