package ntrip

import (
	"errors"
	"time"
)

const (
	// Casters ban a client that keeps calling in vain.
	politeWait, longestPoliteWait = 10 * time.Second, 5 * time.Minute
	// A link that drops, or is away, is no burden to the caster.
	linkWait, longestLinkWait = time.Second, 30 * time.Second
	// steadyAfter is how long corrections must flow for their end to be a new outage.
	steadyAfter = 45 * time.Second
)

// A redial is when and how to make the next call.
type redial struct {
	wait    time.Duration
	version int
}

// A call is how one connection went.
type call struct {
	err       error // why it ended
	corrected bool
	heardFor  time.Duration // from its start to the last correction
}

func (r redial) after(c call) redial {
	switch {
	case c.corrected && c.heardFor >= steadyAfter:
		r.wait = linkWait
	case c.corrected:
		r.wait = min(max(2*r.wait, linkWait), longestLinkWait)
	case errors.Is(c.err, errUnreachable):
		r.wait = min(max(2*r.wait, politeWait), longestLinkWait)
	default:
		r.wait = min(max(2*r.wait, politeWait), longestPoliteWait)
		r.version = versionAfter(c.err, r.version)
	}
	return r
}

// versionAfter picks the version to follow a call that gave nothing. Most casters of version 1 answer a request of
// version 2 in their own way, but some hang up on it. Any other caster may hang up once
// too, so version 1 is tried for only one call at a time.
func versionAfter(err error, version int) int {
	switch {
	case errors.Is(err, errLogin): // it understood the request
		return version
	case errors.Is(err, errNoAnswer) && version == 2:
		return 1
	}
	return 2
}
