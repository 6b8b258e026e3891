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
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

// A listing is the layers as they are now, each under a name of its own.
type listing struct {
	inputs     []input
	passedOver []string // why each file that might have been meant as a layer is none
	faults     []error
}

// splitSources tells paths from URLs. A source that is given twice counts once.
func splitSources(sources []config.ZoneSource) (paths []config.ZoneSource, remotes []*remote, err error) {
	for i, source := range sources {
		if slices.ContainsFunc(sources[:i], source.Equal) {
			continue
		}
		if !isURL(source.Path) && !source.OutOfReach() {
			paths = append(paths, source)
			continue
		}
		r, err := newRemote(source)
		if err != nil {
			return nil, nil, err
		}
		remotes = append(remotes, r)
	}
	return paths, remotes, nil
}

func isURL(path string) bool { return strings.Contains(path, "://") }

// list looks at what the sources hold now.
func (c *catalog) list() listing {
	var l listing
	var found []input
	for _, source := range c.paths {
		inputs, err := c.inputsAt(source)
		if err != nil {
			l.faults = append(l.faults, err)
		}
		found = append(found, inputs...)
	}
	for _, r := range c.remotes {
		found = append(found, r.latestInput())
	}

	slices.SortStableFunc(found, func(a, b input) int { return cmp.Compare(c.rank(a), c.rank(b)) })
	owners := map[string]string{} // the label of the input that has each layer's name
	for _, in := range found {
		var noTable error
		if in.isOptional() && in.kind() == format.CSV && !c.wasLayer(in) {
			noTable = in.missingColumns()
		}
		owner, taken := owners[in.layer]
		switch {
		case taken && in.isOptional():
			l.passOver(in, "%s is the layer %q", owner, in.layer)
		case taken:
			l.faults = append(l.faults, fmt.Errorf("%s and %s would both be the layer %q; rename one of them", owner, in.label, in.layer))
		case in.isOptional() && in.isArchive():
			l.passOver(in, "an archive in a folder is not opened; unpack it, or give its path as a layer for advice")
		case noTable != nil:
			l.passOver(in, "%v", noTable)
		default:
			owners[in.layer] = in.label
			l.inputs = append(l.inputs, in)
		}
	}
	return l
}

// inputsAt returns the files at a path. If the path cannot be read, each layer that was there fails by itself, and so
// keeps its zones. It is an error here only if there was none.
func (c *catalog) inputsAt(source config.ZoneSource) ([]input, error) {
	files, err := layerFiles(source.Path)
	if err != nil {
		err = explainFileError(err)
		if known := c.knownUnder(source, err); len(known) > 0 {
			return known, nil
		}
		return nil, unreadable{fmt.Errorf("%s: %w", source.Path, err)}
	}
	var inputs []input
	for _, file := range files {
		in := newInput(source, file, file, onDisk(file))
		// The configuration may name a file of a folder again, to give it options of its own. That entry stands.
		if !in.inFolder() || !c.isConfigured(file) {
			inputs = append(inputs, in)
		}
	}
	// Beside layers, an archive is a backup. Alone, it was meant for one.
	isUnpacked := func(in input) bool { return !in.inFolder() || !in.isArchive() }
	if len(inputs) > 0 && len(inputs) == len(files) && !slices.ContainsFunc(inputs, isUnpacked) {
		return inputs, fmt.Errorf("%s: it holds only compressed files, such as %s, and so no zones; unpack them", source.Path, filepath.Base(files[0]))
	}
	return inputs, nil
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

// wasLayer reports whether this very input has given zones, in this run or the one before.
func (c *catalog) wasLayer(in input) bool {
	s := c.layers[in.layer]
	return s != nil && s.input.label == in.label && (s.loaded() || s.hasCopy)
}

// isConfigured reports whether the configuration names this very file.
func (c *catalog) isConfigured(file string) bool {
	return slices.ContainsFunc(c.paths, func(source config.ZoneSource) bool { return absolute(source.Path) == absolute(file) })
}

// knownUnder gives the layers that were at a path that cannot be read now, each failing with err.
func (c *catalog) knownUnder(source config.ZoneSource, err error) (inputs []input) {
	for _, s := range c.layers {
		if in := s.input; in.source.Equal(source) {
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
		name := entry.Name()
		if !format.IsMapFile(name) || entry.IsDir() {
			continue
		}
		files = append(files, filepath.Join(path, name))
		if kind := format.KindOf(name); kind.IsReadable() && kind != format.CSV {
			converted[format.LayerName(name)] = true
		}
	}
	// A Shapefile stays in the list, to be refused, only until its conversion lies beside it.
	return slices.DeleteFunc(files, func(file string) bool {
		return !format.KindOf(file).IsReadable() && converted[format.LayerName(file)]
	}), nil
}
