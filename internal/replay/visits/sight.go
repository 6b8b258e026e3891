package visits

import (
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

// sight says whether gnssd has seen all that happened since the event that began a visit or a trip.
type sight struct {
	run       string    // the start of the daemon that gave the event
	seenUntil time.Time // the start of the first gap in the track since; zero if there was none
	broken    bool      // there was a gap that cannot be placed in time
}

func sightFrom(e *record.Event) sight {
	run, _ := splitID(e.ID)
	return sight{run: run}
}

func (s *sight) gap(e *record.Event) {
	inTrack := e.Cause == record.CauseNoFix || e.Cause == record.CauseRestart
	startKnown := !e.Since.IsZero() && !e.Since.After(e.Time)
	if !inTrack || !startKnown {
		s.broken = true
	} else if s.seenUntil.IsZero() {
		s.seenUntil = e.Since
	}
}

// reaches reports whether all was seen up to the event that ends the visit or the trip.
func (s *sight) reaches(end *record.Event) bool {
	if s.broken {
		return false
	}
	if !s.seenUntil.IsZero() {
		// An exit or a stop is confirmed late, so it may follow a gap in the track that began after it.
		return !end.Time.After(s.seenUntil)
	}
	// The consumer may take no gaps, but an exit tells of them, and the ids show a restart.
	run, _ := splitID(end.ID)
	return !end.Interrupted && run == s.run
}

// lasted returns the time between two ends, if both are known and the clock did not go back.
func lasted(began, ended time.Time) (d time.Duration, known bool) {
	if began.IsZero() || ended.IsZero() || ended.Before(began) {
		return 0, false
	}
	return ended.Sub(began), true
}
