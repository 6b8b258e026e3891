// Package layer turns GeoJSON, KML, KMZ and CSV, from files, folders and https URLs, into an index of zones, and keeps
// that index current.
//
// Layers load one by one, and each whole or not at all: it gives every zone, or one error that names the file, the zone
// and the cure. A layer that fails keeps its last good zones. The secrets that a URL may carry are never shown.
package layer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// The limits, as docs/zones.md states them.
const (
	maxFileBytes     = 256 << 20 // also what a KMZ may unpack to
	maxDownloadBytes = 64 << 20  // all pages together
	maxKMLTextBytes  = 32 << 20  // of one element; over a million vertices
	maxNesting       = 64
	maxFeatures      = 1_000_000  // in all layers together
	maxVertices      = 10_000_000 // in all layers together
	maxNameBytes     = 1 << 10
	maxPropertyBytes = 256 << 10 // of one feature
	minRadiusM       = 0.01
	maxRadiusM       = 2_000_000 // a circle never holds both poles
	maxMarginM       = 100_000   // and approach_m
)

// Options says where the layers are.
type Options struct {
	Layers   []config.ZoneSource
	Emit     record.Types  // speed_limit and approach_m are read only for the events that need them
	CacheDir string        // keeps the last good copy of each layer; "" keeps none
	Refresh  time.Duration // how often a URL is polled; 0 is five minutes
	OnLoad   func(Summary) // hears of each layer that a Watcher puts in force; may be nil
}

// Set is the zones of some layers.
type Set struct {
	Index      *spatial.Index
	Layers     []Summary // of those that loaded
	PassedOver []string  // a sentence for each file in a folder that might have been meant as a layer
	Files      []string  // the local ones
}

// Summary says what became of a layer's features.
type Summary struct {
	status.Layer
	Notes []string // what was skipped, merged or numbered
}

// Load reads every source once. It downloads each URL, and neither reads nor writes the copies.
// The error has a line for each layer that is broken. The others are in the set, if there is one.
func Load(ctx context.Context, o Options) (*Set, error) {
	o.CacheDir = ""
	c, err := newCatalog(o)
	if err != nil {
		return nil, err
	}
	var faults []error
	for _, r := range c.remotes {
		_, err := r.refresh(ctx)
		faults = append(faults, err)
	}
	if _, err := c.update(ctx, time.Now()); err != nil {
		return nil, err
	}
	return c.set(), errors.Join(append(faults, c.faults()...)...)
}

// Parse reads one layer from memory. The file name gives the layer's name and its format.
func Parse(fileName string, data []byte) (*Set, error) {
	ctx := context.Background()
	in := newInput(config.ZoneSource{}, fileName, fileName, inMemory(data))
	read, err := in.parse(ctx, sectionOf(data), 0, size{maxFeatures, maxVertices})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	index, err := spatial.Build(ctx, read.zones, nil)
	return &Set{Index: index, Layers: []Summary{read.summary}}, err
}
