package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// headerBytes is how far into a CSV its header may lie.
const headerBytes = 64 << 10

// separators are the marks that may part the cells of a row, in the order in which they are tried.
const separators = ",;\t|"

var errNoColumns = errors.New(`no row is a header with "lat" and "lon", or "WKT"; give the columns those titles`)

// What a column may be called, the best first.
var (
	//nolint:misspell // Italian
	latTitles = strings.Fields("lat latitude latitud latitudine breitengrad breite breedtegraad breddegrad " +
		"szerokość широта enlem 緯度 纬度 위도")
	lonTitles = strings.Fields("lon lng long longitude longitud longitudine längengrad länge lengtegraad lengdegrad " +
		"długość долгота boylam 経度 经度 經度 경도")
	wktTitles = strings.Fields("wkt geometry geom")

	nameTitles   = strings.Fields("name nom nombre nome naam navn namn nimi nazwa název bezeichnung название 名前 名称 이름 title label site zone")
	radiusTitles = strings.Fields("radius rayon radio raio raggio straal radie promień радиус 半径")
	metreWords   = strings.Fields("m in meter meters metre metres mètres metros metri м")
)

// columns says where a CSV keeps what. A column that it lacks is -1.
type columns struct {
	titles                      []string
	words                       [][]string // of each title, in lower case
	lat, lon, wkt, name, radius int
	lengths                     []int // the columns of metres
	lonFirst                    bool  // within a cell that holds both coordinates
}

// isPair reports whether one column holds both coordinates.
func (c *columns) isPair() bool { return c.lat >= 0 && c.lat == c.lon }

// A search is one way to recognise the header. A heading above the table may mention latitude and longitude, so the
// strictest is tried on every row first.
type search int

const (
	exactTitles search = iota
	looseTitles        // which only contain the words
	pairedTitle        // one for both coordinates
)

// MissingColumns says why a CSV is no table of places. It returns nil if it is one, or cannot be read.
func MissingColumns(content *io.SectionReader) error {
	if _, err := findTable(content); errors.Is(err, errNoColumns) {
		return err
	}
	return nil
}

// findTable looks for the header, below any heading and with any separator.
func findTable(content *io.SectionReader) (*table, error) {
	text := bufio.NewReaderSize(asText(fromStart(content)), headerBytes)
	head, err := text.Peek(headerBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\r\n"))+1 {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		text = bufio.NewReader(crAsLF{text})
	}
	lines := strings.SplitAfter(string(head), "\n")
	for _, how := range []search{exactTitles, looseTitles, pairedTitle} {
		offset := 0
		for i, line := range lines {
			row := firstRow(lines[i:])
			for _, separator := range separators {
				t := &table{separator: separator, headerLine: i, text: text}
				if length, err := t.readHeader(row, lines[i:], how); length > 0 {
					_, _ = text.Discard(offset + length) // it has been peeked at
					return t, err
				}
			}
			offset += len(line)
		}
	}
	if whole := head[:bytes.LastIndexByte(head, '\n')+1]; !utf8.Valid(whole) {
		return nil, fmt.Errorf("%w; or, since it is not UTF-8 and its titles may have been misread, %s", errNoColumns, cureEncoding)
	}
	return nil, errNoColumns
}

// firstRow joins lines while a quote is open, as it is in a title that was wrapped within its cell.
func firstRow(lines []string) string {
	const mostLines = 32
	quotes := 0
	for i, line := range lines[:min(len(lines), mostLines)] {
		quotes += strings.Count(line, `"`)
		if quotes%2 == 0 {
			return strings.Join(lines[:i+1], "")
		}
	}
	return lines[0]
}

// readHeader returns the length of the header at the start of row, or 0 if there is none. The lines start with row's.
func (t *table) readHeader(row string, lines []string, how search) (length int, err error) {
	length = t.readTitles(row)
	loosely := how != exactTitles
	if err := t.findCoordinates(loosely); err != nil {
		return length, err
	}
	t.findWKT(loosely)
	if how == pairedTitle {
		t.findPair(lines[strings.Count(row[:length], "\n"):])
	}
	if t.lat < 0 && t.wkt < 0 {
		return 0, nil
	}
	t.findName()
	return length, t.findLengths()
}

// splitRow returns the cells at the start of row, and how many bytes those took.
func (t *table) splitRow(row string) (cells []string, length int) {
	reader := csv.NewReader(strings.NewReader(row))
	reader.Comma = t.separator
	reader.LazyQuotes = true
	reader.TrimLeadingSpace = t.separator != '\t'
	cells, _ = reader.Read() // a line that cannot be read has none
	return cells, int(reader.InputOffset())
}

// readTitles splits the start of row into titles and their words, and returns how many bytes those took.
func (t *table) readTitles(row string) (length int) {
	t.titles, length = t.splitRow(row)
	t.headerLine += 1 + strings.Count(strings.TrimSuffix(row[:length], "\n"), "\n")
	t.words = make([][]string, len(t.titles))
	for i := range t.titles {
		t.titles[i] = strings.TrimSpace(strings.ReplaceAll(t.titles[i], "\n", " "))
		t.words[i] = strings.FieldsFunc(strings.ToLower(t.titles[i]), func(r rune) bool { return !unicode.IsLetter(r) })
	}
	return length
}

// findCoordinates finds the columns of both latitude and longitude, or of neither. It refuses to choose between two.
func (t *table) findCoordinates(loosely bool) error {
	lats := t.columnsCalled(latTitles, loosely)
	lons := t.columnsCalled(lonTitles, loosely)
	if loosely && len(lats)+len(lons) == 0 {
		lats = t.columnsCalled([]string{"y"}, true)
		lons = t.columnsCalled([]string{"x"}, true)
	}
	t.lat = firstOf(lats)
	t.lon = firstOf(lons)
	if t.lat < 0 || t.lon < 0 || t.lat == t.lon {
		t.lat, t.lon = -1, -1
		return nil
	}
	for _, found := range [][]int{lats, lons} {
		if len(found) > 1 {
			return fmt.Errorf("line %d: the position could be in %.40q or in %.40q; rename or remove one of those columns",
				t.headerLine, t.titles[found[0]], t.titles[found[1]])
		}
	}
	return nil
}

func (t *table) findWKT(loosely bool) {
	t.wkt = firstOf(t.columnsCalled([]string{"wkt"}, loosely))
	// Beside latitude and longitude, a column called geometry need not hold WKT.
	if t.wkt < 0 && t.lat < 0 && loosely {
		t.wkt = firstOf(t.columnsCalled(wktTitles, true))
	}
	if t.wkt < 0 {
		return
	}
	isProse := len(t.words[t.wkt]) > 2
	hasOtherSeparator := strings.ContainsAny(t.titles[t.wkt], separators)
	if isProse || hasOtherSeparator {
		t.wkt = -1
	}
}

func (t *table) findName() {
	for _, title := range nameTitles {
		t.name = firstOf(t.columnsCalled([]string{title}, false))
		if t.name >= 0 {
			return
		}
	}
	if names := t.columnsCalled([]string{"name"}, true); len(names) == 1 { // such as "Site name"
		t.name = names[0]
	}
}

// findLengths finds the columns of metres. It refuses a table whose only radius may be in another unit.
func (t *table) findLengths() error {
	t.radius = -1
	otherRadius := firstOf(t.columnsCalled([]string{"radius"}, true))
	for i, title := range t.words {
		if len(title) == 0 {
			continue
		}
		inMetres := !slices.ContainsFunc(title[1:], func(word string) bool { return !slices.Contains(metreWords, word) })
		switch {
		case slices.Contains(radiusTitles, title[0]) && inMetres:
			if t.radius < 0 || strings.EqualFold(t.titles[i], "radius_m") {
				t.radius = i
			}
		case slices.Contains(radiusTitles, title[0]) && slices.Contains(title, "km"):
			otherRadius = i
		case title[0] == "margin" || title[0] == "approach":
			if strings.EqualFold(t.titles[i], title[0]+"_m") {
				t.lengths = append(t.lengths, i)
			}
		}
	}
	if t.radius >= 0 {
		t.lengths = append(t.lengths, t.radius)
	} else if otherRadius >= 0 {
		return fmt.Errorf(`line %d: %.40q may not be a radius in metres; if it is, call it "radius_m", and if not, `+
			`add that column`, t.headerLine, t.titles[otherRadius])
	}
	return nil
}

// columnsCalled returns the columns whose title is one of the given words or, loosely, has one in it.
func (c *columns) columnsCalled(titles []string, loosely bool) (found []int) {
	for i, title := range c.words {
		if (loosely || len(title) == 1) && slices.ContainsFunc(title, func(word string) bool { return slices.Contains(titles, word) }) {
			found = append(found, i)
		}
	}
	return found
}

func firstOf(columns []int) int {
	if len(columns) == 0 {
		return -1
	}
	return columns[0]
}

// crAsLF reads text whose lines end in a carriage return alone, as Excel for the Mac saves it.
type crAsLF struct{ io.Reader }

func (r crAsLF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
