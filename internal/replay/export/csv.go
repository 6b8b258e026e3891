package export

import (
	"bytes"
	"io"
	"regexp"

	"github.com/gnssd/gnssd/internal/record"
)

const (
	// ByteOrderMark begins a CSV file. Without it, Excel garbles every name that is not ASCII.
	ByteOrderMark = "\ufeff"
	// RowEnd ends each of its rows.
	RowEnd = "\r\n"
)

// csvTable has a column for each field that the records can have.
type csvTable struct {
	columns []column
	line    record.Line
	text    []byte
}

type column struct {
	*record.Field
	bit record.FieldSet
	// Most cells are the same as the one above, and need not be quoted again.
	json []byte // the latest value
	cell []byte // that value as a cell
}

func newCSV(o Options) (format, error) {
	t := new(csvTable)
	for i := range record.Fields {
		field := &record.Fields[i]
		bit := record.FieldsOf(field.Name)
		if field.In(o.Types) && o.Omit&bit == 0 {
			t.columns = append(t.columns, column{Field: field, bit: bit})
		}
	}
	return t, nil
}

func (t *csvTable) begin(dst []byte) []byte {
	dst = append(dst, ByteOrderMark...)
	for _, c := range t.columns {
		dst = append(dst, c.Name...)
		dst = append(dst, ',')
	}
	return endRow(dst)
}

func (t *csvTable) fix(dst []byte, f *record.Fix) []byte {
	t.line = record.Line{Fix: f}
	return t.row(dst, f.Omit)
}

func (t *csvTable) event(dst []byte, e *record.Event) []byte {
	t.line = record.Line{Event: e}
	return t.row(dst, 0)
}

func (t *csvTable) end(io.Writer) error { return nil }

func (t *csvTable) row(dst []byte, omit record.FieldSet) []byte {
	for i := range t.columns {
		c := &t.columns[i]
		if omit&c.bit == 0 {
			dst = t.cell(dst, c)
		}
		dst = append(dst, ',')
	}
	return endRow(dst)
}

// endRow ends a row in place of the comma after its last cell.
func endRow(dst []byte) []byte { return append(dst[:len(dst)-1], RowEnd...) }

func (t *csvTable) cell(dst []byte, c *column) []byte {
	start := len(dst)
	dst = c.AppendJSON(dst, &t.line)
	value := dst[start:]
	if len(value) == 0 || value[0] != '"' && value[0] != '[' && value[0] != '{' {
		return dst // A number or true is the same in CSV as in JSON.
	}
	if !bytes.Equal(value, c.json) {
		c.json = append(c.json[:0], value...)
		t.text, _ = c.AppendText(t.text[:0], &t.line)
		c.cell = AppendCell(c.cell[:0], t.text)
	}
	return append(dst[:start], c.cell...)
}

// misread finds where a spreadsheet would begin a formula. That includes the text after a semicolon, a tab or a line
// end, since it splits cells there in some locales.
var misread = regexp.MustCompile(`(^|[;\t\r\n])([ "]*[=+\-@])`)

// AppendCell appends text as a CSV cell. An apostrophe stands before whatever a spreadsheet would take for a formula,
// and before a zone such as 1/2, which it would take for a date.
func AppendCell(dst, text []byte) []byte {
	if len(text) == 0 {
		return dst
	}
	if looksLikeDate(text) {
		dst = append(dst, '\'')
		return append(dst, text...)
	}
	if isPlain(text) {
		return append(dst, text...)
	}
	if bytes.IndexByte([]byte(`=+-@ "`), text[0]) >= 0 || bytes.ContainsAny(text, ";\t\r\n") {
		text = misread.ReplaceAll(text, []byte("$1'$2"))
	}
	dst = append(dst, '"')
	for _, b := range text {
		dst = append(dst, b)
		if b == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// looksLikeDate reports whether text is digits with a slash among them or after them.
func looksLikeDate(text []byte) bool {
	return bytes.IndexByte(text, '/') > 0 && len(bytes.Trim(text, "0123456789/")) == 0
}

// isPlain reports whether text, which is not empty, needs neither quotes nor an apostrophe.
func isPlain(text []byte) bool {
	for _, b := range text {
		if b < ' ' || b == '"' || b == ',' || b == ';' {
			return false
		}
	}
	return bytes.IndexByte([]byte("=+-@ "), text[0]) < 0
}
