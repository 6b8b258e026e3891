package ingest

import (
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
