package outbox

import (
	"crypto/sha256"
	"fmt"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/store"
)

// What a queue holds.
const (
	ofEvents = "events"
	ofFixes  = "fixes"
)

// owner is whose a queue is. It is the queue's label in the store.
type owner struct {
	holds, consumer, sink string
	destination           string // a digest, since a URL may be a secret
}

const labelFormat = "%q %q %q %q"

func (o owner) label() string {
	return fmt.Sprintf(labelFormat, o.holds, o.consumer, o.sink, o.destination)
}

func ownerOf(label string) (o owner) {
	_, _ = fmt.Sscanf(label, labelFormat, &o.holds, &o.consumer, &o.sink, &o.destination) // else it is nobody's
	return o
}

func destinationOf(c config.Sink) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", c.Type, c.Path, c.Command, c.URL.Reveal(), c.Topic))
	return fmt.Sprintf("%x", digest[:8])
}

// likenesses are the ways in which a former owner and a present one may be the same, surest first. The
// destination comes before the name because default names shift when a sink is taken off the list.
var likenesses = []func(owner) owner{
	func(o owner) owner { return o },
	func(o owner) owner { o.sink = ""; return o },                 // the sink was renamed
	func(o owner) owner { o.consumer = ""; return o },             // the consumer was
	func(o owner) owner { o.destination = ""; return o },          // the address was corrected
	func(o owner) owner { o.consumer, o.sink = "", ""; return o }, // both were renamed
}

// inherit returns, for each present owner, the index of the former one that it is heir to, or -1.
// Two are paired only if neither could as well be paired with another.
func inherit(former, present []owner) []int {
	heirTo := make([]int, len(present))
	for i := range heirTo {
		heirTo[i] = -1
	}
	taken := make([]bool, len(former))
	for _, likeness := range likenesses {
		formers, presents := map[owner][]int{}, map[owner][]int{}
		for i, o := range former {
			if !taken[i] {
				formers[likeness(o)] = append(formers[likeness(o)], i)
			}
		}
		for i, o := range present {
			if heirTo[i] < 0 {
				presents[likeness(o)] = append(presents[likeness(o)], i)
			}
		}
		for alike, heirs := range presents {
			if left := formers[alike]; len(heirs) == 1 && len(left) == 1 {
				heirTo[heirs[0]], taken[left[0]] = left[0], true
			}
		}
	}
	return heirTo
}

// claim is a lane's need of a queue.
type claim struct {
	owner    owner
	maxBytes int64
	wake     func()
	queue    **store.Queue // where to put it
}

// handOut meets each claim with the queue that it inherits or a new one. A backlog without an heir is kept.
func handOut(s *store.Store, claims []claim) {
	queues := s.Queues()
	var former, present []owner
	for _, q := range queues {
		former = append(former, ownerOf(q.Label()))
	}
	for _, c := range claims {
		present = append(present, c.owner)
	}
	for i, from := range inherit(former, present) {
		c := claims[i]
		if from < 0 {
			*c.queue = s.NewQueue()
		} else {
			*c.queue, queues[from] = queues[from], nil
		}
		(*c.queue).Claim(c.owner.label(), c.maxBytes, c.wake)
	}
	for i, q := range queues {
		if q == nil {
			continue
		}
		if backlog := q.Stats().Backlog; backlog > 0 {
			s.Warn(former[i].orphanWarning(backlog))
		} else {
			q.Delete()
		}
	}
}

func (o owner) orphanWarning(backlog uint64) string {
	needs := "event in its emit"
	if o.holds == ofFixes {
		needs = "policy: spool and fix in its emit"
	}
	return fmt.Sprintf("a backlog of %s (%d) is kept for sink %s of consumer %s, which no longer takes it; "+
		"to have it delivered, configure a consumer named %[4]s, with %[5]s, and a sink named %[3]s (a file will do)",
		o.holds, backlog, o.sink, o.consumer, needs)
}
