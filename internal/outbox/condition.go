package outbox

import "time"

const (
	// unansweredAfter is how long a record may wait on one call before the sink is down.
	unansweredAfter = 5 * time.Second

	// Delays run from the start of the attempt that failed, so that a slow failure is not waited for twice.
	firstDelay = 250 * time.Millisecond
	lastDelay  = 5 * time.Second

	// reconnectAfter keeps a broker that hangs up at once from being called in a loop.
	reconnectAfter = time.Second
)

// condition decides whether a sink is down, and when to try it next.
type condition struct {
	trouble    string // why the last attempt went wrong
	unanswered bool   // the call in progress has taken too long
	inWrite    bool   // a Write has gone wrong, so only a Write can show that the sink is back

	failing  bool // attempts are being spaced out
	delay    time.Duration
	retryAt  time.Time
	connect  bool // Ready should be called at retryAt, even if no record waits
	wantsFix bool // only a live position can show whether the sink refuses everything
}

// down returns why the sink is down, or "".
func (c *condition) down() string {
	if c.trouble == "" && c.unanswered {
		return "it has left a record waiting for " + unansweredAfter.String()
	}
	return c.trouble
}

// fail notes an attempt that ran from began to now. Jitter, from 0 to 1, spreads a fleet's retries.
func (c *condition) fail(began, now time.Time, reason string, retryAfter time.Duration, jitter float64) {
	c.trouble, c.failing, c.connect, c.wantsFix = reason, true, true, false
	c.delay = min(max(2*c.delay, firstDelay), lastDelay)
	c.retryAt = began.Add(c.delay - time.Duration(jitter*float64(c.delay/4)))
	if asked := now.Add(retryAfter); asked.After(c.retryAt) {
		c.retryAt = asked
	}
}

// reject notes a record that the sink will never take. The next may follow at once.
func (c *condition) reject(reason string) { *c = condition{trouble: reason, inWrite: true} }

// succeed notes a record that the sink took.
func (c *condition) succeed() { *c = condition{} }

// connected notes that Ready succeeded with no record to follow.
func (c *condition) connected() {
	if c.connect = false; !c.inWrite {
		c.succeed()
	}
}

// disconnected notes that an idle connection dropped.
func (c *condition) disconnected(now time.Time) {
	if at := now.Add(reconnectAfter); !c.connect {
		c.connect, c.retryAt = true, at
	}
}

// admits reports whether a live position may be tried. A failing sink gets one only when its retry is due, Ready has
// succeeded, and nothing else waited to try it with.
func (c *condition) admits(now time.Time) bool {
	return !c.failing || c.wantsFix || !c.connect && !now.Before(c.retryAt)
}
