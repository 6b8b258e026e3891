package check

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

// checkZones loads every layer and says what it holds. Its error has a line for each layer that is broken.
func checkZones(ctx context.Context, w io.Writer, cfg *config.Config) (*layer.Set, error) {
	inReach := slices.DeleteFunc(slices.Clone(cfg.Layers), config.ZoneSource.OutOfReach)
	zones, err := layer.Load(ctx, layer.Options{Layers: inReach, Emit: cfg.Emitted(), Proofread: true})
	if zones == nil {
		return nil, err
	}
	for _, l := range zones.Layers {
		fmt.Fprintf(w, "layer %s: %s", l.Name, plural(l.Zones, "zone"))
		if l.Skipped > 0 {
			fmt.Fprintf(w, ", %s skipped", plural(l.Skipped, "feature"))
		}
		fmt.Fprintln(w)
		for _, note := range l.Notes {
			fmt.Fprintln(w, " ", note)
		}
	}
	for _, file := range zones.PassedOver {
		fmt.Fprintln(w, "passed over", file)
	}
	return zones, err
}

// warnOfZones says what in the layers or the consumers will have no effect.
func warnOfZones(w io.Writer, cfg *config.Config, zones *layer.Set) {
	for _, l := range zones.Layers {
		for _, warning := range l.Warnings {
			fmt.Fprintf(w, "warning: layer %s: %s\n", l.Name, warning)
		}
	}
	if slices.ContainsFunc(cfg.Layers, config.ZoneSource.OutOfReach) {
		return // what seems idle may be for the layer that was not read
	}
	// In a folder or at a URL, a zone such as an anchor's may be yet to come.
	if !zones.MayGrow {
		features, _ := zones.Index.Contents()
		warnOfIdleTypes(w, cfg, features)
	}
	warnOfIdlePatterns(w, cfg.Consumers, zones.Index.Names())
}

func warnOfIdlePatterns(w io.Writer, consumers []config.Consumer, zones []string) {
	example := "LAYER/NAME"
	if len(zones) > 0 {
		example = fmt.Sprintf("LAYER/NAME, such as %q", zones[0])
	}
	for _, c := range consumers {
		for _, pattern := range c.Zones {
			if !slices.ContainsFunc(zones, func(zone string) bool { return config.MatchesZone(pattern, zone) }) {
				fmt.Fprintf(w, "warning: consumer %s: the pattern %q matches no zone; a zone is called %s\n", c.Name, pattern, example)
			}
		}
	}
}
