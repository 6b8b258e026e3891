package format

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// mostWarnings bounds what is said of one layer.
const mostWarnings = 10

// unitWords may follow a property's name in place of its own unit.
var unitWords = strings.Fields("m meters metres km ft s sec seconds min minutes h time kmh kph mph kn")

// proofread warns of those of a feature's properties that were likely meant for gnssd, and have no effect.
func (b *builder) proofread(l label, f *feature, props *properties) {
	if props.compact == nil {
		return
	}
	if props.known[keyWatch] != nil && !b.Emit.Has(record.TypeAlarm) {
		b.warnOnce("watch", "zone %v has a watch, but nothing will ring until a consumer's emit names alarm", l)
	}
	hasRadius := f.radiusM != 0 || props.known[keyRadiusM] != nil || props.known[keyRadius] != nil
	b.scanner.Reset(bytes.NewBuffer(props.compact))
	_ = eachMember(&b.scanner, func(key string) error { // the object has been read once already
		meant, isMiss := meantBy(key)
		isSetToo := isMiss && (props.known[meant] != nil || meant == keyRadiusM && hasRadius)
		if isMiss && !isSetToo && !strings.EqualFold(key, b.NameFrom) {
			b.warnOnce(key, "zone %v has the property %.40q, which gnssd does not read; did you mean %s?", l, key, keyNames[meant])
		}
		return b.scanner.SkipValue()
	})
}

func (b *builder) warnOnce(key, warning string, args ...any) {
	if len(b.warnedOf) < mostWarnings && !slices.Contains(b.warnedOf, key) {
		b.warnedOf = append(b.warnedOf, key)
		b.warnings = append(b.warnings, fmt.Sprintf(warning, args...))
	}
}

// meantBy returns the setting that a key is a near miss of.
func meantBy(key string) (setting int, ok bool) {
	key = strings.ToLower(strings.TrimSpace(key))
	if slices.Contains(keyNames[:], key) {
		return 0, false
	}
	word := lettersOf(key)
	// Any layer has its own words that are close to id and name, so those are left out.
	for setting := keyRadiusM; setting < keyNameFrom; setting++ {
		if isNearMiss(word, keyNames[setting]) {
			return setting, true
		}
	}
	return 0, false
}

// isNearMiss reports whether a word is a setting's name but for its unit, or but for a slip of the fingers.
func isNearMiss(word, name string) bool {
	if word == "" || word[0] != name[0] {
		return false
	}
	stem := lettersOf(strings.TrimSuffix(name, "_m"))
	if unit, found := strings.CutPrefix(word, stem); found && slices.Contains(unitWords, unit) {
		return true
	}
	return isSlip(word, stem) || isSlip(word, lettersOf(name))
}

// isSlip allows one wrong letter. It allows two in a long name, or where they have only changed places.
func isSlip(word, name string) bool {
	const longName = 8
	allowed := 1
	if len(name) >= longName || sortedLetters(word) == sortedLetters(name) {
		allowed = 2
	}
	return len(word) <= len(name)+allowed && config.EditDistance(word, name) <= allowed
}

func lettersOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

func sortedLetters(word string) string { return string(slices.Sorted(slices.Values([]byte(word)))) }
