package input

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gnssd/gnssd/internal/gnss"
)

// gpxFigures says where the elements within a trkpt go, whatever their namespace and however deep in its extensions.
// OsmAnd's heading is the compass's, and so no course.
var gpxFigures = map[string]func(*gnss.Fix) *gnss.Optional{
	"ele":     func(f *gnss.Fix) *gnss.Optional { return &f.AltM },
	"sat":     func(f *gnss.Fix) *gnss.Optional { return &f.Satellites },
	"hdop":    func(f *gnss.Fix) *gnss.Optional { return &f.HDOP },
	"speed":   func(f *gnss.Fix) *gnss.Optional { return &f.SpeedMPS },
	"course":  func(f *gnss.Fix) *gnss.Optional { return &f.CourseDeg },
	"bearing": func(f *gnss.Fix) *gnss.Optional { return &f.CourseDeg },
}

// maxFigure is above any real height, speed or accuracy.
const maxFigure = 1e6

// networkAccuracyM is how far off a phone may be that places itself by masts and Wi-Fi, and does not say how well.
const networkAccuracyM = 1000

// gpxReader follows the elements of one file.
type gpxReader struct {
	emit func(*gnss.Fix)
	// OsmAnd puts the phone's accuracy in metres where the HDOP belongs.
	hdopIsMetres bool
	ended        bool // the latest tag closed the document

	inPoint   bool
	point     gnss.Fix
	accuracyM float64 // as a phone stated it; 0 if it did not
	noFix     bool
	byNetwork bool
	text      []byte    // of the innermost element
	latest    time.Time // of the latest point that was handed on

	points, untimed int
}

func (p *Player) playGPX(name string, in io.Reader) error {
	// Only figures are read, so it does not matter how names are encoded, or whether they are well escaped.
	decoder := xml.NewDecoder(unicode.UTF8.NewDecoder().Reader(in))
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	decoder.Strict = false

	g := gpxReader{emit: p.emit}
	err := g.read(decoder)
	switch {
	case err != nil:
		return err
	case g.points == 0:
		p.handler.Note("%s has no track; a route or waypoints cannot be replayed", name)
	case g.untimed == g.points:
		return errors.New("its track has no times; export the recorded track or activity, not a route or course")
	case g.untimed > 0:
		p.handler.Note("%s: points with no time skipped: %d of %d", name, g.untimed, g.points)
	}
	return nil
}

func (g *gpxReader) read(decoder *xml.Decoder) error {
	for {
		token, err := decoder.RawToken()
		if err == nil {
			err = g.take(token)
		}
		if err != nil {
			line, _ := decoder.InputPos()
			return g.explain(err, line)
		}
	}
}

func (g *gpxReader) take(token xml.Token) error {
	switch t := token.(type) {
	case xml.StartElement:
		g.ended = false
		return g.start(t)
	case xml.CharData:
		if g.inPoint {
			g.text = append(g.text, t...)
		}
	case xml.EndElement:
		g.ended = t.Name.Local == "gpx"
		return g.end(t.Name.Local)
	}
	return nil
}

// explain returns what to report of the error that ended the reading. Whatever follows a whole document is no fault.
func (g *gpxReader) explain(err error, line int) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	atEnd := errors.Is(err, io.EOF)
	switch {
	case g.ended && (isSyntax || atEnd):
		return nil
	case atEnd, isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return io.ErrUnexpectedEOF // A phone whose battery runs out leaves such a file.
	case isSyntax:
		return err // It names its line itself.
	default:
		return fmt.Errorf("line %d: %w", line, err)
	}
}

func (g *gpxReader) start(e xml.StartElement) error {
	g.text = g.text[:0]
	switch e.Name.Local {
	case "gpx":
		g.hdopIsMetres = strings.HasPrefix(attribute(e, "creator"), "OsmAnd")
	case "trkpt":
		return g.startPoint(e)
	}
	return nil
}

func (g *gpxReader) startPoint(e xml.StartElement) error {
	lat, err := degrees(e, "lat", 90)
	if err != nil {
		return err
	}
	lon, err := degrees(e, "lon", 180)
	if err != nil {
		return err
	}
	g.inPoint = true
	g.point = gnss.Fix{Lat: lat, Lon: lon}
	g.accuracyM = 0
	g.noFix = false
	g.byNetwork = false
	return nil
}

func (g *gpxReader) end(element string) (err error) {
	if !g.inPoint {
		return nil
	}
	text := strings.TrimSpace(string(g.text))
	g.text = g.text[:0]
	switch {
	case element == "trkpt":
		g.endPoint()
	case text == "":
	case element == "time":
		g.point.Time, err = parseGPXTime(text)
	case element == "fix":
		g.noFix = text == "none"
	case element == "src":
		g.byNetwork = strings.EqualFold(text, "network")
	case element == "accuracy_horizontal", element == "hAcc", element == "hdop" && g.hdopIsMetres:
		g.accuracyM, _ = strconv.ParseFloat(text, 64) // Text that is no number gives 0, which stands for none.
	default:
		g.setFigure(element, text)
	}
	return err
}

// setFigure passes over an element that is unknown, and a value that cannot be real.
func (g *gpxReader) setFigure(element, text string) {
	figure, known := gpxFigures[element]
	if !known {
		return
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return
	}
	// An iPhone gives -1 for a speed or course that it does not know.
	if math.Abs(n) < maxFigure && (n >= 0 || element == "ele") {
		*figure(&g.point) = gnss.Some(n)
	}
}

func (g *gpxReader) endPoint() {
	f := &g.point
	g.inPoint = false
	g.points++
	if f.Time.IsZero() {
		g.untimed++
		return
	}
	if g.noFix || f.Lat == 0 && f.Lon == 0 {
		return
	}
	if f.Time.Equal(g.latest) {
		return // A new trkseg often repeats the last point of the one before.
	}
	switch {
	case g.accuracyM > 0 && g.accuracyM < maxFigure:
		f.AccuracyM = g.accuracyM
	case g.byNetwork:
		f.AccuracyM = networkAccuracyM
	default:
		f.AccuracyM = f.Quality.AccuracyM(f.HDOP)
	}
	g.latest = f.Time
	g.emit(f)
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func degrees(e xml.StartElement, name string, limit float64) (float64, error) {
	text := attribute(e, name)
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.Abs(n) > limit {
		return 0, fmt.Errorf("%s=%.30q is not in degrees from -%v to %[3]v, with a decimal point", name, text, limit)
	}
	return n, nil
}

// parseGPXTime takes a time with no offset as UTC, as GPX says.
func parseGPXTime(text string) (time.Time, error) {
	t, _, err := ParseTime(text, time.UTC)
	if err != nil || len(text) == len(time.DateOnly) {
		return t, fmt.Errorf("%.40q is not a time such as 2027-03-14T10:15:00Z", text)
	}
	return t.UTC().Truncate(time.Millisecond), nil
}
