package export

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// GPX 1.1 has no speed or course of its own. Programs go by an extension's local name, and GDAL cannot read
// Garmin's, which is nested.
const gpxHead = xml.Header + `<gpx version="1.1" creator="gnssd" xmlns="http://www.topografix.com/GPX/1/1"` +
	` xmlns:gnssd="urn:gnssd:gpx:1">` + "\n"

// gpx writes events as waypoints, and the believed fixes as one track.
type gpx struct {
	// The schema wants every waypoint before the track, so where both may come the track waits in a file.
	waiting *os.File
	track   []byte // on its way there
	err     error  // the first from a write to that file

	tracking bool // the track has begun
}

func newGPX(o Options) (format, error) {
	if !o.Types.Has(record.TypeFix) || o.Types.Events() == 0 {
		return new(gpx), nil
	}
	file, err := os.CreateTemp("", "gnssd-*.gpx")
	if err != nil {
		return nil, noRoom(err)
	}
	// The file lasts for as long as it is open, and nothing is left behind after a kill.
	return &gpx{waiting: file}, os.Remove(file.Name())
}

func noRoom(err error) error {
	return fmt.Errorf("%w; set TMPDIR to a folder with room for the track, or give --emit fix", err)
}

func (g *gpx) begin(dst []byte) []byte { return append(dst, gpxHead...) }

func (g *gpx) fix(dst []byte, _ *record.Fix) []byte { return dst }

func (g *gpx) trackPoint(dst []byte, f *gnss.Fix, newLine bool) []byte {
	if g.waiting == nil {
		return g.appendTrackPoint(dst, f, newLine)
	}
	g.track = g.appendTrackPoint(g.track, f, newLine)
	if len(g.track) >= bufferBytes {
		_, err := g.waiting.Write(g.track)
		g.err = cmp.Or(g.err, err)
		g.track = g.track[:0]
	}
	return dst
}

func (g *gpx) appendTrackPoint(dst []byte, f *gnss.Fix, newLine bool) []byte {
	if !g.tracking {
		g.tracking = true
		dst = append(dst, "<trk><trkseg>\n"...)
	} else if newLine {
		dst = append(dst, "</trkseg><trkseg>\n"...)
	}
	dst = beginPoint(dst, "<trkpt", f.Lat, f.Lon)
	dst = appendFigure(dst, "<ele>", f.AltM, "</ele>")
	dst = appendTime(dst, f.Time)
	dst = appendFigure(dst, "<sat>", f.Satellites, "</sat>")
	dst = appendFigure(dst, "<hdop>", f.HDOP, "</hdop>")
	if f.SpeedMPS.Valid || f.CourseDeg.Valid {
		dst = append(dst, "<extensions>"...)
		dst = appendFigure(dst, "<gnssd:speed>", f.SpeedMPS, "</gnssd:speed>")
		dst = appendFigure(dst, "<gnssd:course>", f.CourseDeg, "</gnssd:course>")
		dst = append(dst, "</extensions>"...)
	}
	return append(dst, "</trkpt>\n"...)
}

func (g *gpx) event(dst []byte, e *record.Event) []byte {
	if !e.HasPosition() {
		return dst
	}
	name := string(e.Type)
	if e.Zone != "" {
		name += " " + e.Zone
	}
	dst = beginPoint(dst, "<wpt", e.Lat, e.Lon)
	dst = appendTime(dst, e.Time)
	dst = appendText(dst, "<name>", name, "</name>")
	dst = appendText(dst, "<desc>", strings.TrimSpace(cmp.Or(e.State, string(e.Side))+" "+string(e.Cause)), "</desc>")
	dst = appendText(dst, "<type>", string(e.Type), "</type>")
	return append(dst, "</wpt>\n"...)
}

func (g *gpx) end(out io.Writer) error {
	if g.waiting != nil {
		defer g.waiting.Close()
		if g.err != nil {
			return noRoom(g.err)
		}
		if _, err := g.waiting.Seek(0, io.SeekStart); err != nil {
			return noRoom(err)
		}
		if _, err := io.Copy(out, g.waiting); err != nil {
			return err
		}
	}
	if g.tracking {
		g.track = append(g.track, "</trkseg></trk>\n"...)
	}
	_, err := out.Write(append(g.track, "</gpx>\n"...))
	return err
}

// beginPoint appends the opening tag of a waypoint or a track point.
func beginPoint(dst []byte, opening string, lat, lon float64) []byte {
	if lon == 180 {
		lon = -180 // The schema allows only this one of the two.
	}
	dst = append(dst, opening...)
	dst = append(dst, ` lat="`...)
	dst = record.AppendDecimal(dst, lat, degreeDecimals)
	dst = append(dst, `" lon="`...)
	dst = record.AppendDecimal(dst, lon, degreeDecimals)
	return append(dst, `">`...)
}

func appendTime(dst []byte, t time.Time) []byte {
	dst = append(dst, "<time>"...)
	dst = record.AppendTime(dst, t)
	return append(dst, "</time>"...)
}

// appendFigure appends an element, unless its figure is unknown.
func appendFigure(dst []byte, opening string, figure gnss.Optional, closing string) []byte {
	if !figure.Valid {
		return dst
	}
	dst = append(dst, opening...)
	dst = record.AppendDecimal(dst, figure.Value, 4)
	return append(dst, closing...)
}

// appendText appends an element, unless its text is empty.
func appendText(dst []byte, opening, text, closing string) []byte {
	if text == "" {
		return dst
	}
	element := bytes.NewBuffer(dst)
	element.WriteString(opening)
	_ = xml.EscapeText(element, []byte(text)) // A buffer takes anything.
	element.WriteString(closing)
	return element.Bytes()
}
