// Package layer turns GeoJSON, KML and KMZ, from files, folders and https URLs, into an index of zones, and keeps
// that index current.
//
// A load is all or nothing: it gives every zone of every layer, or one error that names the file, the zone and the
// cure. A load that fails never replaces the zones in force. The secrets that a URL may carry are never shown.
package layer

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"time"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/spatial"
)

// The limits, as docs/zones.md states them.
const (
	maxFileBytes     = 256 << 20 // also what a KMZ may unpack to
	maxDownloadBytes = 64 << 20
	maxNesting       = 64
	maxFeatures      = 1_000_000  // in all layers together
	maxVertices      = 10_000_000 // in all layers together
	maxNameBytes     = 1 << 10
	maxPropertyBytes = 256 << 10 // of one feature
	minRadiusM       = 0.01
	maxRadiusM       = 2_000_000 // a circle never holds both poles
	maxMarginM       = 100_000
)

// Options says where the layers are.
type Options struct {
	Sources  []string      // files, folders and https URLs
	CacheDir string        // keeps the last good copy of each URL; "" keeps none
	Refresh  time.Duration // how often a URL is polled; 0 is five minutes
}

// Set is the zones of some layers.
type Set struct {
	Index  *spatial.Index
	Layers []figures.Layer
}

// Load reads every source once. It downloads each URL, and neither reads nor writes the cache.
func Load(ctx context.Context, o Options) (*Set, error) {
	paths, remotes, err := splitSources(o.Sources, "")
	if err != nil {
		return nil, err
	}
	for _, r := range remotes {
		if _, err := r.refresh(ctx); err != nil {
			return nil, err
		}
	}
	inputs, err := listInputs(paths, remotes)
	if err != nil {
		return nil, err
	}
	return load(ctx, inputs)
}

// Parse reads one layer from memory. The file name gives the layer's name and its format.
func Parse(fileName string, data []byte) (*Set, error) {
	in, err := newInput(fileName, fileName, inMemory(data))
	if err != nil {
		return nil, err
	}
	return load(context.Background(), []input{in})
}

func load(ctx context.Context, inputs []input) (*Set, error) {
	d, err := readDraft(ctx, inputs)
	if err != nil {
		return nil, err
	}
	return d.index()
}

// A draft is the zones that have been read but not yet indexed.
type draft struct {
	zones    []spatial.Zone
	layers   []figures.Layer
	awaited  []string // layers whose URL has not been downloaded yet
	features int
	vertices int
	digest   maphash.Hash // of the layers' names and text, to tell a change from a touch
}

var digestSeed = maphash.MakeSeed()

func readDraft(ctx context.Context, inputs []input) (*draft, error) {
	d := &draft{layers: []figures.Layer{}}
	d.digest.SetSeed(digestSeed)
	for _, in := range inputs {
		if in.open == nil {
			d.awaited = append(d.awaited, in.layer)
		} else if err := d.read(ctx, in); err != nil {
			return nil, fmt.Errorf("%s: %w", in.label, err)
		}
	}
	return d, nil
}

func (d *draft) read(ctx context.Context, in input) error {
	content, done, err := in.open()
	if err != nil {
		return err
	}
	defer done()
	switch size := content.Size(); {
	case size == 0:
		return errEmpty
	case size > maxFileBytes:
		return fmt.Errorf("the file is larger than the limit of %d MiB; %s", maxFileBytes>>20, cureSize)
	}

	_, _ = fmt.Fprintf(&d.digest, "%q", in.layer) // a hash takes every write
	b := &builder{ctx: ctx, draft: d, layer: figures.Layer{Name: in.layer}, byName: map[string]int{}}
	if err := in.format(content, b); err != nil {
		return explainConversion(err, in)
	}
	d.layers = append(d.layers, b.layer)
	return nil
}

func (d *draft) index() (*Set, error) {
	index, err := spatial.NewIndex(d.zones, d.awaited...)
	if err != nil {
		return nil, err
	}
	return &Set{Index: index, Layers: d.layers}, nil
}

func inMemory(data []byte) opener {
	return func() (*io.SectionReader, func(), error) {
		return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), func() {}, nil
	}
}
