package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gnssd/gnssd/internal/record/format"
)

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
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(items); i++ {
		words[i], err = items[i].scalar()
		if err != nil {
			return nil, err
		}
	}
	return words, nil
}

func secretURL(schemes ...string) parser[Secret] {
	return func(v value) (Secret, error) {
		typed, err := oneLineSecret(v)
		if err != nil {
			return "", err
		}
		text, err := v.withGateway(typed.Reveal())
		if err != nil || text == "" {
			return "", err
		}
		// The parser's error is left out, since it quotes the URL.
		u, err := url.Parse(text)
		if err != nil {
			return "", v.errorf("is not a valid URL; check the port, and percent-encode any of / ? # %% and space in a password")
		}
		if !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" {
			return "", v.errorf("must start with %s://HOST", strings.Join(schemes, "://HOST or "))
		}
		if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
			return "", v.errorf("has a port that is not from 1 to 65535")
		}
		return Secret(u.Scheme + text[len(u.Scheme):]), nil // the scheme in lower case
	}
}

// setTopic keeps a last slash only in an exact topic. It is read after topic_per_type.
func (s *Sink) setTopic(v value) (err error) {
	s.Topic, err = perGateway(plainText)(v)
	if err != nil {
		return err
	}
	if !s.ExactTopic {
		s.Topic = strings.TrimRight(s.Topic, "/")
	}
	if s.Topic == "" || strings.ContainsAny(s.Topic, "+#") {
		return v.invalid("cannot be published to; give a topic such as gnssd/gw1, without + or #")
	}
	return nil
}

// formatOf reads one of the formats that a type of sink can use.
func formatOf(sink SinkType) parser[format.Name] {
	var choices []format.Name
	for _, f := range format.All {
		if sink == Webhook && f.ContentType != "" || sink == MQTT && f.Topic != nil {
			choices = append(choices, f.Name)
		}
	}
	return oneOf(choices...)
}

func protocolName(v value) (string, error) {
	name, err := plainText(v)
	if len(name) > 255 {
		err = v.invalid("is longer than the 255 bytes that TLS allows")
	}
	return name, err
}

func negated(parse parser[bool]) parser[bool] {
	return func(v value) (bool, error) {
		on, err := parse(v)
		return !on, err
	}
}

func (h *Header) keys() []key {
	return []key{
		{"name", "", into(&h.Name, headerName)},
		{"value", "", into(&h.Value, oneLineSecret)},
	}
}

func header(v value) (h Header, err error) {
	given, err := v.decode(h.keys())
	if err == nil && len(given) < len(h.keys()) {
		err = v.errorf("needs both a name and a value")
	}
	return h, err
}

func (s *Sink) addHeader(v value) error {
	h, err := header(v)
	s.Headers = append(s.Headers, h)
	return err
}

func headerName(v value) (string, error) {
	name, err := plainText(v)
	// The name is not quoted in the error, since it may be a whole header, token and all.
	if err == nil && strings.Trim(name, alphanumeric+"!#$%&'*+-.^_`|~") != "" {
		err = v.errorf("is not a header's name, such as X-Api-Key; leave out the colon and the value")
	}
	return name, err
}
