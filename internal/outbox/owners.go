package outbox

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/store"
)

// What a cursor reads.
const (
	ofEvents = "events"
	ofFixes  = "fixes"
)

// owner is whose a cursor is. It is the cursor's label in the store.
type owner struct {
	reads, consumer, sink string
	destination           string // a digest, since a URL may be a secret
}

const labelFormat = "%q %q %q %q"

func (o owner) label() string {
	return fmt.Sprintf(labelFormat, o.reads, o.consumer, o.sink, o.destination)
}

func ownerOf(label string) (o owner) {
	_, _ = fmt.Sscanf(label, labelFormat, &o.reads, &o.consumer, &o.sink, &o.destination) // else it is nobody's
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

// match returns, for each present owner, the index of the former one that it is, or -1.
// Two are paired only if neither could as well be paired with another.
func match(former, present []owner) []int {
	matches := make([]int, len(present))
	for i := range matches {
		matches[i] = -1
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
			if matches[i] < 0 {
				presents[likeness(o)] = append(presents[likeness(o)], i)
			}
		}
		for alike, candidates := range presents {
			if left := formers[alike]; len(candidates) == 1 && len(left) == 1 {
				matches[candidates[0]], taken[left[0]] = left[0], true
			}
		}
	}
	return matches
}

// claimCursors returns for each sender the cursor that it had before, or a new one. A backlog that none claims is kept.
func (o *Outbox) claimCursors(log *store.Log, reads string, senders []*sender, maxBytes func(*sender) int64) []*store.Cursor {
	unclaimed := log.Cursors()
	var former, present []owner
	for _, c := range unclaimed {
		former = append(former, ownerOf(c.Label()))
	}
	for _, s := range senders {
		present = append(present, owner{reads, s.consumer.Name, s.settings.Name, destinationOf(s.settings)})
	}
	claimed := make([]*store.Cursor, len(senders))
	for i, was := range match(former, present) {
		if was < 0 {
			claimed[i] = log.AddCursor()
		} else {
			claimed[i], unclaimed[was] = unclaimed[was], nil
			o.noteName(former[was].name(), present[i].name())
		}
		claimed[i].Claim(present[i].label(), maxBytes(senders[i]), senders[i].arrive)
	}
	for i, c := range unclaimed {
		if c == nil {
			continue
		}
		if name := former[i].name(); slices.Contains(slices.Collect(maps.Values(o.renamed)), name) {
			o.noteName(name, SinkName{name.Consumer, name.Sink + "-removed"}) // or another would get its records
		}
		if backlog := c.Stats().Backlog; backlog > 0 && c.Label() != "" {
			o.store.Warn(former[i].unclaimedWarning(backlog))
		} else {
			c.Delete()
		}
	}
	return claimed
}

func (o *Outbox) noteName(former, present SinkName) {
	if _, noted := o.renamed[former]; !noted && former != present {
		o.renamed[former] = present
	}
}

func (o owner) name() SinkName { return SinkName{o.consumer, o.sink} }

func (o owner) unclaimedWarning(backlog uint64) string {
	needs := "event in its emit"
	if o.reads == ofFixes {
		needs = "policy: spool and fix in its emit"
	}
	return fmt.Sprintf("a backlog of %s (%d) is kept for sink %s of consumer %s, which no longer takes it; "+
		"to have it delivered, configure a consumer named %[4]s, with %[5]s, and a sink named %[3]s (a file will do)",
		o.reads, backlog, o.sink, o.consumer, needs)
}
