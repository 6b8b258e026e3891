package config

import (
	"slices"
	"strings"
)

// unknownKey explains v, a key that is not among the known ones.
func (v value) unknownKey(known []string) error {
	name := v.node.Value
	// "password:hunter2" is one key to YAML.
	if end := strings.IndexAny(name, ":= "); end >= 0 {
		return v.errorf(`%s must be followed by a colon and a space`, quote(name[:end]))
	}
	if home := homeOf(name); home != "" {
		return v.errorf("unknown key %s; it belongs %s, so check the indentation", quote(name), home)
	}
	if meant := nearest(name, known); meant != "" {
		return v.errorf("unknown key %s; did you mean %s?", quote(name), meant)
	}
	return v.errorf("unknown key %s; the keys here are %s", quote(name), join(known, "and"))
}

// homeOf says where a key of this name belongs, or nothing.
func homeOf(name string) string {
	var homes []string
	for _, k := range new(Config).keys() {
		outer, inner, nested := strings.Cut(k.name, ".")
		switch {
		case name == outer:
			return "at the top level"
		case nested && name == inner:
			homes = append(homes, "under "+outer)
		case name == k.name:
			return "under " + outer + ", as " + inner
		}
	}
	if slices.Contains(consumerKeyNames(), name) {
		homes = append(homes, "in a consumer")
	}
	if slices.Contains(sinkKeyNames(), name) {
		homes = append(homes, "in a sink")
	}
	return join(homes, "or")
}

// nearest returns the candidate that word is most likely a slip for, or nothing.
func nearest(word string, candidates []string) string {
	var best string
	least := min(3, len(word)/4+2)
	for _, candidate := range candidates {
		d := EditDistance(strings.ToLower(word), strings.ToLower(candidate))
		if slices.Contains(strings.Split(candidate, "_"), word) {
			d = 1 // a word left out, as in rate for rate_hz
		}
		if d < least {
			best = candidate
			least = d
		}
	}
	return best
}

// EditDistance is the Levenshtein distance: how many bytes must be added, removed or changed to make a into b.
func EditDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			above := row[j+1]
			row[j+1] = min(diagonal, row[j]+1, above+1)
			diagonal = above
		}
	}
	return row[len(b)]
}

// join lists words as in "a, b or c".
func join(words []string, conjunction string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
	}
	return strings.Join(words, "")
}
