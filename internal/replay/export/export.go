// Package export writes fix and event records in the formats that spreadsheets and map programs open.
// Its memory does not grow with the number of records, and users' text always stays text.
package export

import (
	"io"
	"maps"
	"slices"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Options says which records will come.
type Options struct {
	Types record.Types
	Omit  record.FieldSet // fields that no record will show
}

// A format appends a document piece by piece.
type format interface {
	begin(dst []byte) []byte
	fix(dst []byte, f *record.Fix) []byte
	event(dst []byte, e *record.Event) []byte
	end(out io.Writer) error
}

// A lineFormat also draws the track.
type lineFormat interface {
	// trackPoint adds a point to the track. With newLine, the way from the point before is not known.
	trackPoint(dst []byte, f *gnss.Fix, newLine bool) []byte
}

// Raw is the format that is given the receiver's bytes in place of records.
const Raw = "raw"

var formats = map[string]func(Options) (format, error){
	"json":    func(Options) (format, error) { return jsonLines{}, nil },
	"csv":     newCSV,
	"gpx":     newGPX,
	Raw:       func(Options) (format, error) { return jsonLines{}, nil },
	"geojson": func(Options) (format, error) { return new(geoJSON), nil },
}

// Formats lists the names that New takes.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

const (
	// bufferBytes is how much is gathered for one write.
	bufferBytes = 128 << 10
	// degreeDecimals keeps a coordinate to a tenth of a millimetre.
	degreeDecimals = 9
)

// Writer writes one document. Its first error is kept for Flush and Close.
type Writer struct {
	out    io.Writer
	format format
	buffer []byte
	begun  bool
	lines  *lines // nil unless the format draws the track
	err    error
}

// New returns a Writer in one of Formats. It writes nothing until the first record, or Close.
func New(out io.Writer, name string, o Options) (*Writer, error) {
	format, err := formats[name](o)
	if err != nil {
		return nil, err
	}
	w := &Writer{out: out, format: format}
	if drawing, ok := format.(lineFormat); ok {
		w.lines = &lines{draw: func(f *gnss.Fix, newLine bool) { w.buffer = drawing.trackPoint(w.room(), f, newLine) }}
	}
	return w, nil
}

// Followers returns what must read the believed track, which is nothing unless the format draws it.
func (w *Writer) Followers() track.Followers {
	if w.lines == nil {
		return nil
	}
	return track.Followers{w.lines}
}

// Fix adds a fix.
func (w *Writer) Fix(f *record.Fix) {
	w.buffer = w.format.fix(w.room(), f)
	if w.lines != nil {
		w.lines.written(f.Fix)
	}
}

// Event adds an event.
func (w *Writer) Event(e *record.Event) { w.buffer = w.format.event(w.room(), e) }

// Bytes adds the receiver's bytes, in the Raw format.
func (w *Writer) Bytes(p []byte) { w.buffer = append(w.room(), p...) }

// room returns the buffer, ready for a record. It begins the document, and writes a buffer that is full.
func (w *Writer) room() []byte {
	if !w.begun {
		w.begun = true
		w.buffer = w.format.begin(w.buffer)
	}
	if len(w.buffer) >= bufferBytes {
		_ = w.Flush() // The error is kept.
	}
	return w.buffer
}

// Flush writes what has been gathered.
func (w *Writer) Flush() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.out.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// Close ends the document.
func (w *Writer) Close() error {
	w.room() // A document with no record needs its beginning too.
	if err := w.Flush(); err != nil {
		return err
	}
	return w.format.end(w.out)
}

type jsonLines struct{}

func (jsonLines) begin(dst []byte) []byte                  { return dst }
func (jsonLines) fix(dst []byte, f *record.Fix) []byte     { return f.Append(dst) }
func (jsonLines) event(dst []byte, e *record.Event) []byte { return e.Append(dst) }
func (jsonLines) end(io.Writer) error                      { return nil }
