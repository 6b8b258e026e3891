package main

import (
	"context"
	"fmt"
	"io"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/layer"
)

// checkZones loads every layer and says what it holds.
func checkZones(ctx context.Context, w io.Writer, cfg *config.Config) error {
	zones, err := layer.Load(ctx, layer.Options{Sources: cfg.Zones})
	if err != nil {
		return err
	}
	for _, l := range zones.Layers {
		fmt.Fprintf(w, "layer %s: %s", l.Name, plural(l.Zones, "zone"))
		if l.Skipped > 0 {
			fmt.Fprintf(w, ", %s skipped (no area and no radius_m)", plural(l.Skipped, "feature"))
		}
		fmt.Fprintln(w)
	}
	return nil
}
