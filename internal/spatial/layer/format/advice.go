package layer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const cureSize = "simplify the zones, or keep only those of the area that this gateway works in"

var (
	errEmpty    = errors.New("the file is empty; save the layer again")
	errCutShort = errors.New("the file ends too soon; if it is not still being written, save it again")
	errNesting  = fmt.Errorf("nested more than %d deep; flatten it", maxNesting)
	errFeatures = fmt.Errorf("the layers hold more than %d features; %s", maxFeatures, cureSize)
	errVertices = fmt.Errorf("the layers hold more than %d vertices; %s", maxVertices, cureSize)
)

// A convertible is a fault that ogr2ogr cures.
type convertible struct {
	fault     string
	sourceCRS string   // if the file does not say what its coordinates are
	source    string   // what ogr2ogr is to open, if not the file itself
	layers    []string // if it has several
	options   []string
}

const unknownCRS = "EPSG:CODE"

func (c convertible) Error() string { return c.fault }

// explainConversion adds the ogr2ogr line to an error that it cures. The line comes last, to be copied whole.
func explainConversion(err error, in input) error {
	c, ok := errors.AsType[convertible](err)
	if !ok {
		return err
	}
	words := slices.Concat([]string{"ogr2ogr", "-f", "GeoJSON"}, in.openOptions, c.options)
	var notes string
	if c.sourceCRS != "" {
		words = append(words, "-s_srs", c.sourceCRS)
	}
	if c.sourceCRS == unknownCRS {
		notes = ", where CODE is that of its projection (4326 for WGS84 degrees),"
	}
	words = append(words, "-t_srs", "EPSG:4326", "-lco", "RFC7946=YES", asOperand(freeName(in)), asOperand(cmp.Or(c.source, in.file)))
	if len(c.layers) > 1 {
		words = append(words, "LAYER")
		notes = strings.TrimSuffix(notes, ",") + ", where LAYER is one of " + someOf(quoted(c.layers)) + ","
	}
	for i := range words {
		words[i] = shellWord(words[i])
	}
	verb := "convert it"
	switch {
	case !in.isLocal():
		verb = "download it as " + in.file + ", and convert it"
	case formatOf(in.file) != nil:
		verb = "replace it by converting it"
	}
	return fmt.Errorf("%w; %s%s with: %s", err, verb, notes, strings.Join(words, " "))
}

// freeName returns a path for the converted layer at which there is nothing that ogr2ogr would overwrite.
func freeName(in input) string {
	stem := filepath.Join(filepath.Dir(in.file), in.layer)
	name := stem + ".geojson"
	for n := 1; exists(name) || strings.EqualFold(name, filepath.Clean(in.file)); n++ {
		if name = stem + "-wgs84.geojson"; n > 1 {
			name = fmt.Sprintf("%s-wgs84-%d.geojson", stem, n)
		}
	}
	return name
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func quoted(names []string) (all []string) {
	for _, name := range names {
		all = append(all, fmt.Sprintf("%.80q", name))
	}
	return all
}

// asOperand keeps a path from being taken for an option.
func asOperand(path string) string {
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// shellWord quotes a path so that a line that holds it is safe to paste.
func shellWord(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:="
	if strings.Trim(path, plain) == "" {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// explainFileError drops the operation and the path, which the caller names, and adds the cure.
func explainFileError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; put the layer there, or correct the path", err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; let the user that gnssd runs as read it", err)
	}
	return err
}
