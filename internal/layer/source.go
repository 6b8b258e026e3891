package layer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input is one layer before it is read.
type input struct {
	label  string // for messages: a path, or a URL without its secrets
	file   string
	layer  string
	format format
	open   opener // nil for a URL that has not been downloaded yet
}

type (
	format func(content *io.SectionReader, b *builder) error
	opener func() (content *io.SectionReader, done func(), err error)
)

// formatOf goes by a file's extension. It gives nil for one that gnssd does not read.
func formatOf(file string) format {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".geojson", ".json":
		return readGeoJSON
	case ".kml":
		return readKML
	case ".kmz":
		return readKMZ
	}
	return nil
}

// foreignFormat names the kind of a map file that has to be converted first, and gives "" for any other file.
func foreignFormat(file string) string {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".shp":
		return "a Shapefile"
	case ".gpkg":
		return "a GeoPackage"
	case ".fgb":
		return "FlatGeobuf"
	case ".gml":
		return "GML"
	case ".gpx":
		return "GPX"
	case ".topojson":
		return "TopoJSON"
	}
	return ""
}

func layerName(file string) string {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

func newInput(label, file string, open opener) (input, error) {
	in := input{label: label, file: file, layer: layerName(file), format: formatOf(file), open: open}
	if in.format != nil {
		return in, nil
	}
	fault := "the name does not end in .geojson, .json, .kml or .kmz; rename it if it is one of those, or else"
	if kind := foreignFormat(file); kind != "" {
		fault = "gnssd does not read " + kind
	}
	return in, fmt.Errorf("%s: %w", label, explainConversion(convertible{fault: fault}, in))
}

// splitSources tells paths from URLs. A source that is given twice counts once.
func splitSources(sources []string, cacheDir string) (paths []string, remotes []*remote, err error) {
	for i, source := range sources {
		switch {
		case slices.Contains(sources[:i], source):
		case strings.Contains(source, "://"):
			r, err := newRemote(source, cacheDir)
			if err != nil {
				return nil, nil, err
			}
			remotes = append(remotes, r)
		default:
			paths = append(paths, source)
		}
	}
	return paths, remotes, nil
}

// listInputs gives the layers as they are now.
func listInputs(paths []string, remotes []*remote) ([]input, error) {
	var inputs []input
	for _, path := range paths {
		files, err := layerFiles(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, explainFileError(err))
		}
		for _, file := range files {
			in, err := newInput(file, file, onDisk(file))
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, in)
		}
	}
	for _, r := range remotes {
		inputs = append(inputs, r.lastGood())
	}

	labels := make(map[string]string, len(inputs))
	for _, in := range inputs {
		if other, taken := labels[in.layer]; taken {
			return nil, fmt.Errorf("%s and %s would both be the layer %q; rename one of them", other, in.label, in.layer)
		}
		labels[in.layer] = in.label
	}
	return inputs, nil
}

// layerFiles gives path itself or, for a folder, the map files directly in it.
func layerFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []string
	readable := map[string]bool{}
	for _, entry := range entries {
		if name := entry.Name(); isMapFile(name) && !entry.IsDir() {
			files = append(files, filepath.Join(path, name))
			if formatOf(name) != nil {
				readable[layerName(name)] = true
			}
		}
	}
	// A Shapefile stays in the list, to be refused, only until its conversion lies beside it.
	return slices.DeleteFunc(files, func(file string) bool {
		return formatOf(file) == nil && readable[layerName(file)]
	}), nil
}

// isMapFile says whether a name in a folder of layers means anything. Backups and editors' working files either
// start with one of a few marks or have another extension.
func isMapFile(name string) bool {
	return strings.IndexAny(name, ".#~") != 0 && (formatOf(name) != nil || foreignFormat(name) != "")
}

func onDisk(path string) opener {
	return func() (*io.SectionReader, func(), error) {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would otherwise wait for a writer
		if err != nil {
			return nil, nil, explainFileError(err)
		}
		info, err := file.Stat()
		if err == nil && !info.Mode().IsRegular() {
			err = errors.New("not a regular file; save the layer to one")
		}
		if err != nil {
			file.Close()
			return nil, nil, explainFileError(err)
		}
		return io.NewSectionReader(file, 0, info.Size()), func() { file.Close() }, nil
	}
}

// asText drops a byte order mark, and turns the UTF-16 that one may announce into UTF-8.
func asText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
