package config

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

var sinkTypes = []SinkType{Stdout, File, Exec, Webhook, MQTT}

// keys lists the settings of a sink of s's type.
func (s *Sink) keys() []key {
	timeout := into(&s.Timeout, duration(time.Millisecond, time.Hour))
	tls := []key{
		{"ca_file", "", into(&s.CAFile, absolutePath)},
		{"cert_file", "", into(&s.CertFile, absolutePath)},
		{"key_file", "", into(&s.KeyFile, absolutePath)},
	}
	own := map[SinkType][]key{
		File: {
			{"path", "", into(&s.Path, absolutePath)},
			{"max_bytes", "64MiB", into(&s.MaxBytes, size(1<<10, mostBytes))},
			{"keep", "4", into(&s.Keep, integer(0, 1000))},
		},
		Exec: {
			{"command", "", into(&s.Command, command)},
			{"attempts", "3", into(&s.Attempts, integer(1, 1000))},
			{"timeout", "10s", timeout},
		},
		Webhook: append([]key{
			{"url", "", into(&s.URL, secretURL("http", "https"))},
			{"timeout", "10s", timeout},
			{"batch", "100", into(&s.Batch, integer(1, 10_000))},
			{"headers", "", each(s.addHeader)},
			{"hmac_key", "", into(&s.HMACKey, secret)},
		}, tls...),
		MQTT: append([]key{
			{"url", "", into(&s.URL, secretURL("mqtt", "mqtts"))},
			{"timeout", "5s", timeout},
			{"topic", "", into(&s.Topic, topic)},
			{"client_id", "", into(&s.ClientID, plainText)},
			{"username", "", into(&s.Username, plainText)},
			{"password", "", into(&s.Password, secret)},
		}, tls...),
	}
	return append([]key{
		{"type", "", into(&s.Type, oneOf(sinkTypes...))},
		{"name", "", into(&s.Name, identifier)},
	}, own[s.Type]...)
}

// requiredKey is the one key that a sink of each type cannot do without.
var requiredKey = map[SinkType]string{Stdout: "type", File: "path", Exec: "command", Webhook: "url", MQTT: "url"}

// sinkKeyNames lists the keys of every type.
func sinkKeyNames() []string {
	var all []string
	for _, t := range sinkTypes {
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
		for n := 2; taken(s.Name); n++ {
			s.Name = fmt.Sprintf("%s-%d", s.Type, n)
		}
	}
	consumer.Sinks = append(consumer.Sinks, s)
	return nil
}

func readSink(v value) (s Sink, err error) {
	given, err := v.fields(sinkKeyNames())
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
	if _, set := given[requiredKey[s.Type]]; !set {
		return s, v.errorf("a sink of type %s needs the key %s", s.Type, requiredKey[s.Type])
	}
	if err := given.apply(s.keys()); err != nil {
		return s, err
	}

	scheme, _, _ := strings.Cut(s.URL.Reveal(), "://")
	switch {
	case (s.CertFile == "") != (s.KeyFile == ""):
		return s, v.errorf("cert_file and key_file go together; give both or neither")
	case s.CAFile+s.CertFile != "" && (scheme == "http" || scheme == "mqtt"):
		return s, v.errorf("has TLS files, but %s:// is not encrypted; use %[1]ss://", scheme)
	case s.Password != "" && s.Username == "" && s.URL != "" && !strings.Contains(s.URL.Reveal(), "@"):
		return s, v.errorf("MQTT sends no password without a username; give one")
	}
	return s, nil
}

func command(v value) ([]string, error) {
	items, err := v.oneOrMore(mostWords)
	if err != nil {
		return nil, err
	}
	// The words are never quoted in an error: an argument may be a token.
	if len(items) == 0 || strings.Contains(v.node.Value, " ") {
		return nil, v.errorf("needs a list of the program and each argument, such as [/usr/local/bin/gate, open]; no shell splits it")
	}
	program := plainText
	if strings.Contains(items[0].node.Value, "/") {
		program = absolutePath
	}
	words := make([]string, len(items))
	words[0], err = program(items[0])
	for i := 1; i < len(items) && err == nil; i++ {
		words[i], err = items[i].scalar()
	}
	return words, err
}

func secretURL(schemes ...string) parser[Secret] {
	return func(v value) (Secret, error) {
		text, err := oneLineSecret(v)
		if err != nil || text == "" {
			return "", err
		}
		// The parser's error is left out, since it quotes the URL.
		u, err := url.Parse(text.Reveal())
		if err != nil {
			return "", v.errorf("is not a valid URL; check the port, and percent-encode any of / ? # %% and space in a password")
		}
		if !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" {
			return "", v.errorf("must start with %s://HOST or %s://HOST", schemes[0], schemes[1])
		}
		if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
			return "", v.errorf("has a port that is not from 1 to 65535")
		}
		return Secret(u.Scheme) + text[len(u.Scheme):], nil // the scheme in lower case
	}
}

func topic(v value) (string, error) {
	text, err := plainText(v)
	if text = strings.TrimRight(text, "/"); err == nil && (text == "" || strings.ContainsAny(text, "+#")) {
		err = v.invalid("cannot be published to; give a topic such as gnssd/gw1, without + or #")
	}
	return text, err
}

func (h *Header) keys() []key {
	return []key{
		{"name", "", into(&h.Name, headerName)},
		{"value", "", into(&h.Value, oneLineSecret)},
	}
}

func (s *Sink) addHeader(v value) error {
	var h Header
	given, err := v.decode(h.keys())
	if err != nil {
		return err
	}
	if len(given) < len(h.keys()) {
		return v.errorf("needs both a name and a value")
	}
	s.Headers = append(s.Headers, h)
	return nil
}

func headerName(v value) (string, error) {
	name, err := plainText(v)
	// Not quoted in the error: it may be a whole header, token and all.
	if err == nil && strings.Trim(name, alphanumeric+"!#$%&'*+-.^_`|~") != "" {
		err = v.errorf("is not a header's name, such as X-Api-Key; leave out the colon and the value")
	}
	return name, err
}
