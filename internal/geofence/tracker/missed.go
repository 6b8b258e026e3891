package tracker

import (
	"maps"
	"slices"

	"github.com/gnssd/gnssd/internal/record"
)

// noteMissed notes that the receiver moves on from the last point, and may pass zones of the layers that have yet to load.
func (t *Tracker) noteMissed() {
	for _, layer := range t.visits.index.Awaited() {
		if _, noted := t.missedSince[layer]; !noted {
			t.missedSince[layer] = t.last.UnixMilli
		}
	}
}

// tellMissed gives one gap for those of the missed layers that have now loaded. It forgets any that have been removed.
func (t *Tracker) tellMissed(now *moment) {
	index := t.visits.index
	var starts []int64
	for layer, since := range t.missedSince {
		if index.HasLayer(layer) {
			starts = append(starts, since)
		}
	}
	maps.DeleteFunc(t.missedSince, func(layer string, _ int64) bool { return !slices.Contains(index.Awaited(), layer) })
	if len(starts) > 0 {
		gap := now.event(record.TypeGap, record.CauseNoLayer)
		gap.Since = utc(slices.Min(starts))
		t.visits.emitGap(gap)
	}
}
