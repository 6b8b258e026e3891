package nmea

import (
	"bytes"

	"github.com/gnssd/gnssd/internal/gnss"
)

// antennaTexts are what u-blox, Quectel and CASIC receivers say in a TXT.
var antennaTexts = map[string]gnss.Antenna{
	"ANTSTATUS=OK": gnss.AntennaOK, "ANTSTATUS=OPEN": gnss.AntennaOpen, "ANTSTATUS=SHORT": gnss.AntennaShort,
	"ANTSTATUS=INIT": gnss.AntennaUnknown, "ANTSTATUS=DONTKNOW": gnss.AntennaUnknown,
	"ANTENNA OK": gnss.AntennaOK, "ANTENNA OPEN": gnss.AntennaOpen, "ANTENNA SHORT": gnss.AntennaShort,
}

// jammingSentences are MediaTek's and Airoha's. Whatever their names suggest, they are not about spoofing.
var jammingSentences = map[string]bool{
	"$PMTKSPF,1": false, "$PMTKSPF,2": true, "$PMTKSPF,3": true,
	"$PAIRSPF,1": false, "$PAIRSPF,2": true, "$PAIRSPF,3": true,
}

// readNotice reads what a receiver says of itself. These are fixed texts, with no figure to parse.
func (d *Decoder) readNotice(line []byte) {
	body, _, _ := bytes.Cut(line, []byte("*"))
	text := body[bytes.LastIndexByte(body, ',')+1:]
	if bytes.HasPrefix(text, []byte("txbuf alloc")) { // This is how u-blox reports an overflow.
		d.Overflows++
	}
	if antenna, known := antennaTexts[string(text)]; known {
		d.radio.Antenna = antenna
	}
	if jammed, known := jammingSentences[string(body)]; known {
		d.radio.Jammed = jammed
	}
}
