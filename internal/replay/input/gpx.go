package input

import (
	"bytes"
	"cmp"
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
var gpxFigures = map[string]func(*gpxPoint) *gnss.Optional{
	"ele":     func(p *gpxPoint) *gnss.Optional { return &p.AltM },
	"sat":     func(p *gpxPoint) *gnss.Optional { return &p.Satellites },
	"hdop":    func(p *gpxPoint) *gnss.Optional { return &p.HDOP },
	"speed":   func(p *gpxPoint) *gnss.Optional { return &p.SpeedMPS },
	"course":  func(p *gpxPoint) *gnss.Optional { return &p.CourseDeg },
	"bearing": func(p *gpxPoint) *gnss.Optional { return &p.CourseDeg },
}

const (
	// maxFigure is above any real height, speed or accuracy.
	maxFigure = 1e6
	// networkAccuracyM is how far off a phone may be that places itself by masts and Wi-Fi, and does not say how well.
	networkAccuracyM = 1000
	// maxTokenBytes bounds one tag or text, which the XML decoder holds whole, and at many times its size.
	maxTokenBytes = 1 << 20
	// maxValueBytes is more than any figure or time takes.
	maxValueBytes = 100
)

var errLongToken = fmt.Errorf("a tag or a text is over %d MB, which no track needs; remove it", maxTokenBytes>>20)

// gpxReader follows the elements of one file.
type gpxReader struct {
	track *gpxTrack
	// OsmAnd puts the phone's accuracy in metres where the HDOP belongs.
	hdopIsMetres bool
	ended        bool // the latest tag closed the document

	line      int
	inPoint   bool
	point     gpxPoint
	timed     bool
	byNetwork bool
	fault     fault  // why the point cannot be used, if that is known by now
	text      []byte // of the innermost element
}

func (p *Player) playGPX(name string, in io.Reader) error {
	g := gpxReader{track: newGPXTrack()}
	// What came before a fault is played all the same.
	readErr := g.read(in)
	if err := cmp.Or(g.track.play(p.emit), readErr); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	if err := g.track.checkUsable(); err != nil {
		return err
	}
	if g.track.points == 0 && readErr == nil {
		p.handler.Note("%s has no track; a route or waypoints cannot be replayed", name)
	}
	if skipped := g.track.describeSkipped(); skipped != "" {
		p.handler.Note("%s: points with %s", name, skipped)
	}
	return readErr
}

func (g *gpxReader) read(in io.Reader) error {
	limited := &io.LimitedReader{R: unicode.UTF8.NewDecoder().Reader(in)}
	// Only figures are read, so it does not matter how names are encoded, or whether they are well escaped.
	decoder := xml.NewDecoder(limited)
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	decoder.Strict = false
	for {
		limited.N = maxTokenBytes
		token, err := decoder.RawToken()
		g.line, _ = decoder.InputPos()
		if limited.N == 0 {
			err = errLongToken
		}
		if err != nil {
			return g.explain(err)
		}
		g.take(token)
	}
}

func (g *gpxReader) take(token xml.Token) {
	switch t := token.(type) {
	case xml.StartElement:
		g.ended = false
		g.start(t)
	case xml.CharData:
		if g.inPoint && len(g.text) < maxValueBytes {
			g.text = append(g.text, bytes.TrimSpace(t)...)
		}
	case xml.EndElement:
		g.ended = t.Name.Local == "gpx"
		if g.inPoint {
			g.end(t.Name.Local)
		}
	}
}

// explain returns what to report of the error that ended the reading. Whatever follows a whole document is no fault.
func (g *gpxReader) explain(err error) error {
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
		return fmt.Errorf("line %d: %w", g.line, err)
	}
}

func (g *gpxReader) start(e xml.StartElement) {
	g.text = g.text[:0]
	switch e.Name.Local {
	case "gpx":
		g.hdopIsMetres = strings.HasPrefix(attribute(e, "creator"), "OsmAnd")
	case "trkpt":
		g.startPoint(e)
	}
}

func (g *gpxReader) startPoint(e xml.StartElement) {
	lat, latErr := degrees(e, "lat", 90)
	lon, lonErr := degrees(e, "lon", 180)
	g.inPoint = true
	g.point = gpxPoint{Lat: lat, Lon: lon, Line: g.line}
	g.timed = false
	g.byNetwork = false
	g.fault = fault{}
	if err := cmp.Or(latErr, lonErr); err != nil {
		g.fault = fault{badPosition, err}
	} else if lat == 0 && lon == 0 {
		g.fault = fault{reason: noFix}
	}
}

func (g *gpxReader) end(element string) {
	text := string(g.text)
	g.text = g.text[:0]
	switch {
	case element == "trkpt":
		g.endPoint()
	case text == "":
	case element == "time":
		g.setTime(text)
	case element == "fix" && text == "none":
		g.fault = fault{reason: noFix}
	case element == "src":
		g.byNetwork = strings.EqualFold(text, "network")
	case element == "accuracy_horizontal", element == "hAcc", element == "hdop" && g.hdopIsMetres:
		g.point.AccuracyM, _ = strconv.ParseFloat(text, 64) // Text that is no number gives 0, which stands for none.
	default:
		g.setFigure(element, text)
	}
}

// setTime takes a time with no offset as UTC, as GPX says.
func (g *gpxReader) setTime(text string) {
	t, _, err := ParseTime(text, time.UTC)
	if err != nil || len(text) == len(time.DateOnly) || t.Year() <= 1 {
		g.fault = fault{badTime, fmt.Errorf("%.40q is not a time such as 2027-03-14T10:15:00Z", text)}
		return
	}
	g.point.UnixMilli = t.UnixMilli()
	g.timed = true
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
	p := &g.point
	g.inPoint = false
	switch {
	case p.AccuracyM > 0 && p.AccuracyM < maxFigure:
	case g.byNetwork:
		p.AccuracyM = networkAccuracyM
	default:
		p.AccuracyM = gnss.QualityGPS.AccuracyM(p.HDOP)
	}
	if !g.timed {
		g.fault = cmp.Or(g.fault, fault{reason: noTime})
	}
	g.track.add(*p, g.fault)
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
