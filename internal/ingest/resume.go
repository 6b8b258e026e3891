package ingest

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Save brings the stored state up to date, and returns a copy for Resume.
func (r *Replay) Save() map[string][]byte {
	for key, value := range r.engine.Changes() {
		r.stored[key] = value
		if value == nil {
			delete(r.stored, key)
		}
	}
	return maps.Clone(r.stored)
}

// Resume goes on from the state that another replay of the same input saved at this place. It gives a gap, as a Restart
// does. It returns the prefix of the ids from here on, which is new, since the events between were not counted.
func (r *Replay) Resume(index *spatial.Index, g config.Geofence, saved map[string][]byte) (run string) {
	r.Flush()
	h := fnv.New64a()
	fmt.Fprint(h, saved) // A map is printed in the order of its keys.
	r.ids = geofence.IDs{Run: fmt.Sprintf("%016x", h.Sum64())}
	r.stored = map[string][]byte{}
	maps.Copy(r.stored, saved)
	r.begin(index, g)
	_ = r.engine.Restore(r.stored) // After an error the engine starts afresh, as it does where nothing was saved.
	r.engine.Seamless()
	return r.ids.Run
}

// TellStanding hands on an enter for each open visit, and returns those.
func (r *Replay) TellStanding() []record.Event {
	r.events = r.engine.Standing()
	r.handOn()
	return slices.Clone(r.events)
}
