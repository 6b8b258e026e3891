// Package layer keeps an index of zones current with its sources, which are files, folders and https URLs.
//
// It owns finding, fetching and watching the layers, and the last good copy of each. What a file means is for package
// format. Each layer loads by itself, whole or not at all, and one that fails keeps its last good zones. The secrets
// that a URL may carry are never shown.
//
// A listing (listing.go) says which layers there are now. The catalog (catalog.go) is told the time, and decides which
// version of each is in force. The Watcher (watcher.go) updates the catalog when the notifier (notifier.go) or a
// poller (poller.go) tells of a change.
package layer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
	"github.com/gnssd/gnssd/internal/status"
)

// Options says where the layers are.
type Options struct {
	Layers   []config.ZoneSource
	Emit     record.Types  // speed_limit and approach_m are read only for the events that need them
	CacheDir string        // keeps the last good copy of each layer; "" keeps none
	Refresh  time.Duration // how often a URL is polled; 0 is five minutes
	OnLoad   func(Summary) // hears of each layer that a Watcher puts in force; may be nil

	Proofread bool // fill in Summary.Warnings, which takes time
}

// Set is the zones of some layers.
type Set struct {
	Index      *spatial.Index
	Layers     []Summary // one for each layer that loaded
	PassedOver []string  // a sentence for each file in a folder that might have been meant as a layer
	Files      []string  // the paths of the layers that are not URLs
	MayGrow    bool      // a source is a folder or a URL, where more zones may appear
}

// Summary says what became of a layer's features.
type Summary struct {
	status.Layer
	Notes    []string // what was skipped, merged or numbered
	Warnings []string // of properties that seem meant for gnssd, and have no effect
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
	file := format.File{Name: fileName, Content: sectionOf(data)}
	layer, err := format.Read(ctx, file, format.Options{Room: allTheRoom})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fileName, err)
	}
	index, err := spatial.Build(ctx, layer.Zones, nil)
	return &Set{Index: index, Layers: []Summary{summaryOf(layer)}}, err
}

func summaryOf(layer *format.Layer) Summary {
	return Summary{Layer: status.Layer{Name: layer.Name, Zones: layer.Names, Skipped: layer.Skipped}, Notes: layer.Notes, Warnings: layer.Warnings}
}
