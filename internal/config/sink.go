package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

const mostInBatch = 10_000

// sinkKind is a type of sink, with its own keys.
type sinkKind struct {
	name     SinkType
	required string // the one key that it cannot do without
	keys     func(*Sink) []key
}

func sinkKinds() []sinkKind {
	return []sinkKind{
		{Stdout, "type", func(*Sink) []key { return nil }},
		{File, "path", func(s *Sink) []key {
			return []key{
				{"path", "", into(&s.Path, absolutePath)},
				{"max_bytes", "64MiB", into(&s.MaxBytes, size(1<<10))},
				{"keep", "4", into(&s.Keep, integer(0, 1000))},
			}
		}},
		{Exec, "command", func(s *Sink) []key {
			return []key{
				{"command", "", into(&s.Command, command)},
				{"attempts", "3", into(&s.Attempts, integer(1, 1000))},
				{"timeout", "10s", into(&s.Timeout, sinkTimeout)},
			}
		}},
		{Webhook, "url", func(s *Sink) []key {
			return append([]key{
				{"url", "", into(&s.URL, secretURL("http", "https"))},
				{"format", "ndjson", into(&s.Format, formatOf(Webhook))},
				{"timeout", "10s", into(&s.Timeout, sinkTimeout)},
				{"batch", "100", into(&s.Batch, integer(1, mostInBatch))},
				{"gzip", "false", into(&s.Gzip, yesOrNo)},
				{"linger", "", into(&s.Linger, duration(0, day))},
				{"headers", "", each(s.addHeader)},
				{"body", "", into(&s.Body, body)},
				{"hmac_key", "", into(&s.HMACKey, secret)},
				{"answers_html", "false", into(&s.AnswersHTML, yesOrNo)},
			}, s.tlsKeys()...)
		}},
		{MQTT, "url", func(s *Sink) []key {
			return append([]key{
				{"url", "", into(&s.URL, secretURL("mqtt", "mqtts", "ws", "wss"))},
				{"format", "json", into(&s.Format, formatOf(MQTT))},
				{"timeout", "5s", into(&s.Timeout, sinkTimeout)},
				{"topic_per_type", "true", into(&s.ExactTopic, negated(yesOrNo))},
				{"topic", "", s.setTopic},
				{"presence", "", into(&s.Presence, oneOf(PresenceRetained, PresencePlain, PresenceOff))},
				{"retain", "false", into(&s.Retain, yesOrNo)},
				{"max_rate", "", into(&s.MaxRate, number(0.01, 1e6))},
				{"version", "auto", into(&s.Version, wordOr("auto", oneOf(MQTT5, MQTT311)))},
				{"keep_alive", "1m", into(&s.KeepAlive, duration(time.Second, 18*time.Hour))}, // MQTT has 16 bits of seconds
				{"alpn", "", into(&s.ALPN, listOf(mostEntries, protocolName))},
				{"client_id", "", into(&s.ClientID, perGateway(plainText))},
				{"username", "", into(&s.Username, perGateway(plainText))},
				{"password", "", into(&s.Password, secret)},
			}, s.tlsKeys()...)
		}},
	}
}

func sinkTypes() (types []SinkType) {
	for _, kind := range sinkKinds() {
		types = append(types, kind.name)
	}
	return types
}

var sinkTimeout = duration(time.Millisecond, time.Hour)

func (s *Sink) tlsKeys() []key {
	return []key{
		{"ca_file", "", into(&s.CAFile, perGateway(absolutePath))},
		{"cert_file", "", into(&s.CertFile, perGateway(absolutePath))},
		{"key_file", "", into(&s.KeyFile, perGateway(absolutePath))},
	}
}

// kind returns the row of s's type. While s has no type it returns Stdout's, which adds no keys.
func (s *Sink) kind() sinkKind { return sinkKinds()[max(0, slices.Index(sinkTypes(), s.Type))] }

// keys lists the settings of a sink of s's type.
func (s *Sink) keys() []key {
	return append([]key{
		{"type", "", into(&s.Type, oneOf(sinkTypes()...))},
		{"name", "", into(&s.Name, identifier)},
	}, s.kind().keys(s)...)
}

// sinkKeyNames lists the keys of every type.
func sinkKeyNames() []string {
	var all []string
	for _, t := range sinkTypes() {
		for _, name := range names((&Sink{Type: t}).keys()) {
			if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	return all
}

// addSink reads one entry of the last consumer's sinks.
func (c *Config) addSink(v value) error {
	s, err := readSink(v)
	if err != nil {
		return err
	}
	for _, consumer := range c.Consumers {
		for _, other := range consumer.Sinks {
			if s.Path != "" && s.Path == other.Path && (s.MaxBytes != other.MaxBytes || s.Keep != other.Keep) {
				return v.errorf("consumer %s also writes to %s; give both sinks the same max_bytes and keep", consumer.Name, s.Path)
			}
			// A broker drops a client whose id is reused.
			if s.ClientID != "" && s.ClientID == other.ClientID && s.URL == other.URL {
				return v.errorf("consumer %s already has the client_id %q at this broker; give each sink its own", consumer.Name, s.ClientID)
			}
		}
	}

	consumer := &c.Consumers[len(c.Consumers)-1]
	taken := func(name string) bool {
		return slices.ContainsFunc(consumer.Sinks, func(other Sink) bool { return other.Name == name })
	}
	if taken(s.Name) {
		return v.errorf("the name %q is taken by an earlier sink; give each its own", s.Name)
	}
	if s.Name == "" {
		s.Name = string(s.Type)
		s.DefaultName = true
		for n := 2; taken(s.Name); n++ {
			s.Name = fmt.Sprintf("%s-%d", s.Type, n)
		}
	}
	consumer.Sinks = append(consumer.Sinks, s)
	return nil
}

func readSink(v value) (s Sink, err error) {
	given, err := v.section(sinkKeyNames())
	if err != nil {
		return s, err
	}
	// With no type yet, these are the keys that all sinks share.
	if err := given.apply(s.keys()); err != nil {
		return s, err
	}
	if s.Type == "" {
		return s, v.errorf("needs a type: stdout, file, exec, webhook or mqtt")
	}
	own := names(s.keys())
	for _, name := range sinkKeyNames() {
		if foreign, set := given[name]; set && !slices.Contains(own, name) {
			return s, foreign.errorf("is not a key of a sink of type %s, whose keys are %s", s.Type, join(own, "and"))
		}
	}
	if _, set := given[s.kind().required]; !set {
		return s, v.errorf("a sink of type %s needs the key %s", s.Type, s.kind().required)
	}
	filesBefore := v.secrets.filesRead
	if err := given.apply(s.keys()); err != nil {
		return s, err
	}
	if v.secrets.filesRead > filesBefore {
		s.source = &v
	}
	if _, set := given["batch"]; !set && s.Linger > 0 {
		s.Batch = mostInBatch // all that has gathered
	}
	if s.Body != nil {
		if err := s.fitToBody(given); err != nil {
			return s, err
		}
	}
	if s.Type == MQTT && s.Presence == "" {
		s.Presence = presences(format.Named(s.Format))[0]
	}
	return s, s.conflict(v)
}

// conflict finds keys that make no sense together.
func (s *Sink) conflict(v value) error {
	scheme, _, _ := strings.Cut(s.URL.Reveal(), "://")
	unencrypted := scheme != "" && scheme != "https" && scheme != "mqtts" && scheme != "wss"
	f := format.Named(s.Format)
	switch {
	case (s.CertFile == "") != (s.KeyFile == ""):
		return v.errorf("cert_file and key_file go together; give both or neither")
	case s.CAFile+s.CertFile != "" && unencrypted:
		return v.errorf("has TLS files, but %s:// is not encrypted; use %[1]ss://", scheme)
	case s.ALPN != nil && unencrypted:
		return v.errorf("alpn is part of TLS, but %s:// is not encrypted; use %[1]ss://", scheme)
	case s.Password != "" && s.Username == "" && s.URL != "" && !strings.Contains(s.URL.Reveal(), "@"):
		return v.errorf("MQTT sends no password without a username; give one")
	case s.Gzip && !f.Gzip:
		return v.errorf("a server of format %s takes no gzip; leave that key out", s.Format)
	case s.Type == MQTT && !slices.Contains(presences(f), s.Presence):
		return v.errorf("format %s cannot have presence: %s; leave that key out", s.Format, s.Presence)
	case f.WhyNoQuery != "" && strings.Contains(s.URL.Reveal(), "?"):
		return v.errorf("%s; leave out the ? and what follows it", f.WhyNoQuery)
	}
	return nil
}

// checkSinks refuses what a consumer asks of a sink that cannot do it.
func (c *Consumer) checkSinks(given section) error {
	var named []string
	if emit, set := given["emit"]; set {
		named, _ = listOf(mostEntries, plainText)(emit) // The key has been read once without an error.
	}
	for _, s := range c.Sinks {
		if s.Linger > 0 && c.Policy != Spool {
			return given["sinks"].errorf("sink %s has linger, which only a spool's fixes can wait for; set policy: spool", s.Name)
		}
		if s.Body != nil && c.Named == 0 {
			return given["sinks"].errorf("sink %s has a body, and would post it for every fix; give the consumer an emit, such as [alarm, signal]", s.Name)
		}
		for _, name := range named {
			// "event" means those of its types that the format has.
			if t := record.Type(strings.ToLower(name)); t != "event" && !s.Carries(t) {
				return given["emit"].errorf("names %s, which format %s cannot carry; leave it out, or give sink %s a consumer of its own",
					t, s.Format, s.Name)
			}
		}
	}
	return nil
}
