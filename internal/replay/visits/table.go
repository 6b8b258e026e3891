package visits

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/replay/export"
	"github.com/gnssd/gnssd/internal/system/spill"
)

// Row is a Visit or a Trip.
type Row[R any] interface {
	compare(other R) int // 0 for two accounts of the same one, as when inputs overlap or an event was resent
	summary() summary
	header() string
	appendCells(dst []byte, times Times) []byte // those before certain, each with its comma
}

// summary is what a table needs to know of any row.
type summary struct {
	gateway string
	ended   time.Time
	certain bool
}

// sawMore reports whether this account of a visit or a trip is better than another.
func (s summary) sawMore(other summary) bool {
	if s.certain != other.certain {
		return s.certain
	}
	return s.ended.After(other.ended)
}

// Times says how a table writes its times.
type Times struct {
	Location *time.Location
	Layout   string // one of SpreadsheetLayouts, or empty for ISO 8601 in full
}

// SpreadsheetLayouts are what each spreadsheet reads as a date with its default settings. Neither takes an offset.
// LibreOffice 7.4 needs the T, and Excel takes a time with one for text.
var SpreadsheetLayouts = map[string]string{"excel": time.DateTime, "libreoffice": "2006-01-02T15:04:05"}

func (t Times) appendCell(dst []byte, at time.Time) []byte {
	if !at.IsZero() {
		dst = at.In(t.Location).AppendFormat(dst, cmp.Or(t.Layout, "2006-01-02T15:04:05.000Z07:00"))
	}
	return append(dst, ',')
}

// Table writes visits or trips as CSV, in the order in which they began.
type Table[R Row[R]] struct {
	out      *bufio.Writer
	times    Times
	sorter   spill.Sorter[R]
	gateways bool // some row names a gateway, so the table has that column
}

// NewTable returns an empty Table.
func NewTable[R Row[R]](out io.Writer, times Times) *Table[R] {
	return &Table[R]{out: bufio.NewWriter(out), times: times, sorter: spill.Sorter[R]{Compare: R.compare}}
}

// Add takes a row, in any order.
func (t *Table[R]) Add(r R) {
	if r.summary().gateway != "" {
		t.gateways = true
	}
	t.sorter.Add(r)
}

// Close writes the table. A row that was added twice, or as two halves, is written once.
func (t *Table[R]) Close() error {
	var row R
	header := export.ByteOrderMark + row.header() + ",certain"
	if t.gateways {
		header += ",gateway"
	}
	_, _ = t.out.WriteString(header + export.RowEnd) // The writer keeps its error for Flush.

	var begun bool
	err := t.sorter.Drain(func(next R) {
		if begun && row.compare(next) == 0 {
			if next.summary().sawMore(row.summary()) {
				row = next
			}
			return
		}
		if begun {
			t.write(row)
		}
		row = next
		begun = true
	})
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room to sort the rows", err)
	}
	if begun {
		t.write(row)
	}
	return t.out.Flush()
}

func (t *Table[R]) write(r R) {
	line := r.appendCells(t.out.AvailableBuffer(), t.times)
	s := r.summary()
	if s.certain {
		line = append(line, "yes"...)
	} else {
		line = append(line, "no"...)
	}
	if t.gateways {
		line = export.AppendCell(append(line, ','), []byte(s.gateway))
	}
	_, _ = t.out.Write(append(line, export.RowEnd...)) // The writer keeps its error for Flush.
}

func (v Visit) compare(other Visit) int { return Compare(v, other) }
func (v Visit) summary() summary        { return summary{v.Gateway, v.Left, v.Certain} }
func (Visit) header() string            { return "zone,entered,left,seconds" }

func (v Visit) appendCells(dst []byte, times Times) []byte {
	dst = appendZones(dst, v.Zone)
	return appendSpan(dst, times, v.Entered, v.Left)
}

func (t Trip) compare(other Trip) int { return CompareTrips(t, other) }
func (t Trip) summary() summary       { return summary{t.Gateway, t.Ended, t.Certain} }
func (Trip) header() string           { return "began,ended,seconds,distance_m,from,to" }

func (t Trip) appendCells(dst []byte, times Times) []byte {
	dst = appendSpan(dst, times, t.Began, t.Ended)
	dst = appendWhole(dst, t.DistanceM.Value, t.DistanceM.Valid)
	dst = appendZones(dst, t.From...)
	return appendZones(dst, t.To...)
}

func appendZones(dst []byte, zones ...string) []byte {
	return append(export.AppendCell(dst, []byte(strings.Join(zones, "; "))), ',')
}

// appendSpan appends both ends, and the seconds between them.
func appendSpan(dst []byte, times Times, began, ended time.Time) []byte {
	dst = times.appendCell(dst, began)
	dst = times.appendCell(dst, ended)
	d, known := lasted(began, ended)
	return appendWhole(dst, d.Seconds(), known)
}

// appendWhole rounds, since a spreadsheet in a German or French locale misreads a decimal point.
func appendWhole(dst []byte, figure float64, known bool) []byte {
	if known {
		dst = strconv.AppendInt(dst, int64(math.Round(figure)), 10)
	}
	return append(dst, ',')
}
