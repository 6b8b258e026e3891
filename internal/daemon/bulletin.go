package daemon

import (
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

const (
	// healthEvery is the longest time between two health records, so that silence tells an office something.
	healthEvery = time.Hour
	// healthLookGap keeps a fast tick from taking more than two snapshots a second.
	healthLookGap = time.Second / 2
)

// bulletin decides when a health record is due.
type bulletin struct {
	lookedAt time.Time
	last     record.Health // zero until one has been sent
}

// wantsLook reports whether it is time for another snapshot.
func (b *bulletin) wantsLook(now time.Time) bool { return now.Sub(b.lookedAt) >= healthLookGap }

// look returns the record for a snapshot, and whether it is to be sent.
func (b *bulletin) look(now time.Time, h status.Health, configDigest string) (news record.Health, due bool) {
	b.lookedAt = now
	news = record.Health{
		Time: now, Status: h.Status, Reasons: health.Redacted(h).Reasons, Version: h.Version, UptimeS: h.UptimeS,
		Signal: h.Signal, Config: configDigest, Layers: h.Zones.Layers,
	}
	if now.Sub(b.last.Time) < healthEvery && sameNews(b.last, news) {
		return news, false
	}
	b.last = news
	return news, true
}

// sameNews compares the reasons only by their number, since their words hold figures that keep changing.
func sameNews(a, b record.Health) bool {
	sameVerdict := a.Status == b.Status && len(a.Reasons) == len(b.Reasons) && a.Signal.State == b.Signal.State
	return sameVerdict && slices.Equal(a.Layers, b.Layers)
}
