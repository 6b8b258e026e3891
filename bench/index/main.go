// Command index measures gnssd's spatial index beside GEOS and the libraries that Tile38 is built on, and prints
// Markdown tables. It needs cgo and libgeos-dev. From bench/:
//
//	go run ./index [LAYER.geojson[.gz]]...
//
// The comparison favours the peers: they only count the polygons that hold a point, while gnssd returns the zones'
// names in order, and GEOS is handed its point objects ready made.
package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "index:", err)
		os.Exit(1)
	}
}

func run(paths []string) error {
	fmt.Printf("| Layer | Points | gnssd | GEOS %s | tidwall | Faster peer / gnssd | Mismatches with GEOS, tidwall | Edges tested: mean, most |\n", geosVersion)
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|")
	for _, path := range paths {
		set, err := readLayer(path)
		if err != nil {
			return err
		}
		compare(set.Layers[0].Name, set.Index)
	}
	set, err := layer.Parse("small.geojson", smallZones(100_000))
	if err != nil {
		return err
	}
	compare("small zones", set.Index)

	fmt.Println()
	return measureLoads()
}

func readLayer(path string) (*layer.Set, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	name, packed := strings.CutSuffix(filepath.Base(path), ".gz")
	if packed {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(r)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return layer.Parse(name, data)
}

// compare prints a row for each set of points.
func compare(name string, ix *spatial.Index) {
	parts := partsOf(ix)
	geos := newGEOS(parts)
	defer geos.close()
	engines := []engine{gnssd{ix}, geos, newTidwall(parts)}
	for _, set := range pointSets(parts) {
		ns := race(engines, set.points)
		edges, most := 0, 0
		for _, p := range set.points {
			cost := ix.Cost(p[0], p[1])
			edges, most = edges+cost, max(most, cost)
		}
		fmt.Printf("| %s (%d) | %s | %.1f ns | %.0f ns | %.0f ns | %.1fx | %d, %d | %.1f, %d |\n",
			name, ix.Len(), set.name, ns[0], ns[1], ns[2], min(ns[1], ns[2])/ns[0],
			mismatches(engines[0], engines[1], set.points), mismatches(engines[0], engines[2], set.points),
			float64(edges)/float64(len(set.points)), most)
	}
}
