package format

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// coordinateMarks makes one spelling of the marks that keyboards, word processors and web maps give. The single bytes
// are those of the Windows code pages.
var coordinateMarks = strings.NewReplacer("−", "-", "\u00a0", " ",
	"°", "°", "º", "°", "˚", "°", "\xb0", "°",
	"''", `"`, "′′", `"`, "’’", `"`, "″", `"`, "”", `"`, "\x94", `"`,
	"′", "'", "’", "'", "´", "'", "\x92", "'")

// plainCoordinates also drops the apostrophe that keeps a spreadsheet from reading a cell as a formula.
func plainCoordinates(cell string) string {
	return strings.ToLower(coordinateMarks.Replace(strings.TrimPrefix(cell, "'")))
}

// hasDigits is false for an empty cell, and for what people put in one, such as "n/a".
func hasDigits(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

// sexagesimal matches degrees and minutes, and perhaps seconds. Only the last may have a fraction.
var sexagesimal = regexp.MustCompile(`^([-+]?)(\d{1,3}) *[° :] *(?:([0-5]?\d(?:\.\d+)?) *'?|([0-5]?\d) *[' :] *([0-5]?\d(?:\.\d+)?|60(?:\.0+)?) *"?)$`)

// parseAngle reads decimal degrees, or degrees with minutes and seconds.
func parseAngle(text string) (degrees float64, ok bool) {
	degrees, err := strconv.ParseFloat(strings.TrimRight(text, "° "), 64)
	if err == nil {
		return degrees, !math.IsNaN(degrees) && !math.IsInf(degrees, 0)
	}
	parts := sexagesimal.FindStringSubmatch(text)
	if parts == nil {
		return 0, false
	}
	degrees, _ = strconv.ParseFloat(parts[2], 64)
	minutes, _ := strconv.ParseFloat(parts[3]+parts[4], 64)
	seconds, _ := strconv.ParseFloat(parts[5], 64) // 0 if there are none
	degrees += minutes/60 + seconds/3600
	if parts[1] == "-" {
		return -degrees, true
	}
	return degrees, true
}

// degrees reads a coordinate, given the points of the compass for its two signs. A coordinate is too small to have a
// thousands separator, so a comma is a decimal comma.
func (t *table) degrees(column int, cell, positive, negative string) (float64, error) {
	text := strings.ReplaceAll(plainCoordinates(cell), ",", ".")
	digits := strings.Trim(text, positive[:1]+negative[:1])
	hasLetter := digits != text
	number, ok := parseAngle(strings.TrimSpace(digits))
	switch {
	case !ok || hasLetter && number < 0:
		return 0, fmt.Errorf(`%.40q is %.40q; write decimal degrees, such as 52.5163 or -0,1276, or the like of 52°30'59"%s`,
			t.titles[column], cell, strings.ToUpper(positive[:1]))
	case !hasLetter && number > 0 && t.titleSays(column, negative) && !t.titleSays(column, positive):
		return 0, fmt.Errorf("%.40q is %.40q, which could be %s or %s; write %[4]s with a minus sign, and take it out of the title",
			t.titles[column], cell, positive, negative)
	case hasLetter && strings.Contains(text, negative[:1]):
		return -number, nil
	}
	return number, nil
}

// titleSays reports whether a column's title has a point of the compass in it, or its first letter.
func (t *table) titleSays(column int, compass string) bool {
	return slices.Contains(t.words[column], compass) || slices.Contains(t.words[column], compass[:1])
}

// pairForms match two coordinates in one cell. A comma or a space may also stand within one, so those come last.
var pairForms = []*regexp.Regexp{
	regexp.MustCompile(`^([^nsew]+[nsew])[ ,;/]*([^nsew]+[nsew])$`),
	regexp.MustCompile(`^([nsew][^nsew]+?)[ ,;/]*([nsew][^nsew]+)$`),
	regexp.MustCompile(`^([^;/]+)[;/]([^;/]+)$`),
	regexp.MustCompile(`^(.+), (.+)$`),
	regexp.MustCompile(`^([^,]+[.°][^,]*),([^,]+[.°][^,]*)$`),
	regexp.MustCompile(`^(\S+) +(\S+)$`),
}

// splitPair parts a cell that holds both coordinates. Latitude is first, as web maps copy it, unless the letters of
// the compass or else the column's title say otherwise.
func (t *table) splitPair(cell string) (lat, lon string, ok bool) {
	text := strings.Trim(plainCoordinates(cell), "() ")
	for _, form := range pairForms {
		parts := form.FindStringSubmatch(text)
		if parts == nil {
			continue
		}
		first := strings.TrimSpace(parts[1])
		second := strings.TrimSpace(parts[2])
		if strings.ContainsAny(first, "ew") || t.lonFirst && !strings.ContainsAny(first, "ns") {
			return second, first, true
		}
		return first, second, true
	}
	return "", "", false
}

// findPair finds a column of both coordinates, by its title and by a pair in the rows below. A column that is called
// "Location" more often holds addresses.
func (t *table) findPair(below []string) {
	for column, words := range t.words {
		if strings.ContainsAny(t.titles[column], ";\t|") {
			continue // the row has another separator
		}
		lat := slices.IndexFunc(words, func(word string) bool { return word == "y" || slices.Contains(latTitles, word) })
		lon := slices.IndexFunc(words, func(word string) bool { return word == "x" || slices.Contains(lonTitles, word) })
		namesBoth := lat >= 0 && lon >= 0
		if !namesBoth && !slices.ContainsFunc(words, pairTitle.MatchString) {
			continue
		}
		t.lonFirst = namesBoth && lon < lat || slices.ContainsFunc(words, lonFirstTitle.MatchString)
		if t.holdsPairs(column, below) {
			t.lat, t.lon = column, column
			return
		}
	}
}

var (
	lonFirstTitle = regexp.MustCompile(`^((lon|lng|long)lat|xy)$`)
	pairTitle     = regexp.MustCompile(`^(co[oö]rd|koord|координат|(gps|(geo)?(position|location|point)|lat(lon|lng|long))$)|` + lonFirstTitle.String())
)

// holdsPairs looks at a column's first cell with digits. If a title comes before that, the row above was a heading.
func (t *table) holdsPairs(column int, lines []string) bool {
	const mostLines = 100
	for _, line := range lines[:min(len(lines), mostLines)] {
		row, _ := t.splitRow(line)
		if column >= len(row) {
			continue
		}
		if pairTitle.MatchString(strings.ToLower(row[column])) {
			return false
		}
		if hasDigits(row[column]) {
			lat, _, _ := t.splitPair(row[column])
			_, ok := parseAngle(strings.Trim(strings.ReplaceAll(lat, ",", "."), "ns "))
			return ok && strings.ContainsAny(lat, ".,°:")
		}
	}
	return false
}
