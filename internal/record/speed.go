package record

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

var speedUnits = map[string]float64{
	"km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6, "mph": 0.44704, "m/s": 1,
	"kn": 1852.0 / 3600, "kt": 1852.0 / 3600, "knots": 1852.0 / 3600,
}

// ParseSpeed reads a limit such as "30 km/h" as metres a second.
// Its error is the rest of a sentence that begins with the quoted text.
func ParseSpeed(text string) (mps float64, err error) {
	text = strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz/")
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	unit, known := speedUnits[text[len(digits):]]
	switch {
	case err == nil && digits == text:
		return 0, errors.New("has no unit; add km/h, mph, kn or m/s")
	case err != nil || !known:
		return 0, errors.New("is not a speed such as 30 km/h, 20 mph, 5 kn or 8.5 m/s")
	case math.IsNaN(n) || n <= 0 || n*unit > 1000:
		return 0, errors.New("is not a speed above 0 and up to 1000 m/s")
	}
	return n * unit, nil
}

// roundingMPS is what a limit may have lost in a record, which has three decimals.
const roundingMPS = 0.0005

// LimitUnit returns the unit in which a limit was given, and how many metres a second that is. A limit is a round
// figure in its own unit and hardly ever in another, so its value tells. Where it does not, the unit is km/h.
func LimitUnit(limitMPS float64) (name string, mps float64) {
	for _, step := range []float64{1, 0.5} {
		for _, name := range []string{"km/h", "mph", "kn", "m/s"} {
			if math.Abs(math.Remainder(limitMPS, step*speedUnits[name])) <= roundingMPS {
				return name, speedUnits[name]
			}
		}
	}
	return "km/h", speedUnits["km/h"]
}
