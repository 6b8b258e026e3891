package visits

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/gnssd/gnssd/internal/replay/export"
)

// Table writes visits as CSV, in the order in which they began.
type Table struct {
	out      *bufio.Writer
	location *time.Location
	sorter   sorter
	gateways bool // some visit names a gateway, so the table has that column
}

// NewTable returns a Table that shows times as they were in location.
func NewTable(out io.Writer, location *time.Location) *Table {
	return &Table{out: bufio.NewWriter(out), location: location}
}

// Add takes a visit, in any order.
func (t *Table) Add(v Visit) {
	if v.Gateway != "" {
		t.gateways = true
	}
	t.sorter.add(v)
}

// Close writes the table. A visit that was added twice, or as two halves, gets one row.
func (t *Table) Close() error {
	header := export.ByteOrderMark + "zone,entered,left,seconds,certain"
	if t.gateways {
		header += ",gateway"
	}
	_, _ = t.out.WriteString(header + export.RowEnd) // The writer keeps its error for Flush.

	var row Visit
	var begun bool
	err := t.sorter.drain(func(v Visit) {
		if begun && row.isSame(v) {
			row = row.better(v)
			return
		}
		if begun {
			t.write(&row)
		}
		row = v
		begun = true
	})
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room to sort the visits", err)
	}
	if begun {
		t.write(&row)
	}
	return t.out.Flush()
}

func (t *Table) write(v *Visit) {
	row := t.appendRow(t.out.AvailableBuffer(), v)
	_, _ = t.out.Write(row) // The writer keeps its error for Flush.
}

func (t *Table) appendRow(dst []byte, v *Visit) []byte {
	dst = append(export.AppendCell(dst, []byte(v.Zone)), ',')
	dst = append(t.appendTime(dst, v.Entered), ',')
	dst = append(t.appendTime(dst, v.Left), ',')
	if lasted, known := v.Duration(); known {
		// The seconds are whole, since a spreadsheet in a German or French locale misreads a decimal point.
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
