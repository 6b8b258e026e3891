package geofence

import "github.com/gnssd/gnssd/internal/record"

// interruptions marks the exit of a visit that had a gap in it, for a consumer that takes no gaps. It holds the zones
// of such visits. Nothing need be stored, since a restart is itself a gap.
type interruptions map[string]bool

func (zones interruptions) mark(events []record.Event) {
	for i := range events {
		e := &events[i]
		switch e.Type {
		case record.TypeGap:
			for _, zone := range e.Inside {
				zones[zone] = true
			}
		case record.TypeEnter:
			// A gap also lists the visits that begin as it ends.
			delete(zones, e.Zone)
		case record.TypeExit:
			e.Interrupted = zones[e.Zone]
			delete(zones, e.Zone)
		}
	}
}
