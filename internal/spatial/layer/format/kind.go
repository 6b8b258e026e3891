package format

import (
	"io"
	"path/filepath"
	"strings"
)

// A Kind is what a file holds, going by its extension.
type Kind int

// The kinds of file.
const (
	Unknown Kind = iota
	GeoJSON
	KML
	KMZ
	CSV
	Zip        // an archive, which may hold maps that have to be converted
	Compressed // a map that has to be unpacked
	Foreign    // a map that has to be converted
)

// readers has a row for each kind that gnssd reads. A reader hands each feature of the content to the builder.
var readers = map[Kind]func(content *io.SectionReader, b *builder) error{
	GeoJSON: readGeoJSON,
	KML:     readKML,
	KMZ:     readKMZ,
	CSV:     readCSV,
}

var extensions = map[string]struct {
	kind   Kind
	called string // in the message that refuses it; if it is compressed, the program that unpacks it
}{
	".geojson":  {kind: GeoJSON},
	".json":     {kind: GeoJSON},
	".kml":      {kind: KML},
	".kmz":      {kind: KMZ},
	".csv":      {kind: CSV},
	".tsv":      {kind: CSV},
	".zip":      {Zip, "a zip archive"},
	".gz":       {Compressed, "gunzip"},
	".bz2":      {Compressed, "bunzip2"},
	".xz":       {Compressed, "unxz"},
	".zst":      {Compressed, "unzstd"},
	".shp":      {Foreign, "a Shapefile"},
	".gpkg":     {Foreign, "a GeoPackage"},
	".fgb":      {Foreign, "FlatGeobuf"},
	".gml":      {Foreign, "GML"},
	".gpx":      {Foreign, "GPX"},
	".topojson": {Foreign, "TopoJSON"},
}

// KindOf returns the kind of the file with this name or path.
func KindOf(file string) Kind {
	kind := extensions[extension(file)].kind
	if kind == Compressed && KindOf(LayerName(file)) == Unknown {
		return Unknown
	}
	return kind
}

// IsReadable reports whether Read takes files of this kind.
func (k Kind) IsReadable() bool { return readers[k] != nil }

// IsMapFile reports whether a name in a folder or an archive is that of a map, readable or not. Backups and editors'
// working files are not: they start with one of a few marks, or have another extension.
func IsMapFile(name string) bool {
	return strings.IndexAny(name, ".#~") != 0 && KindOf(name) != Unknown
}

// LayerName returns the name of the layer that a file holds, which is the file's without its folder and extension.
func LayerName(file string) string {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

func extension(file string) string { return strings.ToLower(filepath.Ext(file)) }
