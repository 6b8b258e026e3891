package ingest

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

func TestConflationSparesTheNewestFixesThatWerePicked(t *testing.T) {
	const picked, spared = 6, 4
	for _, oneIn := range []int{1, 10} {
		synctest.Test(t, func(t *testing.T) {
			settings := consumerOf("main", time.Second, config.DropOldest, picked)
			settings.Sample = time.Duration(oneIn) * time.Second
			c := newConsumer(settings, config.Default().Ladder, new(rig).onStatus, time.Now())
			c.outlet, c.claimMax = new(fakeSink), batchMax
			offered, index := 0, lapZones(t)
			offerPicked := func(n int) {
				for range n * oneIn {
					offered++
					c.offer(&gnss.Fix{Seq: uint64(offered), Time: time.Unix(int64(offered), 0), Read: time.Now()}, index)
				}
			}

			// A worker holds half of the fixes while the sink has no room, and the others come meanwhile.
			b := new(batch)
			offerPicked(picked / 2)
			c.claim(b)
			c.check(b)
			offerPicked(picked / 2)
			time.Sleep(2 * overtakenAfter)
			c.ladder.mode = status.Degraded
			c.cost.sink.add(time.Now(), 9*time.Millisecond, spared)

			written := len(c.take(b, batchMax))
			if written+c.queue.size != spared || c.ledger.Conflated != picked-spared {
				t.Errorf("with one fix in %d picked: %d written, %d queued and %d conflated", oneIn, written, c.queue.size, c.ledger.Conflated)
			}
		})
	}
}
