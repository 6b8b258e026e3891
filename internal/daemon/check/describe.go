package check

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

func describeReceiver(r config.Receiver) string {
	if r.Device == "" {
		return "none set; 'gnssd run' will need --device"
	}
	text := r.Device
	if r.Baud > 0 {
		text += fmt.Sprintf(", at %d baud", r.Baud)
	}
	if r.RateHz > 0 {
		text += fmt.Sprintf(", set to %g Hz", r.RateHz)
	}
	return text
}

// describeSink names a sink and its destination. It leaves out a command's arguments and all of a URL but its host,
// since those may hold a token.
func describeSink(s config.Sink) string {
	destination := s.Path
	if len(s.Command) > 0 {
		destination = s.Command[0]
	}
	if address, err := url.Parse(s.URL.Reveal()); err == nil && address.Host != "" {
		destination = address.Host
	}
	if destination == "" {
		return s.Name
	}
	return fmt.Sprintf("%s (%s)", s.Name, destination)
}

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
	if c.Types.Has(record.TypeFix) && c.Policy == config.Spool {
		lines = append(lines, "fixes wait on disk for a sink that is away")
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
	if c.Types.Has(record.TypeHealth) {
		lines = append(lines, "the gateway's health, when it changes and every hour")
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
