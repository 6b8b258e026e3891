package record

import (
	"fmt"
	"slices"
	"strings"
)

// Type is a record's "type".
type Type string

// The record types. All but fix, status and health are events.
const (
	TypeFix       Type = "fix"
	TypeEnter     Type = "enter"
	TypeExit      Type = "exit"
	TypeDwell     Type = "dwell"
	TypeGap       Type = "gap"
	TypeApproach  Type = "approach"
	TypeOverspeed Type = "overspeed"
	TypeStop      Type = "stop"
	TypeMove      Type = "move"
	TypeCross     Type = "cross"
	TypeSignal    Type = "signal"
	TypeAlarm     Type = "alarm"
	TypeStatus    Type = "status"
	TypeHealth    Type = "health"
)

// AllTypes lists the types. A type's place is its bit in Types, which is never stored.
var AllTypes = []Type{
	TypeFix, TypeEnter, TypeExit, TypeDwell, TypeGap, TypeApproach, TypeOverspeed, TypeStop, TypeMove,
	TypeCross, TypeSignal, TypeAlarm, TypeStatus, TypeHealth,
}

// IsEvent says whether records of this type have an id and are delivered durably.
func (t Type) IsEvent() bool { return t != TypeFix && t != TypeStatus && t != TypeHealth }

// Types is a set of types.
type Types uint32

// CrossingTypes is what the word "event" stands for in emit, and DefaultTypes what an unset emit does.
var (
	CrossingTypes = TypesOf(TypeEnter, TypeExit, TypeDwell, TypeGap)
	DefaultTypes  = TypesOf(TypeFix, TypeStatus) | CrossingTypes
	eventTypes    = TypesOf(AllTypes...) &^ TypesOf(TypeFix) &^ DaemonTypes
)

// DaemonTypes are about a running gnssd, so a replay has none.
var DaemonTypes = TypesOf(TypeStatus, TypeHealth)

// TypesOf returns the set of the given types.
func TypesOf(types ...Type) (set Types) {
	for _, t := range types {
		if i := slices.Index(AllTypes, t); i >= 0 {
			set |= 1 << i
		}
	}
	return set
}

// ParseTypes reads one word of emit: a type, or "event".
func ParseTypes(word string) (Types, error) {
	word = strings.ToLower(strings.TrimSpace(word))
	if word == "event" {
		return CrossingTypes, nil
	}
	if set := TypesOf(Type(word)); set != 0 {
		return set, nil
	}
	return 0, fmt.Errorf("is not one of event, %v", TypesOf(AllTypes...))
}

// Has says whether t is in the set.
func (s Types) Has(t Type) bool { return s&TypesOf(t) != 0 }

// Events returns the event types in the set.
func (s Types) Events() Types { return s & eventTypes }

// List returns the types in the set.
func (s Types) List() []Type {
	return slices.DeleteFunc(slices.Clone(AllTypes), func(t Type) bool { return !s.Has(t) })
}

func (s Types) String() string {
	var words []string
	for _, t := range s.List() {
		words = append(words, string(t))
	}
	return strings.Join(words, ", ")
}
