package config

import (
	"path"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/record"
)

func emit(v value) (types record.Types, err error) {
	sets, err := listOf(mostEntries, parseWith(record.ParseTypes))(v)
	if err == nil && len(sets) == 0 {
		err = v.errorf("is empty; list one or more of fix, event and status, or single types such as enter")
	}
	for _, set := range sets {
		types |= set
	}
	return types, err
}

func zonePatterns(v value) ([]string, error) {
	patterns, err := listOf(mostWords, plainText)(v)
	if err == nil && len(patterns) == 0 {
		err = v.errorf("is empty; list patterns such as site/gate*, or leave the key out for every zone")
	}
	return patterns, err
}

// omittedFields reads the fields to keep, and returns the others.
func omittedFields(v value) (record.FieldSet, error) {
	kept, err := listOf(mostEntries, oneOf(record.FieldNames(record.TypesOf(record.TypeFix))...))(v)
	if err == nil && len(kept) == 0 {
		err = v.errorf("is empty; list fields such as time, lat and lon, or leave the key out for all")
	}
	if slices.Contains(kept, "zones") {
		kept = append(kept, "maybe") // Without it, an envelope verdict would read as being in no zone.
	}
	return ^record.FieldsOf(append(kept, "type", "resent")...), err
}

// MatchesZone says whether a pattern matches a zone's name. Unlike in a path, * also matches a slash.
// A name always matches itself, whatever brackets it has.
func MatchesZone(pattern, zone string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(zone, "/", "\x00"))
	return matched || pattern == zone
}

// WantsZone says whether the consumer's zones let a zone through.
func (c *Consumer) WantsZone(zone string) bool {
	return len(c.Zones) == 0 || slices.ContainsFunc(c.Zones, func(pattern string) bool { return MatchesZone(pattern, zone) })
}

// Wants says whether the consumer's emit and zones let an event through.
func (c *Consumer) Wants(e *record.Event) bool {
	return c.Types.Has(e.Type) && (e.Zone == "" || c.WantsZone(e.Zone))
}

// Address makes an event the consumer's own. The event gets the consumer's name and gateway, and its list of open
// visits loses the zones that the consumer leaves out.
func (c *Consumer) Address(e *record.Event) {
	e.Consumer = c.Name
	e.Gateway = c.Gateway
	if len(c.Zones) > 0 {
		e.Inside = slices.DeleteFunc(slices.Clone(e.Inside), func(zone string) bool { return !c.WantsZone(zone) })
	}
}

// FixRecord returns a fix record of the consumer's, to be given its fix and verdict.
func (c *Consumer) FixRecord() record.Fix {
	return record.Fix{Consumer: c.Name, Gateway: c.Gateway, Omit: c.Omit}
}
