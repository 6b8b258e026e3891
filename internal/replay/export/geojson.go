package export

import (
	"io"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// linePoints is the most that one LineString has. The next begins where it ends.
const linePoints = 10_000

// geoJSON writes each record as a point with the record's fields, and the track as lines of type "track".
type geoJSON struct {
	features bool // any has been written

	line        []byte // the coordinates of the line under way
	points      int
	last        []byte // the latest of them
	lastLon     float64
	since, time time.Time
}

func (g *geoJSON) begin(dst []byte) []byte {
	return append(dst, `{"type":"FeatureCollection","features":[`+"\n"...)
}

func (g *geoJSON) fix(dst []byte, r *record.Fix) []byte {
	dst = appendCoordinates(append(g.feature(dst), `{"type":"Point","coordinates":`...), r.Fix.Lon, r.Fix.Lat)
	return endFeature(r.Append(append(dst, `},"properties":`...)))
}

func (g *geoJSON) trackPoint(dst []byte, f *gnss.Fix, newLine bool) []byte {
	// A line across the antimeridian would be drawn the long way round.
	if newLine || math.Abs(f.Lon-g.lastLon) > 180 {
		dst = g.endLine(dst)
	} else if g.points == linePoints {
		dst = g.endLine(dst)
		g.extendLine()
	}
	g.last, g.lastLon, g.time = appendCoordinates(g.last[:0], f.Lon, f.Lat), f.Lon, f.Time
	g.extendLine()
	return dst
}

func (g *geoJSON) event(dst []byte, e *record.Event) []byte {
	if dst = g.feature(dst); e.HasPosition() {
		dst = append(appendCoordinates(append(dst, `{"type":"Point","coordinates":`...), e.Lon, e.Lat), '}')
	} else {
		dst = append(dst, "null"...)
	}
	return endFeature(e.Append(append(dst, `,"properties":`...)))
}

func (g *geoJSON) end(out io.Writer) error {
	_, err := out.Write(append(g.endLine(nil), "\n]}\n"...))
	return err
}

func (g *geoJSON) extendLine() {
	if g.points++; g.points == 1 {
		g.since = g.time
	}
	g.line = append(append(g.line, ','), g.last...)
}

func (g *geoJSON) endLine(dst []byte) []byte {
	if g.points > 1 {
		dst = append(append(g.feature(dst), `{"type":"LineString","coordinates":[`...), g.line[1:]...)
		dst = record.AppendTime(append(dst, `]},"properties":{"type":"track","since":"`...), g.since)
		dst = append(record.AppendTime(append(dst, `","time":"`...), g.time), `"}}`...)
	}
	g.line, g.points = g.line[:0], 0
	return dst
}

// feature begins a feature, up to its geometry.
func (g *geoJSON) feature(dst []byte) []byte {
	if g.features {
		dst = append(dst, ",\n"...)
	}
	g.features = true
	return append(dst, `{"type":"Feature","geometry":`...)
}

// endFeature closes a feature in place of the newline of the record that is its properties.
func endFeature(dst []byte) []byte { return append(dst[:len(dst)-1], '}') }

func appendCoordinates(dst []byte, lon, lat float64) []byte {
	dst = append(record.AppendDecimal(append(dst, '['), lon, 9), ',')
	return append(record.AppendDecimal(dst, lat, 9), ']')
}
