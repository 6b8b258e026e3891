// Package record defines what users read: fixes, events and status changes, each as one line of JSON.
// The same value always gives the same bytes. It does no I/O.
package record

// Type is a record's "type".
type Type string

// The record types. Enter, exit, dwell and gap are the events.
const (
	TypeFix    Type = "fix"
	TypeEnter  Type = "enter"
	TypeExit   Type = "exit"
	TypeDwell  Type = "dwell"
	TypeGap    Type = "gap"
	TypeStatus Type = "status"
)

// Line is an encoded record on its way to a sink. JSON ends in a newline.
type Line struct {
	Type Type
	JSON []byte
}
