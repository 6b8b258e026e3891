package format

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// The properties that mean something to gnssd, in any letter case.
const (
	keyID = iota
	keyName
	keyRadiusM
	keyRadius
	keyMargin
	keyDwell
	keySpeedLimit
	keyApproach
	keyWatch
	keyCross
	keyNameFrom // whichever the configuration names
)

var keyNames = [...]string{"id", "name", "radius_m", "radius", "margin_m", "dwell", "speed_limit", "approach_m", "watch", "cross", ""}

// properties is a feature's properties, as events carry them and as gnssd reads them.
type properties struct {
	compact jsontext.Value
	known   [len(keyNames)]jsontext.Value // parts of compact
}

// readProperties takes over an object, which is valid JSON or empty, and compacts it in place.
func readProperties(scanner *jsontext.Decoder, object jsontext.Value, nameFrom string) (properties, error) {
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
		p.note(key, object[end-len(value):end], nameFrom)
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

// note keeps a value if its key is known. Among keys that differ in case alone, the exact one wins, then the first.
func (p *properties) note(key string, value jsontext.Value, nameFrom string) {
	keys := keyNames
	keys[keyNameFrom] = nameFrom
	for i, known := range keys {
		if known == "" || !strings.EqualFold(strings.TrimSpace(key), known) || isBlank(value) {
			continue
		}
		if p.known[i] == nil || key == known {
			p.known[i] = value
		}
	}
}

// isBlank reports whether a value is what a table's empty cell is saved as.
func isBlank(value jsontext.Value) bool {
	return value.Kind() == 'n' || value.Kind() == '"' && scalarText(value) == ""
}

func (p *properties) text(key int) string { return scalarText(p.known[key]) }

// readSettings gives a zone those of its properties that it needs for these events.
func (p *properties) readSettings(zone *spatial.Zone, emit record.Types) (err error) {
	zone.MarginM, err = p.metres(keyMargin, 0, maxMarginM)
	if err != nil {
		return err
	}
	zone.Dwell, err = p.dwell()
	if err != nil {
		return err
	}
	if value := p.known[keySpeedLimit]; value != nil && emit.Has(record.TypeOverspeed) {
		zone.SpeedLimitMPS, err = record.ParseSpeed(scalarText(value))
		if err != nil {
			return fmt.Errorf("speed_limit %.40s %w", []byte(value), err)
		}
	}
	if emit.Has(record.TypeAlarm) {
		zone.Watch, err = p.watch()
		if err != nil {
			return err
		}
	}
	if emit.Has(record.TypeApproach) {
		metres, err := p.metres(keyApproach, 0, maxMarginM)
		if metres != nil {
			zone.ApproachM = *metres
		}
		return err
	}
	return nil
}

// plainRadiusM reads the radius that web maps save with a circle. Other data has a radius of its own kind, so a value
// that is no length in range is no fault, and gives 0.
func (p *properties) plainRadiusM() float64 {
	if metres, _ := p.metres(keyRadius, minRadiusM, maxRadiusM); metres != nil {
		return *metres
	}
	return 0
}

// metres gives nil for a property that is not set.
func (p *properties) metres(key int, least, most float64) (*float64, error) {
	value := p.known[key]
	if value == nil {
		return nil, nil
	}
	metres, err := parseMetres(keyNames[key], scalarText(value), string(value), least, most)
	if err != nil {
		return nil, err
	}
	return &metres, nil
}

// parseMetres reads the text of a length, which an error quotes as it was written.
func parseMetres(key, text, written string, least, most float64) (float64, error) {
	metres, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "m")), 64)
	if err != nil || !(metres >= least && metres <= most) {
		return 0, fmt.Errorf("%.40s is %.40s; write metres from %g to %.0f, with a decimal point and no comma, such as 12.5",
			key, written, least, most)
	}
	return metres, nil
}

// unitSpellings turns "1 h 30 min" into "1h30m". A space between digits stays, to be refused.
var unitSpellings = strings.NewReplacer(" h ", "h", "h ", "h", " h", "h",
	" min ", "m", "min ", "m", " min", "m", "min", "m", " m ", "m", "m ", "m", " m", "m", " s", "s")

// parseTime reads a time with its unit. It gives 0 for "none".
func parseTime(value jsontext.Value) (time.Duration, error) {
	text := strings.ToLower(scalarText(value))
	if text == "none" {
		return 0, nil
	}
	return time.ParseDuration(unitSpellings.Replace(text))
}

// dwell gives what spatial.Zone takes: 0 when it is not set, and a negative time for none.
func (p *properties) dwell() (time.Duration, error) {
	value := p.known[keyDwell]
	if value == nil {
		return 0, nil
	}
	dwell, err := parseTime(value)
	switch {
	case err == nil && dwell == 0:
		return -1, nil
	case err != nil || dwell < 0:
		return 0, fmt.Errorf(`dwell is %.40s; write a time with its unit, such as "90s", "5m" or "1h30m", or "none"`, []byte(value))
	}
	return dwell, nil
}

// watch gives 0 for a zone that is not watched.
func (p *properties) watch() (time.Duration, error) {
	value := p.known[keyWatch]
	if value == nil {
		return 0, nil
	}
	period, err := parseTime(value)
	if err != nil || period != 0 && period < MinWatch {
		return 0, fmt.Errorf(`watch is %.40s; write how often the alarm repeats, %v or more, such as "30s" or "1m", or "none"`,
			[]byte(value), MinWatch)
	}
	return period, nil
}

// textProperties gathers the properties of a format that has only text. Of two with one key, the first stands.
type textProperties struct {
	text []byte // JSON without the braces
	keys map[string]bool
}

// add keeps a property unless it is empty. The key and the value must be valid UTF-8.
func (t *textProperties) add(key, value string) {
	if key == "" || value == "" || t.keys[key] {
		return
	}
	if t.keys == nil {
		t.keys = map[string]bool{}
	} else {
		t.text = append(t.text, ',')
	}
	t.keys[key] = true
	t.text, _ = jsontext.AppendQuote(t.text, key)
	t.text, _ = jsontext.AppendQuote(append(t.text, ':'), value)
}

func (t *textProperties) object() jsontext.Value { return fmt.Appendf(nil, "{%s}", t.text) }
