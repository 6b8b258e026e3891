package visits

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/gnssd/gnssd/internal/export"
)

// heldVisits is how many are sorted in memory. Past that the earlier half is written, so a visit that outlasts so
// many others comes later than its place.
const heldVisits = 1 << 16

// Table writes visits as CSV, in the order in which they began.
type Table struct {
	out      io.Writer
	location *time.Location
	held     []Visit
	begun    bool // the header is written
	gateways bool // it has that column
	row      []byte
	err      error
}

// NewTable returns a Table that shows times as they were in location.
func NewTable(out io.Writer, location *time.Location) *Table {
	return &Table{out: out, location: location}
}

// Add takes a visit.
func (t *Table) Add(v Visit) {
	if t.held = append(t.held, v); len(t.held) == heldVisits {
		t.write(heldVisits / 2)
	}
}

// Close writes the rest.
func (t *Table) Close() error {
	t.write(0)
	return t.err
}

// write writes all but the latest keep visits.
func (t *Table) write(keep int) {
	slices.SortFunc(t.held, Compare)
	t.held = joinHalves(t.held)
	named := slices.ContainsFunc(t.held, func(v Visit) bool { return v.Gateway != "" })
	if !t.begun {
		t.begun, t.gateways = true, named
		t.row = append(t.row, export.ByteOrderMark+"zone,entered,left,seconds,certain"...)
		if named {
			t.row = append(t.row, ",gateway"...)
		}
		t.row = append(t.row, export.RowEnd...)
	}
	if named && !t.gateways && t.err == nil {
		t.err = errors.New("only the later records name their gateway; give them and the earlier ones separately")
	}
	due := max(len(t.held)-keep, 0)
	for i := range due {
		t.row = t.appendRow(t.row, &t.held[i])
	}
	if t.err == nil {
		_, t.err = t.out.Write(t.row)
	}
	t.held, t.row = slices.Delete(t.held, 0, due), t.row[:0]
}

// joinHalves makes one visit of an enter and its exit that came out of order. The visits are sorted.
func joinHalves(sorted []Visit) []Visit {
	joined := sorted[:0]
	for _, v := range sorted {
		last := len(joined) - 1
		switch {
		case last < 0 || Compare(joined[last], v) != 0 || joined[last].Left.IsZero() == v.Left.IsZero():
			joined = append(joined, v)
		case !v.Left.IsZero():
			joined[last] = v
		}
	}
	return joined
}

func (t *Table) appendRow(dst []byte, v *Visit) []byte {
	dst = append(export.AppendCell(dst, []byte(v.Zone)), ',')
	dst = append(t.appendTime(dst, v.Entered), ',')
	dst = append(t.appendTime(dst, v.Left), ',')
	if lasted, known := v.Duration(); known {
		// Whole seconds, since a spreadsheet in a German or French locale misreads a decimal point.
		dst = strconv.AppendInt(dst, int64(lasted.Round(time.Second)/time.Second), 10)
	}
	if v.Certain {
		dst = append(dst, ",yes"...)
	} else {
		dst = append(dst, ",no"...)
	}
	if t.gateways {
		dst = export.AppendCell(append(dst, ','), []byte(v.Gateway))
	}
	return append(dst, export.RowEnd...)
}

func (t *Table) appendTime(dst []byte, at time.Time) []byte {
	if at.IsZero() {
		return dst
	}
	return at.In(t.location).AppendFormat(dst, "2006-01-02T15:04:05.000Z07:00")
}
