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
	hasFeatures bool

	// The line under way.
	line   []byte // its coordinates, with a comma before each pair
	points int
	since  time.Time

	// The latest point of the track.
	last     []byte // its coordinates
	lastLon  float64
	lastTime time.Time
}

func (g *geoJSON) begin(dst []byte) []byte {
	return append(dst, `{"type":"FeatureCollection","features":[`+"\n"...)
}

func (g *geoJSON) fix(dst []byte, r *record.Fix) []byte {
	dst = g.beginFeature(dst)
	dst = appendPoint(dst, r.Fix.Lon, r.Fix.Lat)
	dst = append(dst, `,"properties":`...)
	dst = r.Append(dst)
	return endFeature(dst)
}

func (g *geoJSON) trackPoint(dst []byte, f *gnss.Fix, newLine bool) []byte {
	// A line across the antimeridian would be drawn the long way round.
	if newLine || math.Abs(f.Lon-g.lastLon) > 180 {
		dst = g.endLine(dst)
	} else if g.points == linePoints {
		dst = g.endLine(dst)
		g.extendLine()
	}
	g.last = appendCoordinates(g.last[:0], f.Lon, f.Lat)
	g.lastLon = f.Lon
	g.lastTime = f.Time
	g.extendLine()
	return dst
}

func (g *geoJSON) event(dst []byte, e *record.Event) []byte {
	dst = g.beginFeature(dst)
	if e.HasPosition() {
		dst = appendPoint(dst, e.Lon, e.Lat)
	} else {
		dst = append(dst, "null"...)
	}
	dst = append(dst, `,"properties":`...)
	dst = e.Append(dst)
	return endFeature(dst)
}

func (g *geoJSON) end(out io.Writer) error {
	rest := append(g.endLine(nil), "\n]}\n"...)
	_, err := out.Write(rest)
	return err
}

// extendLine adds the latest point to the line under way.
func (g *geoJSON) extendLine() {
	if g.points == 0 {
		g.since = g.lastTime
	}
	g.points++
	g.line = append(g.line, ',')
	g.line = append(g.line, g.last...)
}

// endLine appends the line under way, unless it is a single point.
func (g *geoJSON) endLine(dst []byte) []byte {
	if g.points > 1 {
		dst = g.beginFeature(dst)
		dst = append(dst, `{"type":"LineString","coordinates":[`...)
		dst = append(dst, g.line[1:]...)
		dst = append(dst, `]},"properties":{"type":"track","since":"`...)
		dst = record.AppendTime(dst, g.since)
		dst = append(dst, `","time":"`...)
		dst = record.AppendTime(dst, g.lastTime)
		dst = append(dst, `"}}`...)
	}
	g.line = g.line[:0]
	g.points = 0
	return dst
}

// beginFeature appends a feature up to its geometry.
func (g *geoJSON) beginFeature(dst []byte) []byte {
	if g.hasFeatures {
		dst = append(dst, ",\n"...)
	}
	g.hasFeatures = true
	return append(dst, `{"type":"Feature","geometry":`...)
}

// endFeature closes a feature whose properties are a record. The brace takes the place of that record's newline.
func endFeature(dst []byte) []byte { return append(dst[:len(dst)-1], '}') }

func appendPoint(dst []byte, lon, lat float64) []byte {
	dst = append(dst, `{"type":"Point","coordinates":`...)
	dst = appendCoordinates(dst, lon, lat)
	return append(dst, '}')
}

func appendCoordinates(dst []byte, lon, lat float64) []byte {
	dst = append(dst, '[')
	dst = record.AppendDecimal(dst, lon, degreeDecimals)
	dst = append(dst, ',')
	dst = record.AppendDecimal(dst, lat, degreeDecimals)
	return append(dst, ']')
}
