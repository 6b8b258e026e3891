package soak

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

type consumer struct {
	name, settings string
	emit           record.Types
	spool          bool          // its sinks are owed every fix
	maxAge         time.Duration // as in settings
	budgetMS       float64       // likewise, where the records show their age
	sinks          []destination
}

type destination struct {
	name      string
	transport transport
	format    *format
	unique    bool // it has a unique key on id, and answers 409 to a request with a repeat in it
}

type transport int

const (
	toFile transport = iota
	toStdout
	toWebhook
	toBroker
)

var (
	fixes  = record.TypesOf(record.TypeFix)
	health = record.TypesOf(record.TypeHealth)
	visits = record.TypesOf(record.TypeEnter, record.TypeExit)
	events = record.TypesOf(record.AllTypes...).Events()
)

// The first sink is the witness: no fault keeps an event from it, so the others are held to what it got.
var consumers = []*consumer{
	{name: "fleet", emit: fixes | events | health, settings: "sample: 2s", budgetMS: 2000, sinks: []destination{
		{name: "witness", transport: toFile, format: ndjson},
		{name: "ndjson", transport: toWebhook, format: ndjson},
		{name: "json", transport: toWebhook, format: jsonArray},
		{name: "thingsboard", transport: toWebhook, format: thingsBoard},
		{name: "mqtt-json", transport: toBroker, format: jsonArray},
		{name: "mqtt-thingsboard", transport: toBroker, format: thingsBoard},
	}},
	{name: "tracking", emit: fixes | visits | record.TypesOf(record.TypeOverspeed), settings: "policy: spool, sample: 2s", sinks: []destination{
		{name: "traccar", transport: toWebhook, format: traccar},
	}},
	{name: "home", emit: fixes | visits, settings: "sample: 2s", sinks: []destination{
		{name: "owntracks", transport: toWebhook, format: ownTracks},
		{name: "mqtt-owntracks", transport: toBroker, format: ownTracks},
	}},
	{name: "office", emit: events | health, settings: "workers: 1", sinks: []destination{
		{name: "unique-key", transport: toWebhook, format: jsonArray, unique: true},
		{name: "mqtt-events", transport: toBroker, format: jsonArray},
	}},
	{name: "gate", emit: record.CrossingTypes, settings: "max_age: 6s", maxAge: 6 * time.Second, sinks: []destination{
		{name: "max-age", transport: toWebhook, format: ndjson},
	}},
	{name: "screen", emit: record.DefaultTypes, settings: "latency_budget: 250ms, capacity: 58", budgetMS: 250, sinks: []destination{
		{name: "stdout", transport: toStdout, format: ndjson},
	}},
	{name: "archive", emit: fixes, settings: "policy: spool", spool: true, sinks: []destination{
		{name: "spool-file", transport: toFile, format: ndjson},
		{name: "spool-webhook", transport: toWebhook, format: ndjson},
	}},
}

// outcome is what a server and its link do with one request or message.
type outcome int

const (
	taken      outcome = iota
	answerLost         // taken, and then the link hangs up
	silence            // taken, and no answer ever comes
	hangUp
	refused     // the answer blames the record
	serverError // it blames nothing
	unavailable // it blames the server
	conflict
)

// trouble is a time in which a share of the attempts have one of some outcomes.
type trouble struct {
	span
	share    float64
	outcomes []outcome
}

// arrival is a record that a sink has taken.
type arrival struct {
	at       time.Time
	answered bool
	epoch    int    // of a fix
	event    *entry // nil for a fix
}

// sink is the far end of one of gnssd's sinks.
type sink struct {
	destination
	consumer *consumer
	tb       testing.TB
	drive    *drive

	mu         sync.Mutex
	random     *rand.Rand
	arrivals   []arrival
	troubles   []trouble
	has        map[string]bool // by key
	turnedAway map[string]bool
	poisoned   map[string]bool // events that it will never take
	poisonNext bool
	healths    int
	findings   []string
}

func newSink(s *soak, c *consumer, d destination) *sink {
	return &sink{
		destination: d, consumer: c, tb: s.T, drive: &s.receiver.drive, random: rand.New(rand.NewPCG(*seed, s.random.Uint64())),
		has: map[string]bool{}, turnedAway: map[string]bool{}, poisoned: map[string]bool{},
	}
}

// open starts the far end, and returns the sink's keys for gnssd.
func (k *sink) open(s *soak, streams *streams) string {
	switch k.transport {
	case toFile:
		streams.followFile(k, s.daemon.Path(k.name+".jsonl"))
		return fmt.Sprintf("type: file, path: %s.jsonl, max_bytes: 64GiB", k.name)
	case toStdout:
		streams.followStdout(k)
		return "type: stdout"
	case toWebhook:
		return fmt.Sprintf("type: webhook, format: %s, url: %q", k.format.name, serveHTTP(k))
	default:
		return fmt.Sprintf("type: mqtt, format: %s, timeout: 10s, url: %q", k.format.name, relayMQTT(k, s.broker.Addr))
	}
}

func (k *sink) networked() bool { return k.transport == toWebhook || k.transport == toBroker }

func (k *sink) carries(t record.Type) bool { return k.consumer.emit.Has(t) }

// upset begins a trouble, unless the sink has taken nothing since the last. To fail a record through one outage and
// then at random is to single it out, which gnssd rightly holds against the record.
func (k *sink) upset(t trouble) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.troubles) > 0 && !k.tookEventOrSpooledFixSince(k.troubles[len(k.troubles)-1].to) {
		return
	}
	k.troubles = append(k.troubles, t)
}

func (k *sink) tookEventOrSpooledFixSince(t time.Time) bool {
	for _, a := range slices.Backward(k.arrivals) {
		if a.event != nil || k.consumer.spool {
			return a.at.After(t)
		}
	}
	return false
}

// poison has the sink refuse its next new event for good.
func (k *sink) poison() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.poisonNext = true
}

func (k *sink) mend() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.poisonNext = false
	for i := range k.troubles {
		if k.troubles[i].to.After(time.Now()) {
			k.troubles[i].to = time.Now()
		}
	}
}

// read returns the records in a line, a request or a message.
func (k *sink) read(body []byte) []entry {
	entries, err := k.format.read(body)
	if err != nil {
		k.tb.Errorf("%s: cannot read %q: %v", k.name, body, err)
	}
	for i := range entries {
		e := &entries[i]
		e.ahead = k.drive.unstep(&e.Record)
		if e.key != "" {
			e.key = k.format.key(e.Record)
		}
	}
	return entries
}

// decide says what becomes of an attempt.
func (k *sink) decide(entries []entry) outcome {
	k.mu.Lock()
	defer k.mu.Unlock()
	result := k.byLink()
	if result <= silence {
		result = max(result, k.byRecords(entries))
	}
	if result > silence {
		for _, e := range entries {
			k.turnedAway[e.key] = true
		}
	}
	return result
}

func (k *sink) byLink() outcome {
	if len(k.troubles) == 0 {
		return taken
	}
	t := k.troubles[len(k.troubles)-1]
	if time.Now().After(t.to) || k.random.Float64() >= t.share {
		return taken
	}
	return t.outcomes[k.random.IntN(len(t.outcomes))]
}

func (k *sink) byRecords(entries []entry) outcome {
	for _, e := range entries {
		if k.poisonNext && e.Type == record.TypeEnter && !k.has[e.key] {
			k.poisoned[e.key] = true
			k.poisonNext = false
		}
		if k.poisoned[e.key] {
			return refused
		}
		if k.unique && k.has[e.key] {
			return conflict
		}
	}
	return taken
}

func (k *sink) take(entries []entry, answered bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, e := range entries {
		a := arrival{at: time.Now(), answered: answered}
		switch {
		case e.Type == record.TypeFix:
			a.epoch = k.drive.epochOf(e.Time)
			k.checkFix(e)
		case e.key != "":
			a.event = new(e)
			k.has[e.key] = true
		case e.Type == record.TypeHealth:
			k.healths++
			continue
		default:
			continue
		}
		k.arrivals = append(k.arrivals, a)
	}
}

// checkFix judges a fix as it comes, since there are too many to keep whole.
func (k *sink) checkFix(f entry) {
	const ubxRoundingDeg = 2e-7
	sent := k.drive.at(f.Time)
	lon, lat, _, _ := sent.reported(0)
	if math.Hypot(lon-f.Lon, lat-f.Lat) > ubxRoundingDeg || f.ahead != sent.ahead {
		k.findings = append(k.findings, "a fix that was never sent: "+describe(f.Record))
	}
	if k.consumer.budgetMS > 0 && f.AgeMS > k.consumer.budgetMS {
		k.findings = append(k.findings, fmt.Sprintf("a fix %v ms old: %s", f.AgeMS, describe(f.Record)))
	}
}
