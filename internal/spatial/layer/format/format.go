// Package format reads one map file, in GeoJSON, KML, KMZ or CSV, into zones.
//
// It owns what a file means: which features are zones, what they are called, and which of their properties are
// settings. A file gives all of its zones, or one line of error that names the zone and the cure. Time and memory are
// bounded by the limits that docs/zones.md states. The package never opens, fetches or watches a file, and remembers
// nothing between files. It looks at a file's folder only to word a command that converts the file.
//
// Each reader (geojson.go, kml.go, csv.go) hands features to a builder (builder.go). The builder turns their shapes
// into areas (area.go, buffer.go), reads their settings (properties.go), and at the end names the zones (names.go).
package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// The limits on all layers together.
const (
	MaxFeatures = 1_000_000
	MaxVertices = 10_000_000
)

// The limits on one file.
const (
	maxFileBytes     = 256 << 20 // also what a KMZ may unpack to
	maxKMLTextBytes  = 32 << 20  // of one element; over a million vertices
	maxNesting       = 64
	maxNameBytes     = 1 << 10
	maxPropertyBytes = 256 << 10 // of one feature
	minRadiusM       = 0.01
	maxRadiusM       = 2_000_000 // so that a circle never holds both poles
	maxMarginM       = 100_000   // also for approach_m
)

// MinWatch is the shortest period of an alarm.
const MinWatch = time.Second

// CureSize is the advice for a layer that is past a limit on its size.
const CureSize = "simplify the zones, or keep only those of the area that this gateway works in"

var (
	errEmpty    = errors.New("the file is empty; save the layer again")
	errCutShort = errors.New("the file ends too soon; if it is not still being written, save it again")
	errNesting  = fmt.Errorf("nested more than %d deep; flatten it", maxNesting)
	errFeatures = fmt.Errorf("the layers hold more than %d features; %s", MaxFeatures, CureSize)
	errVertices = fmt.Errorf("the layers hold more than %d vertices; %s", MaxVertices, CureSize)
)

// A File is a map file that is open for reading.
type File struct {
	Name       string // a path or a bare name, which gives the format and the layer's name
	Content    *io.SectionReader
	Downloaded bool // the user has no such file on disk
}

// Options says how to read a file.
type Options struct {
	NameFrom string       // the property that names the zones; empty for id, and then name
	RadiusM  float64      // for points and lines that have none of their own; 0 skips those
	Emit     record.Types // a property that serves one type of event is read only if that is here
	Room     Size         // what the other layers leave of MaxFeatures and MaxVertices

	Proofread bool // fill in Layer.Warnings, which takes time
}

// Size is what counts towards the limits on all layers together.
type Size struct{ Features, Vertices int }

// A Layer is the zones of one file.
type Layer struct {
	Name    string
	Zones   []spatial.Zone // one for each feature that encloses something; those of one name are parts of one zone
	Names   int            // how many different names the zones have
	Skipped int            // how many features enclose nothing
	Notes   []string       // what was skipped, merged or numbered
	Size    Size

	Warnings     []string // of properties that seem meant for gnssd, and have no effect
	EndsInMidRow bool     // it is a CSV with no line break at its end, as one is that is still being written
}

// Check refuses a file that is too large or in a format that has to be converted, without reading it through.
func Check(file File) error {
	switch {
	case KindOf(file.Name) == Compressed:
		return fmt.Errorf("gnssd does not read compressed layers; unpack it with %s", extensions[extension(file.Name)].called)
	case !KindOf(file.Name).IsReadable():
		return explainConversion(foreignFault(file), file, nil)
	case file.Content.Size() > maxFileBytes:
		return fmt.Errorf("the file is larger than the limit of %d MiB; %s", maxFileBytes>>20, CureSize)
	}
	return nil
}

// Read returns a file's zones. It gives up at the next feature when ctx ends. An error does not name the file.
func Read(ctx context.Context, file File, o Options) (*Layer, error) {
	if err := Check(file); err != nil {
		return nil, err
	}
	if file.Content.Size() == 0 {
		return nil, errEmpty
	}
	b := &builder{ctx: ctx, Options: o}
	read := readers[KindOf(file.Name)]
	if err := read(file.Content, b); err != nil {
		return nil, explainConversion(err, file, b.openOptions)
	}
	layer, err := b.finish(LayerName(file.Name))
	if err != nil {
		return nil, explainConversion(err, file, b.openOptions)
	}
	layer.EndsInMidRow = KindOf(file.Name) == CSV && !endsInLineBreak(file.Content)
	return layer, nil
}

// IsOutOfRoom reports whether Read failed because the file needs more than Options.Room.
func IsOutOfRoom(err error) bool {
	return errors.Is(err, errFeatures) || errors.Is(err, errVertices)
}

// fromStart reads all of content, wherever other readers of it have got to.
func fromStart(content *io.SectionReader) io.Reader {
	return io.NewSectionReader(content, 0, content.Size())
}

// asText drops a byte order mark, and turns the UTF-16 that one may announce into UTF-8.
func asText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
