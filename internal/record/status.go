package record

import (
	"strconv"
	"time"
)

// What is the subject of a status record.
type What string

// The subjects of status records.
const (
	WhatLadder   What = "ladder"
	WhatShedding What = "shedding"
	WhatReceiver What = "receiver"
	WhatRate     What = "rate"
	WhatDeadline What = "deadline"
	WhatZones    What = "zones"
	WhatSink     What = "sink"
	WhatStore    What = "store"
)

// Status says that a condition began or ended.
type Status struct {
	What     What
	Consumer string // empty, until it is addressed, when the condition concerns every consumer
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
	dst := appendString([]byte(`{"type":"status","what":`), string(s.What))
	dst = appendString(append(dst, `,"consumer":`...), s.Consumer)
	dst = appendString(append(dst, `,"state":`...), s.State)
	dst = appendTime(append(dst, `,"time":`...), s.Time)
	if s.Sink != "" {
		dst = appendString(append(dst, `,"sink":`...), s.Sink)
	}
	if s.RateHz > 0 {
		dst = AppendDecimal(append(dst, `,"rate_hz":`...), s.RateHz, 3)
	}
	if s.Fixes > 0 {
		dst = strconv.AppendUint(append(dst, `,"fixes":`...), s.Fixes, 10)
	}
	if s.Detail != "" {
		dst = appendString(append(dst, `,"detail":`...), s.Detail)
	}
	return Line{Type: TypeStatus, JSON: append(dst, "}\n"...)}
}
