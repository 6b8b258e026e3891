package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// origin is where values come from: a file, or else a default, a variable or a flag.
type origin struct {
	file    string
	secrets *secrets
	gateway string // the name that {gateway} stands for
}

// value is what was typed for one key, with all that an error about it must name.
type value struct {
	origin
	key  string // such as consumers[0].workers, GNSSD_LOG_LEVEL or --device
	node *yaml.Node
}

func (o origin) text(key, text string) value {
	return value{o, key, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}}
}

func (o origin) list(key string, texts []string) value {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, text := range texts {
		list.Content = append(list.Content, o.text(key, text).node)
	}
	return value{o, key, list}
}

func (o origin) emptyMapping(key string) value {
	return value{o, key, &yaml.Node{Kind: yaml.MappingNode}}
}

// inner is the value of a node below v.
func (v value) inner(suffix string, node *yaml.Node) value {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{v.origin, strings.TrimPrefix(v.key+suffix, "."), node}
}

func (v value) errorf(format string, args ...any) error {
	var place string
	if v.file != "" {
		place = fmt.Sprintf("%s:%d: ", v.file, v.node.Line)
	}
	if v.key != "" {
		place += v.key + ": "
	}
	return fmt.Errorf("%s%w", place, fmt.Errorf(format, args...))
}

// invalid is errorf with the value quoted first. It is never for a secret.
func (v value) invalid(format string, args ...any) error {
	return v.errorf("%s %s", quote(v.node.Value), fmt.Sprintf(format, args...))
}

// quote shows typed text, up to where a secret might start: in a URL put under the wrong key,
// or on a following line that YAML has joined to this one.
func quote(text string) string {
	const longest = 60
	shown := text
	if scheme, _, found := strings.Cut(shown, "://"); found {
		shown = scheme + "://"
	}
	if word, rest, _ := strings.Cut(shown, " "); strings.ContainsAny(rest, ":=") {
		shown = word
	}
	if runes := []rune(shown); len(runes) > longest {
		shown = string(runes[:longest])
	}
	if shown != text {
		shown += "..."
	}
	return strconv.Quote(shown)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank tells a null that was left empty from one that was spelt out.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

// scalar returns a single value exactly as it was typed, so that 0123 and no stay what they are.
func (v value) scalar() (string, error) {
	switch n := v.node; {
	case n.Kind != yaml.ScalarNode:
		return "", v.errorf("needs a single value, not a list or keys; put quotes round text that starts with [ or {")
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		return "", v.errorf("YAML tags are not supported; put quotes round text that starts with !")
	case isBlank(n):
		return "", v.errorf("has no value; give one, or remove the line")
	case n.Style == 0 && strings.IndexAny(n.Value, "“”„‘’") == 0:
		return "", v.errorf(`starts with a curly quote; use straight ones (")`)
	case strings.ContainsRune(n.Value, 0):
		return "", v.errorf("holds a NUL character; remove it")
	default:
		return n.Value, nil
	}
}

// items returns the entries of a list. With every entry commented out, a list is null.
func (v value) items(most int) ([]value, error) {
	switch {
	case isNull(v.node):
		return nil, nil
	case v.node.Kind != yaml.SequenceNode:
		return nil, v.errorf(`needs a list; start each entry with "- "`)
	case len(v.node.Content) > most:
		return nil, v.errorf("has %d entries; the most is %d", len(v.node.Content), most)
	}
	items := make([]value, len(v.node.Content))
	for i, node := range v.node.Content {
		items[i] = v.inner(fmt.Sprintf("[%d]", i), node)
	}
	return items, nil
}

// oneOrMore is items, but takes a single value for a list of one.
func (v value) oneOrMore(most int) ([]value, error) {
	if v.node.Kind == yaml.ScalarNode && !isNull(v.node) {
		return []value{v}, nil
	}
	return v.items(most)
}

// section is the values that one YAML mapping gives, by key.
type section map[string]value

// section returns what a mapping gives for the known keys, and refuses any other. A key set to null is left out.
func (v value) section(known []string) (section, error) {
	s := section{}
	if err := v.collect(s, known, map[*yaml.Node]bool{}); err != nil {
		return nil, err
	}
	for name, given := range s {
		if isNull(given.node) && !isBlank(given.node) {
			delete(s, name)
		}
	}
	return s, nil
}

// collect adds the keys that s still lacks: first v's own, then those that it merges in with <<.
// Each anchor is visited once, so a loop or a tower of them costs no more than the file's size.
func (v value) collect(s section, known []string, visited map[*yaml.Node]bool) error {
	if isNull(v.node) || visited[v.node] {
		return nil
	}
	visited[v.node] = true
	if v.node.Kind != yaml.MappingNode {
		return v.errorf(`needs "key: value" lines, with a space after the colon; the keys are %s`, join(known, "and"))
	}
	lines := map[string]int{}
	var merged []*yaml.Node
	var previous string
	for pair := range slices.Chunk(v.node.Content, 2) {
		name, node := pair[0].Value, pair[1]
		at := v.inner("", pair[0])
		switch {
		case pair[0].ShortTag() == "!!merge" && node.Kind == yaml.SequenceNode:
			merged = append(merged, node.Content...)
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, node)
		case !slices.Contains(known, name) && v.node.Style == yaml.FlowStyle && previous != "" && isBlank(node):
			// The key is not quoted, since in {password: a,b} it is the rest of the password.
			return at.errorf(`what follows %s is not "key: value"; put a space after each colon, and quotes round a value that holds a comma`, previous)
		case !slices.Contains(known, name):
			return at.unknownKey(known)
		case lines[name] != 0:
			return v.inner("."+name, pair[0]).errorf("is already set on line %d; keep one of them", lines[name])
		default:
			lines[name] = pair[0].Line
			if _, taken := s[name]; !taken {
				s[name] = v.inner("."+name, node)
			}
		}
		previous = name
	}
	for _, node := range merged {
		if err := v.inner("", node).collect(s, known, visited); err != nil {
			return err
		}
	}
	return nil
}

// apply sets each key, in order, from the section or else from its default.
func (s section) apply(keys []key) error {
	for _, k := range keys {
		v, given := s[k.name]
		if !given && k.byDefault == "" {
			continue
		}
		if !given {
			v = origin{}.text(k.name, k.byDefault)
		}
		if err := k.set(v); err != nil {
			return err
		}
	}
	return nil
}

// setByUser picks, of two keys that conflict, one that the user has set.
func (s section) setByUser(first, second string) value {
	if v := s[first]; v.origin != (origin{}) {
		return v
	}
	return s[second]
}

// decode reads a section that has just these keys.
func (v value) decode(keys []key) (section, error) {
	s, err := v.section(names(keys))
	if err != nil {
		return nil, err
	}
	return s, s.apply(keys)
}
