package format

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
)

// foreignFault looks into a file just far enough for the line that converts it to work as printed.
func foreignFault(file File) convertible {
	if KindOf(file.Name) == Unknown {
		return convertible{fault: "the name does not end in .geojson, .json, .kml, .kmz or .csv; rename it if it is one of those, or else"}
	}
	ext := extension(file.Name)
	c := convertible{fault: "gnssd does not read " + extensions[ext].called}
	switch ext {
	case ".shp":
		if !hasProjection(file.Name, exists) {
			c.sourceCRS = unknownCRS
		}
	case ".topojson":
		c.sourceCRS = "EPSG:4326"
	case ".gpx":
		c.layers = []string{"waypoints", "routes", "tracks"}
	case ".gpkg":
		c.layers = geoPackageLayers(file.Content)
	case ".zip":
		c.lookInZip(file)
	}
	return c
}

func hasProjection(shapefile string, exists func(string) bool) bool {
	stem := strings.TrimSuffix(shapefile, path.Ext(shapefile))
	return exists(stem+".prj") || exists(stem+".PRJ")
}

// lookInZip points the command at the maps in an archive. Shapefiles go before any others.
func (c *convertible) lookInZip(file File) {
	c.source = "/vsizip/" + file.Name
	archive, err := zip.NewReader(file.Content, file.Content.Size())
	if err != nil {
		return
	}
	var names, maps []string
	for _, packed := range archive.File {
		names = append(names, packed.Name)
		if kind := KindOf(packed.Name); IsMapFile(path.Base(packed.Name)) && kind != Zip && kind != Compressed && kind != CSV {
			maps = append(maps, packed.Name)
		}
	}
	isShapefile := func(name string) bool { return extension(name) == ".shp" }
	if slices.ContainsFunc(maps, isShapefile) {
		maps = slices.DeleteFunc(maps, func(name string) bool { return !isShapefile(name) })
	}
	if len(maps) == 0 {
		return
	}
	first := maps[0]
	if isShapefile(first) && !hasProjection(first, func(name string) bool { return slices.Contains(names, name) }) {
		c.sourceCRS = unknownCRS
	}
	isElsewhere := func(name string) bool { return path.Dir(name) != path.Dir(first) }
	// ogr2ogr opens a folder of Shapefiles as one source with several layers.
	if len(maps) > 1 && isShapefile(first) && !slices.ContainsFunc(maps, isElsewhere) {
		for _, name := range maps {
			c.layers = append(c.layers, LayerName(name))
		}
		c.source += strings.TrimSuffix("/"+path.Dir(first), "/.")
		return
	}
	c.source += "/" + first
	if len(maps) > 1 {
		c.fault += ", and this one also holds " + someOf(quoted(maps[1:]))
	}
}

// featureTable matches the statement that SQLite keeps of a table, if that has a column of geometry.
var featureTable = regexp.MustCompile(`^CREATE TABLE (?:"([^"]+)"|'([^']+)'|(\w+)) ?\([^\x00]*?["\w] +(?:MULTI|CURVE|COMPOUND)?` +
	`(?:GEOMETRY|GEOMCOLLECTION|POINT|LINESTRING|POLYGON|SURFACE|CURVE)\b`)

// geoPackageLayers finds the tables of features without a database engine. It misses none in the first 256 MiB.
func geoPackageLayers(content *io.SectionReader) (layers []string) {
	const statement = "CREATE TABLE "
	chunk := make([]byte, 1<<20) // whole pages of the database, so that no statement is cut
	for offset := int64(0); offset < min(content.Size(), maxFileBytes); offset += int64(len(chunk)) {
		n, _ := content.ReadAt(chunk, offset) // what cannot be read lists nothing
		for _, text := range bytes.Split(chunk[:n], []byte(statement))[1:] {
			found := featureTable.FindSubmatch(append([]byte(statement), text[:min(len(text), 4096)]...))
			if found == nil {
				continue
			}
			if name := string(slices.Concat(found[1:]...)); !strings.HasPrefix(name, "gpkg_") {
				layers = append(layers, name)
			}
		}
	}
	slices.Sort(layers)
	return slices.Compact(layers)
}
