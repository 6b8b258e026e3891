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

	// firstQuiet is how long a sink stays down with no record to try it with.
	firstQuiet = 10 * time.Second
	lastQuiet  = time.Hour
)

// condition decides whether a sink is down, and when to try it next.
type condition struct {
	trouble    string // why the last attempt went wrong
	unanswered bool   // the call in progress has taken too long

	failed    bool // attempts are being spaced out
	inReady   bool // it was Ready that failed, so Ready can show that the sink is back
	delay     time.Duration
	retryAt   time.Time
	connect   bool // Ready is owed, though no record may wait
	connectAt time.Time
	wantedAt  time.Time     // when a record last came for the sink while it was in trouble
	quiet     time.Duration // doubles whenever the sink was taken to be back without proof
}

// down returns why the sink is down, or "".
func (c *condition) down() string {
	if c.trouble == "" && c.unanswered {
		return "it has left a record waiting for " + unansweredAfter.String()
	}
	return c.trouble
}

// fail notes an attempt that ran from began to now. Jitter, from 0 to 1, spreads a fleet's retries.
func (c *condition) fail(began, now time.Time, reason string, inReady bool, retryAfter time.Duration, jitter float64) {
	c.trouble, c.failed, c.inReady, c.connect, c.wantedAt = reason, true, inReady, true, now
	c.delay = min(max(2*c.delay, firstDelay), lastDelay)
	c.retryAt = began.Add(c.delay - time.Duration(jitter*float64(c.delay/4)))
	if asked := now.Add(retryAfter); asked.After(c.retryAt) {
		c.retryAt = asked
	}
}

// reject notes a record that the sink will never take. The next may follow at once.
func (c *condition) reject(now time.Time, reason string) {
	*c = condition{trouble: reason, wantedAt: now, quiet: c.quiet}
}

// succeed notes a record that the sink took.
func (c *condition) succeed() { *c = condition{connect: c.connect, connectAt: c.connectAt} }

// ready notes that Ready succeeded; idle says that no record is about to put the sink to the test.
func (c *condition) ready(idle bool) {
	c.connect = false
	if idle && c.inReady {
		c.succeed()
	}
}

// lose notes that an idle connection dropped.
func (c *condition) lose(now time.Time) { c.connect, c.connectAt = true, now.Add(reconnectAfter) }

// admits reports whether a live position may be tried. After a failure that is only once Ready has been asked.
func (c *condition) admits(now time.Time) bool {
	return !c.failed || !c.connect && !now.Before(c.retryAt)
}

// chore is what a lane's worker does next.
type chore int

const (
	rest chore = iota
	deliver
	connect
	forgive
)

// next returns the chore and the time that it is due, which may have passed.
func (c *condition) next(pending bool) (chore, time.Time) {
	switch {
	case pending:
		return deliver, c.retryAt
	case c.connect:
		return connect, later(c.retryAt, c.connectAt)
	case c.trouble != "":
		return forgive, c.wantedAt.Add(max(c.quiet, firstQuiet))
	}
	return rest, time.Time{}
}

// forgive takes the sink to be back. Only a record shows whether a webhook or a command works, and none has come.
func (c *condition) forgive() {
	*c = condition{quiet: min(2*max(c.quiet, firstQuiet), lastQuiet)}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
