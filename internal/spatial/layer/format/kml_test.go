package format

import (
	"archive/zip"
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"
)

const kmlYard = "<Placemark><name>Süd</name>" + kmlSquare + "</Placemark>"

func kmlRing(coordinates string) string {
	return "<Placemark><name>Süd</name><LinearRing><coordinates>" + coordinates + "</coordinates></LinearRing></Placemark>"
}

func TestKMLAsPeopleSaveIt(t *testing.T) {
	for name, text := range map[string]string{
		"folders.kml": kmlOf("<name>map</name><Folder><name>a</name><Folder>" + kmlYard + "</Folder></Folder>"),
		"earth.kml": kmlOf(`<gx:CascadingStyle kml:id="s"><Style/></gx:CascadingStyle><Placemark id="0A1B2C"><name><![CDATA[Süd]]></name>` +
			`<LookAt><longitude>9</longitude></LookAt><atom:author><atom:name>Ann</atom:name></atom:author>` + kmlSquare + `</Placemark>`),
		"gdal.kml": kmlOf(`<Placemark id="site.1"><ExtendedData><SchemaData schemaUrl="#s"><SimpleData name="NAME">Süd</SimpleData>` +
			`</SchemaData></ExtendedData><MultiGeometry><MultiGeometry>` + kmlSquare + `</MultiGeometry></MultiGeometry></Placemark>`),
		"only-an-id.kml": kmlOf(`<Placemark id="Süd"><name/>` + kmlSquare + `</Placemark>`),
		"spaces.kml":     kmlOf(kmlRing("\r\n\t0, 0, 0\r\n\t2 ,0,0 2,2\t0,2,0 ")),
		"commas.kml":     kmlOf(kmlRing("0.5,0.5,100,2.5,0.5,100,2.5,2.5,100,0.5,2.5,100")),
		"multi.kml":      kmlOf("<Placemark><name>Süd</name><MultiPolygon>" + kmlSquare + "</MultiPolygon></Placemark>"),
		"path.kml":       kmlOf(strings.ReplaceAll(kmlRing("0,0 2,0 2,2 0,2 0,0"), "LinearRing", "LineString")),
		"bad-pin.kml":    kmlOf(kmlYard + "<Placemark><Point><coordinates>,45.3</coordinates></Point></Placemark>"),
		"bom.kml":        "\ufeff" + kmlOf(kmlYard),
		"utf16.kml":      inUTF16(t, strings.Replace(kmlOf(kmlYard), "UTF-8", "UTF-16", 1)),
		"latin1.kml":     strings.NewReplacer("UTF-8", "ISO-8859-1", "ü", "\xfc").Replace(kmlOf(kmlYard)),
		"earth.kmz":      zipOf(t, "doc.kml", kmlOf(kmlYard), "files/icon.png", "PNG", "__MACOSX/._doc.kml", "\x00"),
		"gdal.kmz": zipOf(t, "doc.kml", kmlOf("<NetworkLink><Link><href>layers/a.kml</href></Link></NetworkLink>"),
			"layers/a.kml", kmlOf(kmlYard)),
	} {
		t.Run(name, func(t *testing.T) {
			ix := parse(t, name, text).Index
			if in, out := zonesAt(ix, 1, 1), zonesAt(ix, 3, 1); in != LayerName(name)+"/Süd" || out != "" {
				t.Errorf("inside: %q, outside: %q", in, out)
			}
		})
	}
}

func TestKMLShapes(t *testing.T) {
	const radius = `<ExtendedData><Data name="radius_m"><displayName>Radius</displayName><value>2000</value></Data></ExtendedData>`
	set := parse(t, "site.kml", kmlOf(`
		<Placemark><name>court</name><Polygon>
			<outerBoundaryIs><LinearRing><coordinates>0,0 9,0 9,9 0,9</coordinates></LinearRing></outerBoundaryIs>
			<innerBoundaryIs><LinearRing><coordinates>3,3 6,3 6,6 3,6</coordinates></LinearRing></innerBoundaryIs>
		</Polygon></Placemark>
		<Placemark><name>pin</name><Point><coordinates>20,20</coordinates></Point></Placemark>
		<Placemark><name>mast</name>`+radius+`<Point><coordinates>20,20,0</coordinates></Point></Placemark>
		<Placemark><name>road</name>`+radius+`<LineString><coordinates>30,0 31,0</coordinates></LineString></Placemark>
		<Placemark>`+radius+`<gx:Track><when>2020</when><gx:coord>40 0 5</gx:coord><gx:coord>41 0 5</gx:coord></gx:Track></Placemark>`))
	for at, want := range map[[2]float64]string{
		{1, 1}: "site/court", {4, 4}: "", {20, 20.01}: "site/mast", {20, 20.02}: "", {30.5, .01}: "site/road", {40.5, .01}: "site/5",
	} {
		if got := zonesAt(set.Index, at[0], at[1]); got != want {
			t.Errorf("at %v: got %q, want %q", at, got, want)
		}
	}
	if layer := set.Layer; layer.Names != 4 || layer.Skipped != 1 {
		t.Errorf("got %+v", layer)
	}
}

func TestKMLProperties(t *testing.T) {
	zone := onlyZone(t, parse(t, "site.kml", kmlOf(`<Placemark><name>A &amp; "B"</name><description>go <b>slow</b></description>
		<ExtendedData><Data name="dwell"><value>2m</value></Data><Data name="margin_m"><value>3.5</value></Data>
		<Data name="name"><value>again</value></Data><Data name="empty"><value/></Data></ExtendedData>`+kmlSquare+`</Placemark>`)))
	const want = `{"name":"A & \"B\"","description":"go slow","dwell":"2m","margin_m":"3.5"}`
	if string(zone.Properties) != want || zone.Dwell != 2*time.Minute || *zone.MarginM != 3.5 {
		t.Errorf("got %s, dwell %v, margin %v", zone.Properties, zone.Dwell, *zone.MarginM)
	}
}

func TestKMLRefusals(t *testing.T) {
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "doc.kml", Method: zip.Deflate, UncompressedSize64: 1 << 40})
	must(t, err)
	must(t, archive.Close())

	var understated bytes.Buffer
	archive = zip.NewWriter(&understated)
	file, err := archive.CreateRaw(&zip.FileHeader{Name: "doc.kml", CompressedSize64: 9, UncompressedSize64: 5})
	must(t, err)
	_, err = file.Write([]byte("<kml>    "))
	must(t, errors.Join(err, archive.Close()))

	for _, c := range []struct{ name, text, want string }{
		{"a.kml", kmlOf(kmlRing("0,5,0,5 2,5,0,5 2,5,2,5")), `zone "Süd": cannot read a position`},
		{"a.kml", kmlOf(kmlRing("0 0 2 0 2 2")), `zone "Süd": cannot read a position`},
		{"a.kml", kmlOf(kmlRing("0,0 2,0 NaN,2")), `zone "Süd": cannot read a position`},
		{"a.kml", kmlOf(kmlRing("0,0 2,0 500000,2")), "ogr2ogr"},
		{"a.kml", kmlOf("\n<name>A & B</name>"), "line 2: a bare & is not XML; write it as &amp;"},
		{"a.kml", kmlOf(kmlRing("13,37,52,51,10,5 13,38,52,51,10,5 13,38,52,52,10,5")), "cannot read a position"},
		{"a.kml", kmlOf(kmlRing("13.1,52.1,13.2,52.1,13.3,52.2,13.2,52.3,13.1,52.2,13.1,52.1")), "cannot read a position"},
		{"a.kml", kmlOf("<Placemark><address>1 Quay Street</address></Placemark>"), "addresses"},
		{"a.kmz", understated.String(), "more than it declares"},
		{"a.kml", strings.Replace(kmlOf(kmlYard), "UTF-8", "Shift_JIS", 1), "UTF-8"},
		{"a.kml", kmlOf(strings.Repeat("<Folder>", 1e5)), "nested more than 64"},
		{"a.kml", kmlOf("<Placemark>" + strings.Repeat("<MultiGeometry>", 1e5)), "nested more than 64"},
		{"a.kml", kmlOf("<NetworkLink><Link><href>https://maps.example/a.kml</href></Link></NetworkLink>"), "NetworkLink"},
		{"a.kml", "<html></html>", "not KML"},
		{"a.kml", squares("a"), "not KML"},
		{"a.kmz", kmlOf(kmlYard), "KMZ archive"},
		{"a.kmz", zipOf(t, "a.txt", "a"), "no .kml"},
		{"a.kml", kmlOf(strings.Repeat(" ", maxKMLTextBytes+1<<20)), "32 MiB of text"},
		{"a.kmz", bomb.String(), "256 MiB"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if testing.Short() && len(c.text) > maxKMLTextBytes {
				t.Skip("slow")
			}
			_, err := read(t, c.name, c.text)
			wantError(t, err, c.want)
		})
	}
}
