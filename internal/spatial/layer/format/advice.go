package format

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A convertible is a fault that ogr2ogr cures.
type convertible struct {
	fault     string
	sourceCRS string   // if the file does not say what its coordinates are
	source    string   // what ogr2ogr is to open, if not the file itself
	layers    []string // if it has several
	options   []string // more words for the command
}

// unknownCRS stands in the command where the user has to fill in the projection.
const unknownCRS = "EPSG:CODE"

func (c convertible) Error() string { return c.fault }

// explainConversion adds the ogr2ogr line to an error that it cures. The line comes last, to be copied whole.
func explainConversion(err error, file File, openOptions []string) error {
	c, ok := errors.AsType[convertible](err)
	if !ok {
		return err
	}
	words := slices.Concat([]string{"ogr2ogr", "-f", "GeoJSON"}, openOptions, c.options)
	var notes string
	if c.sourceCRS != "" {
		words = append(words, "-s_srs", c.sourceCRS)
	}
	if c.sourceCRS == unknownCRS {
		notes = ", where CODE is that of its projection (4326 for WGS84 degrees),"
	}
	words = append(words, "-t_srs", "EPSG:4326", "-lco", "RFC7946=YES", asOperand(freeName(file.Name)), asOperand(cmp.Or(c.source, file.Name)))
	if len(c.layers) > 1 {
		words = append(words, "LAYER")
		notes = strings.TrimSuffix(notes, ",") + ", where LAYER is one of " + someOf(quoted(c.layers)) + ","
	}
	for i := range words {
		words[i] = shellWord(words[i])
	}
	verb := "convert it"
	switch {
	case file.Downloaded:
		verb = "download it as " + file.Name + ", and convert it"
	case KindOf(file.Name).IsReadable():
		verb = "replace it by converting it"
	}
	return fmt.Errorf("%w; %s%s with: %s", err, verb, notes, strings.Join(words, " "))
}

// freeName returns a path for the converted layer at which there is nothing that ogr2ogr would overwrite.
func freeName(file string) string {
	stem := filepath.Join(filepath.Dir(file), LayerName(file))
	for n := 0; ; n++ {
		name := stem + ".geojson"
		if n == 1 {
			name = stem + "-wgs84.geojson"
		} else if n > 1 {
			name = fmt.Sprintf("%s-wgs84-%d.geojson", stem, n)
		}
		if !exists(name) && !strings.EqualFold(name, filepath.Clean(file)) {
			return name
		}
	}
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
