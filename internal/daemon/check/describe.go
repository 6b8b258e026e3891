package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// describe says in words what a consumer will get, so that `sample: 50m` is not taken for metres.
func describe(c *config.Consumer) (lines []string) {
	switch {
	case !c.Types.Has(record.TypeFix):
		lines = append(lines, "no fixes")
	case c.SimplifyM > 0:
		lines = append(lines, fmt.Sprintf("the fixes that keep the track within %g metres, and one at least every %s",
			c.SimplifyM, inWords(c.Heartbeat)))
	case c.Sample > 0:
		lines = append(lines, fmt.Sprintf("one fix every %s, and one on coming to rest (simplify_m samples by distance)", inWords(c.Sample)))
	default:
		lines = append(lines, "every fix")
	}
	if events := c.Types.Events(); events != 0 {
		line := "events: " + events.String()
		if len(c.Zones) > 0 {
			line += "; only of the zones " + strings.Join(c.Zones, ", ")
		}
		if c.MaxAge > 0 {
			line += "; none that has waited over " + inWords(c.MaxAge)
		}
		lines = append(lines, line)
	}
	if c.Types.Has(record.TypeStatus) {
		lines = append(lines, "changes of status")
	}
	return lines
}

var units = []struct {
	name   string
	length time.Duration
}{{"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}}

// inWords uses the largest unit that d is a whole number of.
func inWords(d time.Duration) string {
	for _, unit := range units {
		if d%unit.length == 0 {
			return plural(int(d/unit.length), unit.name)
		}
	}
	return fmt.Sprintf("%g seconds", d.Seconds())
}
