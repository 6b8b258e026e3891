package record

import (
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

// Health is a gateway's news of itself, for an office that cannot reach it. It holds no position and no secret.
type Health struct {
	Consumer string
	Gateway  string
	Time     time.Time // the wall clock
	Status   status.Status
	Reasons  []string
	Version  string
	UptimeS  float64
	Signal   status.Signal
	Config   string // the digest of the configuration's file; empty if there is none
	Layers   []status.Layer
}

// Line encodes the health into memory of its own.
func (h Health) Line() Line {
	return Line{Type: TypeHealth, JSON: appendRecord(nil, healthMembers, &h, 0), Health: &h}
}
