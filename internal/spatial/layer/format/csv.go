package format

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/planar"
)

const cureEncoding = `save the sheet as "CSV UTF-8"`

// checkUTF8 refuses text that would go into events as a guess: Excel's plain "CSV" does not say what its code page is.
func checkUTF8(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("%.40q is not UTF-8, and its letters differ from one code page to another; %s",
				strings.ToValidUTF8(text, "?"), cureEncoding)
		}
	}
	return nil
}

func readCSV(content *io.SectionReader, b *builder) error {
	t, err := findTable(content)
	if err != nil {
		return err
	}
	b.openOptions = t.openOptions()
	rows := csv.NewReader(t.text)
	rows.Comma = t.separator
	rows.FieldsPerRecord = -1 // a row may leave out its last cells
	rows.ReuseRecord = true
	rows.TrimLeadingSpace = t.separator != '\t'
	for {
		row, err := rows.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`line %d: a quote is out of place; put the cell in quotes and write each " in it twice`,
				t.headerLine+syntax.StartLine)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := t.addRow(row, b); err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", t.headerLine+line, err)
		}
	}
}

func endsInLineBreak(content *io.SectionReader) bool {
	var last [2]byte                                                // a character of UTF-16
	_, _ = content.ReadAt(last[:], content.Size()-int64(len(last))) // it was readable a moment ago
	return last[1] == '\n' || last[1] == '\r' || last == [2]byte{'\n', 0}
}

// A table is a CSV whose header has been read.
type table struct {
	columns
	separator  rune
	headerLine int           // the number of the header's last line
	text       *bufio.Reader // from the line after the header
	sum        orb.Point     // of the positions so far, to recognise a row of totals
}

// addRow hands the builder a row as a feature. The cells that are not its geometry are its properties.
func (t *table) addRow(row []string, b *builder) error {
	for i := range row {
		row[i] = strings.TrimSpace(row[i])
	}
	filled := len(row)
	for filled > 0 && row[filled-1] == "" {
		filled--
	}
	if filled == 0 {
		return nil
	}
	cell := func(column int) string {
		if column < 0 || column >= filled {
			return ""
		}
		return row[column]
	}
	f := feature{name: cell(t.name)}
	lat := cell(t.lat)
	lon := cell(t.lon)
	isSplit := true
	if t.isPair() {
		lat, lon, isSplit = t.splitPair(lat)
	}
	switch {
	case filled > len(t.titles):
		f.fault = fmt.Errorf("it has more cells than the header; put quotes round a cell that has a %q in it", t.separator)
	case hasDigits(cell(t.wkt)):
		geometry, err := decodeWKT(cell(t.wkt), b.verticesLeft())
		f.addGeometry(geometry, 0)
		f.fault = err
	case !hasDigits(cell(t.lat)) && !hasDigits(cell(t.lon)): // the builder skips it
	case !isSplit:
		f.fault = fmt.Errorf("%.40q is %.40q; write both coordinates, such as 52.5163, -0.1276", t.titles[t.lat], cell(t.lat))
	default:
		f.fault = t.place(&f, lat, lon)
	}

	var properties textProperties
	for column, text := range row[:min(filled, len(t.titles))] {
		if text == "" || column == t.lat || column == t.lon || column == t.wkt {
			continue
		}
		if slices.Contains(t.lengths, column) && f.fault == nil {
			text, f.fault = t.withDecimalPoint(column, text, lat+lon)
		}
		if err := checkUTF8(t.titles[column], text); err != nil {
			return err
		}
		if column == t.radius && f.fault == nil && len(f.pins)+len(f.lines) > 0 {
			f.radiusM, f.fault = parseMetres(t.titles[column], text, strconv.Quote(row[column]), minRadiusM, maxRadiusM)
		}
		properties.add(t.titles[column], text)
	}
	f.properties = properties.object()
	return b.add(&f)
}

// place gives the feature a point.
func (t *table) place(f *feature, latText, lonText string) error {
	lat, err := t.degrees(t.lat, latText, "north", "south")
	if err != nil {
		return err
	}
	lon, err := t.degrees(t.lon, lonText, "east", "west")
	if err != nil {
		return err
	}
	if t.isPair() && (math.Abs(lat) > 90 || math.Abs(lon) > 360) {
		return fmt.Errorf(`%.40q gives the latitude %g and the longitude %g; call the column "lat/lon" or "lon/lat" as its `+
			"order is, and write degrees", t.titles[t.lat], lat, lon)
	}
	if math.Abs(lat) > 90 && math.Abs(lat) <= 180 && math.Abs(lon) <= 90 {
		return fmt.Errorf("%.40q is %g, which is beyond the pole; swap the titles of the two columns", t.titles[t.lat], lat)
	}
	if t.sum != (orb.Point{}) && planar.Distance(t.sum, orb.Point{lon, lat}) < 1e-3 && totalRow.MatchString(f.name) {
		return errors.New("it adds up the rows above it, and is no place; remove it")
	}
	t.sum = orb.Point{t.sum.Lon() + lon, t.sum.Lat() + lat}
	point := []orb.Point{{lon, lat}}
	f.addPins(point, 0, nil)
	return checkPositions(point)
}

var totalRow = regexp.MustCompile(`(?i)total|sum|gesamt|ergebnis|итог|合計|合计`)

var (
	mayBeThousands  = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3} ?m?$`)
	spacedThousands = regexp.MustCompile(`^[1-9]\d{0,2}( \d{3})+([.,]\d+)? ?m?$`)
	// What French or Swiss sheets put between thousands. The byte A0 is the no-break space of Windows code pages.
	thousandsMarks = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\xa0", " ", "'", " ", "’", " ")
)

// withDecimalPoint rewrites a length. One such as 1,500 is a fraction only if the row's coordinates use that mark too.
func (t *table) withDecimalPoint(column int, text, coordinates string) (string, error) {
	if spaced := thousandsMarks.Replace(text); spacedThousands.MatchString(spaced) {
		text = strings.ReplaceAll(spaced, " ", "")
	}
	if mayBeThousands.MatchString(text) {
		mark := text[strings.IndexAny(text, ".,"):][:1]
		isFraction := strings.Contains(coordinates, mark) || coordinates == "" && mark == "."
		if !isFraction || mark == "." && t.separator == ';' {
			return text, fmt.Errorf("%.40q is %q, which could be a fraction or thousands; write it with no thousands "+
				"separator and at most two decimals", t.titles[column], text)
		}
	}
	return strings.Replace(text, ",", ".", 1), nil
}

// openOptions tells ogr2ogr which columns hold the geometry.
func (t *table) openOptions() []string {
	if t.lat < 0 {
		return []string{"-oo", "GEOM_POSSIBLE_NAMES=" + t.titles[t.wkt], "-oo", "KEEP_GEOM_COLUMNS=NO"}
	}
	return []string{"-oo", "X_POSSIBLE_NAMES=" + t.titles[t.lon], "-oo", "Y_POSSIBLE_NAMES=" + t.titles[t.lat]}
}
