package delivery

import (
	"sync"
	"time"
)

// gnssd stops within 5 s, and delivery takes at most 3.5 s of them. Its share begins when the pipeline has published its
// last event:
//
//	0   to 1.5 s  drainWithin       The logs are synced, and then each sender delivers what waits for it.
//	1.5 to 2.5 s  closeSinksWithin  Calls in progress are cut short, and the sinks are closed. Run then returns.
//	2.5 to 3.5 s  Store.Close       The outbox's owner closes the store, which writes where each cursor has got to.
//
// Each part ends as soon as its work is done. What is not delivered by then stays in the logs for the next start.
const (
	drainWithin      = 1500 * time.Millisecond
	closeSinksWithin = time.Second
	// stopSyncWithin is for each of the two logs, so that a slow disk leaves half of the drain to the sinks.
	stopSyncWithin = drainWithin / 4
)

// stop sees the outbox's goroutines to their end. It closes stored once the senders can read all that has been queued,
// and calls endDrain when their time is up.
func (o *Outbox) stop(running *sync.WaitGroup, stored chan<- struct{}, endDrain func()) {
	drainTimer := time.AfterFunc(drainWithin, endDrain)
	defer drainTimer.Stop()
	timeUp := time.After(drainWithin + closeSinksWithin)

	o.store.Fixes.Hurry()            // The spool is then written while the events are waited for.
	_ = o.store.Sync(stopSyncWithin) // The store reports its own errors.
	close(stored)

	ended := make(chan struct{})
	go func() {
		running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		o.bequeath(o.store.Events, fromEvents)
		o.bequeath(o.store.Fixes, fromFixes)
	case <-timeUp: // Nothing can interrupt a goroutine that a hung disk holds.
	}
}
