package delivery

import (
	"slices"
	"strings"
)

// A likeness is a reason to think that a former owner and a present one are the same.
type likeness func(was, is owner) bool

// likenesses are tried in this order, the surest first. None goes by a default name, which shifts as the list of sinks changes.
var likenesses = []likeness{
	inOneConsumer(sameRecipient),
	underChosenName(sameRecipient),
	sameRecipient,
	inOneConsumer(sameDestination),
	underChosenName(sameDestination),
	sameChosenName,
	sameDestination,
	inOneConsumer(sameEndpoint),
	sameEndpoint,
	inOneConsumer(sameServer),
	sameServer,
}

func sameChosenName(was, is owner) bool  { return was.name() == is.name() && !is.defaultName }
func sameRecipient(was, is owner) bool   { return was.recipient == is.recipient }
func sameDestination(was, is owner) bool { return was.destination == is.destination }
func sameEndpoint(was, is owner) bool    { return was.endpoint != "" && was.endpoint == is.endpoint }
func sameServer(was, is owner) bool      { return was.server != "" && was.server == is.server }

func underChosenName(alike likeness) likeness {
	return func(was, is owner) bool { return was.sink == is.sink && !is.defaultName && alike(was, is) }
}

func inOneConsumer(alike likeness) likeness {
	return func(was, is owner) bool { return was.consumer == is.consumer && alike(was, is) }
}

// samePlace is the last likeness, among the owners that no other has paired. A default name stands for a place in a
// list, so it says nothing once the list has grown or shrunk, or where the address points to another sink.
func samePlace(former, present []owner) likeness {
	return func(was, is owner) bool {
		if was.gone || was.name() != is.name() || countListedWith(was, former) != countListedWith(is, present) {
			return false
		}
		return sameServer(was, is) || !slices.ContainsFunc(present, func(other owner) bool { return sameServer(was, other) })
	}
}

// countListedWith counts the owners whose default names come from the same series as o's, such as file and file-2.
func countListedWith(o owner, owners []owner) (count int) {
	series := func(o owner) SinkName { return SinkName{o.consumer, strings.TrimRight(o.sink, "-0123456789")} }
	for _, other := range owners {
		if !other.gone && series(other) == series(o) {
			count++
		}
	}
	return count
}

// match returns, for each present owner, the index of the former one that it is, or -1.
func match(former, present []owner) []int {
	p := pairing{former: slices.Clone(former), present: slices.Clone(present), matches: slices.Repeat([]int{-1}, len(present))}
	for _, alike := range likenesses {
		p.pair(alike)
	}
	p.pair(samePlace(p.former, p.present))
	return p.matches
}

// pairing is a match under way. An owner that has been paired is blanked.
type pairing struct {
	former, present []owner
	matches         []int
}

// pair pairs two owners only if neither could as well be paired with another.
func (p *pairing) pair(alike likeness) {
	candidates := make([][]int, len(p.present)) // for each present owner, the former ones that are like it
	suitors := make([]int, len(p.former))       // for each former owner, how many present ones are like it
	for i, is := range p.present {
		for j, was := range p.former {
			if is.sink != "" && was.sink != "" && alike(was, is) {
				candidates[i] = append(candidates[i], j)
				suitors[j]++
			}
		}
	}
	for i, found := range candidates {
		if len(found) == 1 && suitors[found[0]] == 1 {
			p.matches[i] = found[0]
			p.present[i] = owner{}
			p.former[found[0]] = owner{}
		}
	}
}
