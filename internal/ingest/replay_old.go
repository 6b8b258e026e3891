package ingest

import (
	"encoding/json"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// NewReplay is StartReplay for callers of Offer.
func NewReplay(index *spatial.Index, g config.Geofence, consumer config.Consumer) (r *Replay) {
	return func() *Replay {
		r = StartReplay(index, g, consumer, ReplayHandler{
			Fix: func(f *record.Fix) {
				if consumer.Emit.Fix {
					r.legacy = f.AppendTo(r.legacy)
				}
			},
			Event: func(e *record.Event, wanted bool) {
				if r.all = append(r.all, *e); wanted && consumer.Emit.Event {
					r.legacy = e.Append(r.legacy)
				}
			},
		})
		return r
	}()
}

// Offer is Play, with the records appended to dst.
func (r *Replay) Offer(dst []byte, f *gnss.Fix) ([]byte, []record.Event) {
	r.legacy, r.all = dst, r.all[:0]
	r.Play(f)
	return r.legacy, r.all
}

// Restore is RestoreState for what Publish was given.
func (p *Pipeline) Restore(state []byte) ([]record.Event, error) {
	if json.Unmarshal(state, &p.whole) != nil {
		p.whole = map[string][]byte{spatial.Version1Key: state}
	}
	return p.RestoreState(p.whole)
}

func (p *Pipeline) publishWhole(publish func([]byte, []record.Event)) func(map[string][]byte, []record.Event) {
	p.whole = map[string][]byte{}
	return func(changes map[string][]byte, events []record.Event) {
		for key, value := range changes {
			if p.whole[key] = value; value == nil {
				delete(p.whole, key)
			}
		}
		state, _ := json.Marshal(p.whole)
		publish(state, events)
	}
}
