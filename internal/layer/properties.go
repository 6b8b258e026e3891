package layer

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The properties that mean something to gnssd, in any letter case.
const (
	keyID = iota
	keyName
	keyRadius
	keyMargin
	keyDwell
)

var keyNames = [...]string{"id", "name", "radius_m", "margin_m", "dwell"}

// properties is a feature's properties, as events carry them and as gnssd reads them.
type properties struct {
	compact jsontext.Value
	known   [len(keyNames)]jsontext.Value // parts of compact
}

// readProperties takes over an object, which is valid JSON or empty, and compacts it in place.
func readProperties(scanner *jsontext.Decoder, object jsontext.Value) (properties, error) {
	var p properties
	if len(object) == 0 || object.Kind() == 'n' || string(object) == "[]" { // PHP and Lua write {} as []
		return p, nil
	}
	if object.Kind() != '{' {
		return p, errors.New(`"properties" is not an object; write it as {"name": "yard"}`)
	}
	if err := object.Compact(); err != nil {
		return p, err
	}
	scanner.Reset(bytes.NewBuffer(object))
	err := eachMember(scanner, func(key string) error {
		value, err := scanner.ReadValue()
		end := int(scanner.InputOffset())
		p.note(key, object[end-len(value):end])
		return err
	})
	switch {
	case err != nil:
		return p, err
	case len(object) > maxPropertyBytes:
		return p, fmt.Errorf("its properties, which every event carries, are larger than %d KiB; remove the long ones",
			maxPropertyBytes>>10)
	case len(object) > len("{}"):
		p.compact = object
	}
	return p, checkNesting(scanner, object)
}

// note keeps a value if its key is known. Among keys that differ in case alone, the lower-case one wins, then the first.
func (p *properties) note(key string, value jsontext.Value) {
	for i, known := range keyNames {
		if strings.EqualFold(strings.TrimSpace(key), known) && !blank(value) && (p.known[i] == nil || key == known) {
			p.known[i] = value
		}
	}
}

// blank is how a table's empty cell is saved.
func blank(value jsontext.Value) bool {
	return value.Kind() == 'n' || value.Kind() == '"' && scalarText(value) == ""
}

// scalarText gives a string or a number as a person would write it, and "" for any other value.
func scalarText(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // the decoder has validated it
		return string(bytes.TrimSpace(text))
	case '0':
		// Whole numbers stay as written, since ids outgrow a float64; a column of reals writes 7 as 7.0.
		if number, err := strconv.ParseFloat(string(value), 64); err == nil && bytes.ContainsAny(value, ".eE") {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
		return string(value)
	}
	return ""
}

func (p *properties) name() string {
	if id := scalarText(p.known[keyID]); id != "" {
		return id
	}
	return scalarText(p.known[keyName])
}

func (p *properties) radiusM() (*float64, error) { return p.metres(keyRadius, minRadiusM, maxRadiusM) }

func (p *properties) marginM() (*float64, error) { return p.metres(keyMargin, 0, maxMarginM) }

// metres gives nil for a property that is not set.
func (p *properties) metres(key int, least, most float64) (*float64, error) {
	value := p.known[key]
	if value == nil {
		return nil, nil
	}
	metres, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(scalarText(value), "m")), 64)
	if err != nil || !(metres >= least && metres <= most) {
		return nil, fmt.Errorf("%s is %.40s; write metres from %g to %.0f, with a decimal point and no comma, such as 12.5",
			keyNames[key], []byte(value), least, most)
	}
	return &metres, nil
}

// unitSpellings turns "1 h 30 min" into "1h30m". A space between digits stays, to be refused.
var unitSpellings = strings.NewReplacer(" h ", "h", "h ", "h", " h", "h",
	" min ", "m", "min ", "m", " min", "m", "min", "m", " m ", "m", "m ", "m", " m", "m", " s", "s")

// dwell gives what spatial.Zone takes: 0 when it is not set, and a negative time for none.
func (p *properties) dwell() (time.Duration, error) {
	value := p.known[keyDwell]
	if value == nil {
		return 0, nil
	}
	text := strings.ToLower(scalarText(value))
	dwell, err := time.ParseDuration(unitSpellings.Replace(text))
	switch {
	case text == "none" || err == nil && dwell == 0:
		return -1, nil
	case err != nil || dwell < 0:
		return 0, fmt.Errorf(`dwell is %.40s; write a time with its unit, such as "90s", "5m" or "1h30m", or "none"`, []byte(value))
	}
	return dwell, nil
}
