package export

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"os"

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
	err     error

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
	return &gpx{waiting: file}, os.Remove(file.Name()) // it lasts while it is open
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
	if g.track = g.appendTrackPoint(g.track, f, newLine); len(g.track) >= bufferBytes {
		_, err := g.waiting.Write(g.track)
		g.track, g.err = g.track[:0], cmp.Or(g.err, err)
	}
	return dst
}

func (g *gpx) appendTrackPoint(dst []byte, f *gnss.Fix, newLine bool) []byte {
	if !g.tracking {
		g.tracking, dst = true, append(dst, "<trk><trkseg>\n"...)
	} else if newLine {
		dst = append(dst, "</trkseg><trkseg>\n"...)
	}
	dst = appendPlace(append(dst, "<trkpt"...), f.Lat, f.Lon)
	dst = appendElement(dst, "<ele>", f.AltM, "</ele>")
	dst = append(record.AppendTime(append(dst, "<time>"...), f.Time), "</time>"...)
	dst = appendElement(dst, "<sat>", f.Satellites, "</sat>")
	dst = appendElement(dst, "<hdop>", f.HDOP, "</hdop>")
	if f.SpeedMPS.Valid || f.CourseDeg.Valid {
		dst = append(dst, "<extensions>"...)
		dst = appendElement(dst, "<gnssd:speed>", f.SpeedMPS, "</gnssd:speed>")
		dst = appendElement(dst, "<gnssd:course>", f.CourseDeg, "</gnssd:course>")
		dst = append(dst, "</extensions>"...)
	}
	return append(dst, "</trkpt>\n"...)
}

func (g *gpx) event(dst []byte, e *record.Event) []byte {
	if !e.HasPosition() {
		return dst
	}
	dst = appendPlace(append(dst, "<wpt"...), e.Lat, e.Lon)
	dst = append(record.AppendTime(append(dst, "<time>"...), e.Time), "</time><name>"...)
	if dst = append(dst, e.Type...); e.Zone != "" {
		name := bytes.NewBuffer(append(dst, ' '))
		_ = xml.EscapeText(name, []byte(e.Zone)) // a buffer takes anything
		dst = name.Bytes()
	}
	dst = append(dst, "</name>"...)
	if detail := cmp.Or(string(e.Cause), e.State); detail != "" {
		dst = append(append(append(dst, "<desc>"...), detail...), "</desc>"...)
	}
	return append(append(append(dst, "<type>"...), e.Type...), "</type></wpt>\n"...)
}

func (g *gpx) end(out io.Writer) error {
	if g.waiting != nil {
		defer g.waiting.Close()
		if _, err := g.waiting.Seek(0, io.SeekStart); err != nil || g.err != nil {
			return noRoom(cmp.Or(g.err, err))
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

func appendPlace(dst []byte, lat, lon float64) []byte {
	if lon == 180 {
		lon = -180 // the schema has only this one
	}
	dst = record.AppendDecimal(append(dst, ` lat="`...), lat, 9)
	return append(record.AppendDecimal(append(dst, `" lon="`...), lon, 9), `">`...)
}

func appendElement(dst []byte, open string, figure gnss.Optional, closing string) []byte {
	if !figure.Valid {
		return dst
	}
	return append(record.AppendDecimal(append(dst, open...), figure.Value, 4), closing...)
}
