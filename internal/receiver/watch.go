package receiver

import "context"

// A watch is what Run's goroutine sleeps for. Whoever changes the controller's state tests it, so an epoch that
// changes nothing costs no wake-up, and a condition that holds for only one epoch is not missed.
type watch struct {
	// holds is called on any goroutine, with the controller's lock held. It only reads.
	holds      func() bool
	connection int // the loss of this connection ends the wait as well

	met  bool    // holds has been true
	seen cadence // as it was at that moment
}

// await sleeps until a watch is met, its connection is lost or ctx ends. It returns the watch as it then stands.
func (c *Controller) await(ctx context.Context, w watch) watch {
	c.mu.Lock()
	c.wake.Clear()
	c.watch = w
	c.checkWatch()
	c.mu.Unlock()

	select {
	case <-c.wake:
	case <-ctx.Done():
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	w = c.watch
	c.watch = watch{}
	return w
}

// checkWatch wakes Run's goroutine if its wait is over. The caller holds the lock.
func (c *Controller) checkWatch() {
	w := &c.watch
	if w.holds == nil || w.met {
		return
	}
	if w.holds() {
		w.met = true
		w.seen = c.cadence
	}
	if w.met || w.connection != c.connections {
		c.wake.Send()
	}
}
