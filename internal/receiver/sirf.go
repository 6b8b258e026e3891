package receiver

import (
	"fmt"

	"github.com/gnssd/gnssd/internal/gnss"
)

// sirf drives SiRF's chips, which answer nothing. No harmless probe is known, so it has to be configured.
var sirf = driver{
	name:       "sirf",
	protocol:   "sirf",
	rates:      "5 or 1 Hz, or one fix every 2 to 255 whole seconds",
	allows:     func(ms int) bool { return ms == 200 || ms == secondMS },
	maxDivider: 255,

	mayNotTell: true,
	setPeriod: func(s setting) []command {
		const fiveHz, oneHz = 6, 7
		mode := oneHz
		if s.PeriodMS < secondMS {
			mode = fiveHz
		}
		// A chip without these modes might read the command as "GGA off", so GGA's divider is said again.
		period := command{bytes: gnss.Sentence(fmt.Sprintf("PSRF103,00,%d,00,0", mode))}
		return append([]command{period}, sirfDividers(dividers{gga: s.Dividers[gga]})...)
	},
	setDividers: sirfDividers,
}

func sirfDividers(d dividers) []command {
	return eachDivider(d, func(id, divider int) command {
		return command{bytes: gnss.Sentence(fmt.Sprintf("PSRF103,%02d,00,%02d,01", id, divider))}
	})
}
