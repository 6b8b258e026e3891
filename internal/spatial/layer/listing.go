package layer

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
)

// A listing is the layers as they are now, each under a name of its own.
type listing struct {
	inputs     []input
	passedOver []string
	faults     []error
}

// splitSources tells paths from URLs. A source that is given twice counts once.
func splitSources(sources []config.ZoneSource) (paths []config.ZoneSource, remotes []*remote, err error) {
	for i, source := range sources {
		switch {
		case slices.Contains(sources[:i], source):
		case isURL(source.Path):
			r, err := newRemote(source)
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

func isURL(path string) bool { return strings.Contains(path, "://") }

func (c *catalog) list() listing {
	var l listing
	var found []input
	for _, source := range c.paths {
		files, err := layerFiles(source.Path)
		if err != nil {
			known := c.knownUnder(source, explainFileError(err))
			if found = append(found, known...); len(known) == 0 {
				l.faults = append(l.faults, unreadable{fmt.Errorf("%s: %w", source.Path, explainFileError(err))})
			}
		}
		for _, file := range files {
			// A file in a folder is also named by itself to give it options of its own.
			if in := newInput(source, file, file, onDisk(file)); !in.inFolder() || !c.names(file) {
				found = append(found, in)
			}
		}
	}
	for _, r := range c.remotes {
		found = append(found, r.latestInput())
	}

	slices.SortStableFunc(found, func(a, b input) int { return cmp.Compare(c.rank(a), c.rank(b)) })
	owners := map[string]string{}
	for _, in := range found {
		var noTable error
		if in.isOptional() && isCSV(in.file) && !c.wasLayer(in) {
			noTable = in.missingColumns()
		}
		switch owner, taken := owners[in.layer]; {
		case taken && in.isOptional():
			l.passOver(in, "%s is the layer %q", owner, in.layer)
		case taken:
			l.faults = append(l.faults, fmt.Errorf("%s and %s would both be the layer %q; rename one of them", owner, in.label, in.layer))
		case in.isOptional() && isZip(in.file):
			l.passOver(in, "an archive in a folder is not opened; give its path as a layer for the line that converts it")
		case noTable != nil:
			l.passOver(in, "%v", noTable)
		default:
			owners[in.layer] = in.label
			l.inputs = append(l.inputs, in)
		}
	}
	return l
}

func (l *listing) passOver(in input, why string, args ...any) {
	l.passedOver = append(l.passedOver, in.label+": "+fmt.Sprintf(why, args...))
}

// rank is least for the file that has the best claim on a layer's name, so that a stray one displaces no layer.
func (c *catalog) rank(in input) int {
	rank := 0
	if in.isOptional() {
		rank = 2
	}
	if !c.wasLayer(in) {
		rank++
	}
	return rank
}

func (c *catalog) wasLayer(in input) bool {
	s := c.layers[in.layer]
	return s != nil && s.input.label == in.label && (s.loaded() || s.hasCopy)
}

// names reports whether the configuration names this very file.
func (c *catalog) names(file string) bool {
	return slices.ContainsFunc(c.paths, func(source config.ZoneSource) bool { return absolute(source.Path) == absolute(file) })
}

// knownUnder gives the layers that were at a path that cannot be read now, each failing with err.
func (c *catalog) knownUnder(source config.ZoneSource, err error) (inputs []input) {
	for _, s := range c.layers {
		if in := s.input; in.source == source {
			in.open = func() (*io.SectionReader, func(), error) { return nil, nil, err }
			inputs = append(inputs, in)
		}
	}
	slices.SortFunc(inputs, func(a, b input) int { return strings.Compare(a.layer, b.layer) })
	return inputs
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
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
	converted := map[string]bool{}
	for _, entry := range entries {
		if name := entry.Name(); isMapFile(name) && !entry.IsDir() {
			files = append(files, filepath.Join(path, name))
			if formatOf(name) != nil && !isCSV(name) {
				converted[layerName(name)] = true
			}
		}
	}
	// A Shapefile stays in the list, to be refused, only until its conversion lies beside it.
	return slices.DeleteFunc(files, func(file string) bool {
		return formatOf(file) == nil && converted[layerName(file)]
	}), nil
}

// isMapFile says whether a name in a folder of layers means anything. Backups and editors' working files either
// start with one of a few marks or have another extension.
func isMapFile(name string) bool {
	return strings.IndexAny(name, ".#~") != 0 && (formatOf(name) != nil || foreignFormats[extension(name)] != "")
}
