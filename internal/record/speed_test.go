package record

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestALimitTellsItsUnit(t *testing.T) {
	given := []string{"7.5 mph", "8.5 m/s", "12.5 km/h", "12.3 km/h", "3 m/s"}
	for n := 1; n <= 30; n++ {
		given = append(given, fmt.Sprint(n, " km/h"), fmt.Sprint(5*n, " km/h"), fmt.Sprint(n, " mph"), fmt.Sprint(5*(n%17+1), " mph"), fmt.Sprint(n, " kn"))
	}
	for _, text := range given {
		exact, err := ParseSpeed(text)
		if err != nil {
			t.Fatal(err)
		}
		for _, limitMPS := range []float64{exact, math.Round(exact*1000) / 1000} {
			unit, mps := LimitUnit(limitMPS)
			if got := fmt.Sprintf("%.1f %s", limitMPS/mps, unit); strings.Replace(got, ".0", "", 1) != text {
				t.Errorf("%s, as %v m/s, is shown as %s", text, limitMPS, got)
			}
		}
	}
}
