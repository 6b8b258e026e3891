package health

import (
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	maxClients = 64
	// A connection keeps its place for this long once others wait for one.
	idleGrace   = 50 * time.Millisecond
	activeGrace = time.Second

	// maxAnswers bounds the answers in memory for one guarded path. Other paths do not wait behind them.
	maxAnswers = 3
)

// clients bounds the open connections. When it is full the stalest gives way to a newcomer, because a limit that
// turned newcomers away would let idle connections lock out /healthz.
type clients struct {
	serving sync.WaitGroup

	mu        sync.Mutex
	safeUntil map[net.Conn]time.Time
}

func newClients() *clients { return &clients{safeUntil: make(map[net.Conn]time.Time)} }

// changed is http.Server's ConnState hook. A new connection is reported from the accept loop, so while this waits
// for a place, later ones stay in the kernel's queue.
func (c *clients) changed(conn net.Conn, state http.ConnState) {
	if state == http.StateNew {
		c.serving.Add(1)
		for !c.makeRoom(time.Now()) {
			time.Sleep(idleGrace / 10)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, held := c.safeUntil[conn]
	switch {
	case state == http.StateClosed:
		delete(c.safeUntil, conn)
		c.serving.Done()
	case state == http.StateActive && held:
		c.safeUntil[conn] = time.Now().Add(activeGrace)
	case state == http.StateNew || held:
		c.safeUntil[conn] = time.Now().Add(idleGrace)
	}
}

// makeRoom reports whether there is a place, if need be by closing a connection that has had its grace.
func (c *clients) makeRoom(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.safeUntil) < maxClients {
		return true
	}
	var stalest net.Conn
	earliest := now
	for conn, until := range c.safeUntil {
		if until.Before(earliest) {
			stalest = conn
			earliest = until
		}
	}
	if stalest == nil {
		return false
	}
	delete(c.safeUntil, stalest)
	_ = stalest.Close()
	return true
}

// wait returns when the goroutine of every connection has ended.
func (c *clients) wait() { c.serving.Wait() }

// turns lets only as many requests run at once as it has capacity.
type turns chan struct{}

func (t turns) take(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case t <- struct{}{}:
			defer func() { <-t }()
			next(w, r)
		case <-r.Context().Done():
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}
}
