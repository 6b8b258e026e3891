package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gnssd/gnssd/internal/record/format"
)

// These bounds also end a loop or a tower of YAML anchors.
const (
	maxBodyBytes = 64 << 10
	maxBodyDepth = 32
)

// inBraces finds what may be meant as a blank.
var inBraces = regexp.MustCompile(`\{\w+\}`)

// body reads a webhook's body. Any part of it may be a secret, so its errors give a line and quote no key or value.
func body(v value) (*format.Body, error) {
	if v.node.Kind != yaml.MappingNode || namesSecret(v.node) || bareBlank(v.node) != "" {
		return nil, v.errorf(`needs "key: value" lines, such as message: "{text}"`)
	}
	var b bodyReader
	return &b.Body, b.add(v, 0)
}

// fitToBody has the sink post JSON, one record a request, and refuses the keys that ask for anything else.
func (s *Sink) fitToBody(given section) error {
	for _, name := range []string{"format", "batch", "linger"} {
		if overruled, set := given[name]; set {
			return overruled.errorf("does not go with body, which is posted as JSON for each record; leave one of them out")
		}
	}
	s.Format = format.JSON
	s.Batch = 1
	return nil
}

// bodyReader turns YAML into a body, in the order in which it was typed.
type bodyReader struct{ format.Body }

func (b *bodyReader) add(v value, depth int) error {
	var err error
	switch {
	case depth > maxBodyDepth:
		return v.errorf("is nested more than %d deep; look for an anchor that holds itself", maxBodyDepth)
	case namesSecret(v.node):
		err = b.addSecret(v)
	case bareBlank(v.node) != "":
		err = b.addString(v, bareBlank(v.node))
	case v.node.Kind == yaml.MappingNode:
		err = b.addMapping(v, depth)
	case v.node.Kind == yaml.SequenceNode:
		err = b.addList(v, depth)
	default:
		err = b.addScalar(v)
	}
	if err == nil && b.Size() > maxBodyBytes {
		return v.errorf("is larger than %s; shorten it", formatSize(maxBodyBytes))
	}
	return err
}

// onlyKey returns the key of a mapping that has just one.
func onlyKey(n *yaml.Node) string {
	if n.Kind != yaml.MappingNode || len(n.Content) != 2 {
		return ""
	}
	return n.Content[0].Value
}

func namesSecret(n *yaml.Node) bool { return onlyKey(n) == "file" || onlyKey(n) == "credential" }

// bareBlank returns a blank such as {text} that was typed without quotes, which makes it a mapping to YAML.
func bareBlank(n *yaml.Node) string {
	if onlyKey(n) == "" || n.Style != yaml.FlowStyle || !isBlank(n.Content[1]) {
		return ""
	}
	return "{" + onlyKey(n) + "}"
}

func (b *bodyReader) addMapping(v value, depth int) error {
	b.AddJSON("{")
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		at := v.inner("", pair[0])
		name, err := at.scalar()
		switch {
		case err != nil:
			return err
		case at.node.ShortTag() == "!!merge":
			return at.errorf("cannot merge with <<; write the keys out")
		case lines[name] != 0:
			return at.errorf("has this key on line %d already; keep one of them", lines[name])
		case len(lines) > 0:
			b.AddJSON(",")
		}
		lines[name] = pair[0].Line
		b.addQuoted(name)
		b.AddJSON(":")
		if err := b.add(v.inner("", pair[1]), depth+1); err != nil {
			return err
		}
	}
	b.AddJSON("}")
	return nil
}

func (b *bodyReader) addList(v value, depth int) error {
	b.AddJSON("[")
	for i, node := range v.node.Content {
		if i > 0 {
			b.AddJSON(",")
		}
		if err := b.add(v.inner("", node), depth+1); err != nil {
			return err
		}
	}
	b.AddJSON("]")
	return nil
}

// addSecret adds a stored secret as it is, whatever braces it holds.
func (b *bodyReader) addSecret(v value) error {
	text, err := storedSecret(v)
	b.addQuoted(text.Reveal())
	return err
}

// addScalar keeps a number's digits. One that JSON cannot spell, such as 0123 or +4912345, is text.
func (b *bodyReader) addScalar(v value) error {
	text, err := v.scalar()
	if err != nil {
		return err
	}
	switch tag := v.node.ShortTag(); {
	case tag == "!!null":
		b.AddJSON("null")
	case tag == "!!bool":
		b.AddJSON(strings.ToLower(text))
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(text)):
		b.AddJSON(text)
	default:
		return b.addString(v, text)
	}
	return nil
}

// addString adds text with blanks. Braces round any other word stay, unless that looks like a slip.
func (b *bodyReader) addString(v value, text string) error {
	b.AddJSON(`"`)
	known := format.BlankNames()
	done := 0
	for _, found := range inBraces.FindAllStringIndex(text, -1) {
		name := text[found[0]+1 : found[1]-1]
		if slices.Contains(known, name) {
			b.AddText(text[done:found[0]])
			b.AddBlank(name)
			done = found[1]
		} else if meant := nearest(name, known); meant != "" {
			return v.errorf("has a word in braces that is no field of a record; did you mean {%s}?", meant)
		}
	}
	b.AddText(text[done:])
	b.AddJSON(`"`)
	return nil
}

func (b *bodyReader) addQuoted(text string) {
	b.AddJSON(`"`)
	b.AddText(text)
	b.AddJSON(`"`)
}
