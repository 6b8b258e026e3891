// Package record defines what users read: fixes, events and status changes, each as one line of JSON.
// One table lists the types and one the fields; every format, filter and parser reads those.
// The same value always gives the same bytes. It does no I/O.
package record

// Line is a record on its way to a sink. JSON ends in a newline.
// The pointer that goes with Type is set, for formats other than JSON; a sink keeps and changes none of them.
type Line struct {
	Type   Type
	JSON   []byte
	Fix    *Fix
	Event  *Event
	Status *Status
}
