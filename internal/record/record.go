// Package record defines what users read: fixes, events, status changes and health, each as one line of JSON.
// One table lists the types and one the fields; every format, filter and parser reads those.
// The same value always gives the same bytes. It does no I/O.
package record

import "iter"

// Line is a record on its way to a sink. JSON ends in a newline.
// The pointer that goes with Type is set, unless the sink only passes the JSON on; a sink keeps and changes none of them.
type Line struct {
	Type   Type
	JSON   []byte
	Fix    *Fix
	Event  *Event
	Status *Status
	Health *Health
}

// Fields yields the fields that the record's JSON has, but for those in except.
func (l *Line) Fields(except FieldSet) iter.Seq[*Field] {
	if l.Fix != nil {
		except |= l.Fix.Omit
	}
	return func(yield func(*Field) bool) {
		for i := range Fields {
			field := &Fields[i]
			if except&(1<<i) != 0 || len(field.AppendJSON(nil, l)) == 0 {
				continue
			}
			if !yield(field) {
				return
			}
		}
	}
}
