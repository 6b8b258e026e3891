package ingest

import (
	"fmt"
	"hash/fnv"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Replay is the pipeline under the block policy: the same gate, index, tracker and records, run on the caller's
// goroutine. Nothing is shed, no clock is read, and the same fixes always give the same bytes.
type Replay struct {
	consumer  config.Consumer
	gate      gate
	crossings *crossings
	verdict   record.Verdict
	events    []record.Event
}

// NewReplay returns a replay that writes what consumer would.
func NewReplay(index *spatial.Index, g config.Geofence, consumer config.Consumer) *Replay {
	return &Replay{
		consumer:  consumer,
		gate:      newGate(consumer.Sample, consumer.Burst),
		crossings: newCrossings(index, g, ""),
	}
}

// Offer appends the records that f gives rise to. It also returns the events that f confirmed, whether the
// consumer writes them or not; they are valid until the next call.
func (r *Replay) Offer(dst []byte, f *gnss.Fix) ([]byte, []record.Event) {
	if r.crossings.runID == "" {
		r.crossings.runID = recordingID(f)
	}
	if r.gate.admits(f.Time) && r.consumer.Emit.Fix {
		r.crossings.index.Exact(f.Lon, f.Lat, &r.verdict)
		dst = record.Fix{Consumer: r.consumer.Name, Fix: f, Verdict: &r.verdict}.Append(dst)
	}
	r.events = r.crossings.step(f.Point(), r.crossings.index, r.events[:0])
	for i := range r.events {
		if r.events[i].Consumer = r.consumer.Name; r.consumer.Emit.Event {
			dst = r.events[i].Append(dst)
		}
	}
	return dst, r.events
}

// recordingID is the same on every replay of one recording, and differs between recordings.
func recordingID(first *gnss.Fix) string {
	h := fnv.New64a()
	fmt.Fprint(h, first.Time.UnixMilli(), first.Lat, first.Lon)
	return fmt.Sprintf("%016x", h.Sum64())
}
