package record

import "time"

// What is the subject of a status record.
type What string

// The subjects of status records.
const (
	WhatLadder      What = "ladder"
	WhatShedding    What = "shedding"
	WhatReceiver    What = "receiver"
	WhatRate        What = "rate"
	WhatDeadline    What = "deadline"
	WhatZones       What = "zones"
	WhatSink        What = "sink"
	WhatCorrections What = "corrections"
	WhatChrony      What = "chrony"
	WhatRecorder    What = "recorder"
	WhatStore       What = "store"
)

// Status says that a condition began or ended.
type Status struct {
	What     What
	Consumer string // empty, until it is addressed, when the condition concerns every consumer
	Gateway  string
	State    string
	Time     time.Time // the wall clock
	Sink     string
	RateHz   float64
	Fixes    uint64 // what the condition cost, when it ends
	Detail   string // one sentence for a person; never a position or a secret
	Trouble  bool   // a condition begins, so it is logged as a warning; not part of the record
}

// Line encodes the status into memory of its own.
func (s Status) Line() Line {
	return Line{Type: TypeStatus, JSON: appendRecord(nil, statusMembers, &s, 0), Status: &s}
}
