package delivery

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

// What a cursor reads.
const (
	ofEvents = "events"
	ofFixes  = "fixes"
)

// owner describes the sink that a cursor belongs to. It is stored as the cursor's label, so that the sink can be
// recognised at the next start even if its name or address has changed.
type owner struct {
	reads, consumer, sink string

	// These are digests, since any part of a URL may be a secret. Only a sink with a URL has the last two.
	recipient   string // the destination, and all that picks an account or a topic there
	destination string
	endpoint    string // without the login and the query, where tokens usually are
	server      string // the scheme, host and port

	gone        bool // no sink claimed the cursor at the last start
	defaultName bool // the sink was given no name; labels do not keep this
}

// labelFormat only grows at its end. Labels of older releases stop after the destination, or before the recipient.
const labelFormat = "%q %q %q %q %q %q %t %q"

func (o owner) label() string {
	return fmt.Sprintf(labelFormat, o.reads, o.consumer, o.sink, o.destination, o.endpoint, o.server, o.gone, o.recipient)
}

// ownerOf reads a label, and leaves empty what the label does not say.
func ownerOf(label string) (o owner) {
	_, _ = fmt.Sscanf(label, labelFormat, &o.reads, &o.consumer, &o.sink, &o.destination, &o.endpoint, &o.server, &o.gone, &o.recipient)
	return o
}

var defaultPorts = map[string]string{"http": "80", "https": "443", "ws": "80", "wss": "443", "mqtt": "1883", "mqtts": "8883"}

func newOwner(reads, consumer string, c config.Sink) owner {
	o := owner{reads: reads, consumer: consumer, sink: c.Name, defaultName: c.DefaultName}
	o.destination = digest("%q %q %q %q %q", c.Type, c.Path, c.Command, c.URL.Reveal(), c.Topic)
	o.recipient = recipientAt(o.destination, c)
	u, err := url.Parse(c.URL.Reveal())
	if err != nil || u.Host == "" {
		return o
	}
	o.server = digest("%q %q %q", u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
	o.endpoint = digest("%q %q %q", o.server, u.Path, c.Topic)
	return o
}

// recipientAt leaves out password and hmac_key. People choose those, so a digest would let a guess be confirmed.
func recipientAt(destination string, c config.Sink) string {
	var headers []string
	for _, h := range c.Headers {
		headers = append(headers, h.Name, h.Value.Reveal())
	}
	var body []byte
	if c.Body != nil {
		body = c.Body.Fill(&record.Line{}, "")
	}
	return digest("%q %q %q %q %q %q %q", destination, c.Format, c.Username, c.ClientID, c.CertFile, headers, body)
}

func digest(format string, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, format, parts...))
	return fmt.Sprintf("%x", sum[:8])
}

func (o owner) name() SinkName { return SinkName{o.consumer, o.sink} }

// claimCursors returns for each sender the cursor that it had before, or a new one. A backlog that none claims is kept.
func (o *Outbox) claimCursors(log *store.Log, reads string, senders []*sender, maxBytes func(*sender) int64) []*store.Cursor {
	cursors := log.Cursors()
	var former, present []owner
	for _, c := range cursors {
		former = append(former, ownerOf(c.Label()))
	}
	for _, s := range senders {
		present = append(present, newOwner(reads, s.consumer.Name, s.settings))
	}
	matches := match(former, present)
	claimed := make([]*store.Cursor, len(senders))
	for i, was := range matches {
		if was < 0 {
			claimed[i] = log.AddCursor()
		} else {
			claimed[i] = cursors[was]
			o.noteName(former[was].name(), present[i].name())
		}
		claimed[i].Claim(present[i].label(), maxBytes(senders[i]), senders[i].arrive)
	}
	for was, c := range cursors {
		if !slices.Contains(matches, was) {
			name := o.nameUnclaimed(former[was].name(), former, present)
			o.keepUnclaimed(c, former[was], name)
		}
	}
	return claimed
}

// keepUnclaimed keeps the backlog that an owner has left, under this name. A cursor with no backlog is deleted, and so
// is one that damage has left without a label, since no sink could claim it.
func (o *Outbox) keepUnclaimed(c *store.Cursor, left owner, name SinkName) {
	backlog := c.Stats().Backlog
	if backlog == 0 || c.Label() == "" {
		c.Delete()
		return
	}
	left.consumer = name.Consumer
	left.sink = name.Sink
	left.gone = true
	c.Claim(left.label(), math.MaxInt64, func() {})
	o.store.Warn(left.unclaimedWarning(backlog))
}

// nameUnclaimed returns the name under which to keep what a sink has left. No other sink may have it, or that one would
// get the set-aside records, and no sink could be added to claim the backlog.
func (o *Outbox) nameUnclaimed(was SinkName, former, present []owner) SinkName {
	isTaken := func(name SinkName) bool { return slices.Contains(slices.Collect(maps.Values(o.renamed)), name) }
	name, followed := o.renamed[was] // The other log may have settled the name already.
	if !followed {
		name = was
	}
	if !anyNamed(present, name) && (followed || !isTaken(name)) {
		return name
	}
	const longestStem = 50 // This leaves room for the ending in a name of 64 bytes.
	removed := name.Sink[:min(len(name.Sink), longestStem)] + "-removed"
	name.Sink = removed
	for n := 2; anyNamed(present, name) || anyNamed(former, name) || isTaken(name); n++ {
		name.Sink = fmt.Sprintf("%s-%d", removed, n)
	}
	o.noteName(was, name)
	return name
}

func anyNamed(owners []owner, name SinkName) bool {
	return slices.ContainsFunc(owners, func(o owner) bool { return o.name() == name })
}

// noteName notes what a sink is called now. If the two logs disagree, the first to be claimed decides.
func (o *Outbox) noteName(former, present SinkName) {
	if _, noted := o.renamed[former]; !noted {
		o.renamed[former] = present
	}
}

// followRenames gives the set-aside records, and the requests that wait, the present names of their sinks.
func (o *Outbox) followRenames() {
	maps.DeleteFunc(o.renamed, func(former, present SinkName) bool { return former == present })
	err := o.setAside.rename(o.renamed)
	if err == nil {
		err = renameRequests(o.store.Disk, o.filesAtOpen, o.renamed)
	}
	if err != nil {
		o.store.Warn(fmt.Sprintf("the records in %s, or a request about them, keep the former name of a sink: %v", store.SetAsideFile, err))
	}
}

// RenamedIn returns, by the names in a state folder, those that its sinks have among these consumers.
// It knows of none if the logs cannot be read.
func RenamedIn(dir string, consumers []config.Consumer) map[SinkName]SinkName {
	var present []owner
	for _, c := range consumers {
		for _, s := range c.Sinks {
			present = append(present, newOwner("", c.Name, s))
		}
	}
	renamed := map[SinkName]SinkName{}
	logs, _ := store.Labels(dir)
	for _, labels := range logs {
		var former []owner
		for _, label := range labels {
			former = append(former, ownerOf(label))
		}
		for i, was := range match(former, present) {
			if was >= 0 {
				renamed[former[was].name()] = present[i].name()
			}
		}
	}
	return renamed
}

func (o owner) unclaimedWarning(backlog uint64) string {
	needs := "event in its emit"
	if o.reads == ofFixes {
		needs = "policy: spool and fix in its emit"
	}
	return fmt.Sprintf("a backlog of %s (%d) is kept for sink %s of consumer %s, which no longer takes it; "+
		"to have it delivered, configure a consumer named %[4]s, with %[5]s, and add a sink with name: %[3]s (a file will do)",
		o.reads, backlog, o.sink, o.consumer, needs)
}
