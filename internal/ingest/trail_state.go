package ingest

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// State is where things stand now.
type State struct {
	Fix       *gnss.Fix // the last believed fix of this run; nil before there is one
	Read      time.Time // when a fix last said that the receiver is there
	Moving    bool
	OdometerM float64
	Inside    []Visit // by zone
}

// Visit is a zone that has been entered and not yet exited.
type Visit struct {
	Zone  string
	Since time.Time // the time of its enter
}

// State returns where things stand. It is safe to call from any goroutine.
func (p *Pipeline) State() State { return State{} }

// State returns where things stand after the fixes so far. Its Fix is nil.
func (r *Replay) State() State { return State{} }
