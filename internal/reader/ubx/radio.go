package ubx

import (
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// The states of jamming and of spoofing are numbered alike. Any above these means that it has been seen.
const stateUnknown, stateClear = 0, 1

// antennaOf reads the state that MON-HW and MON-RF share.
func antennaOf(state byte) gnss.Antenna {
	switch state {
	case 2:
		return gnss.AntennaOK
	case 3:
		return gnss.AntennaShort
	case 4:
		return gnss.AntennaOpen
	}
	return gnss.AntennaUnknown
}

// hearJamming passes over an unknown state: firmware that tells it in SEC-SIG leaves the older messages at that.
func (d *Decoder) hearJamming(state byte) {
	if state != stateUnknown {
		d.radio.Jammed = state > stateClear
	}
}

func (d *Decoder) readHW(p payload) {
	if len(p) != 60 && len(p) != 68 { // Some M10 units send a shorter one, whose layout is not published.
		return
	}
	d.radio.Antenna = antennaOf(p[20])
	d.hearJamming(p[22] >> 2 & 3)
}

// readRF takes the worst of the bands. Its two forms have one version, and only their lengths tell them apart.
func (d *Decoder) readRF(p payload) {
	const header, long, short = 4, 24, 20
	if len(p) <= header {
		return
	}
	bands := int(p[1])
	var antenna gnss.Antenna
	var jamming byte
	switch len(p) - header {
	case bands * long:
		for at := header; at < len(p); at += long {
			jamming = max(jamming, p[at+1]&3)
			antenna = max(antenna, antennaOf(p[at+2]))
		}
	case bands * short:
		for at := header; at < len(p); at += short {
			antenna = max(antenna, antennaOf(p[at+1]))
		}
	default:
		return
	}
	d.radio.Antenna = antenna
	d.hearJamming(jamming)
}

// readSIG reads SEC-SIG, which names no epoch.
func (d *Decoder) readSIG(p payload) {
	var jamming, spoofing byte
	switch {
	case len(p) >= 12 && p[0] == 1:
		jamming = p[4] >> 1 & 3
		spoofing = p[8] >> 1 & 7
	case len(p) >= 4 && p[0] == 2:
		jamming = p[1] >> 1 & 3
		spoofing = p[1] >> 4 & 7
	default:
		return
	}
	d.hearJamming(jamming)
	d.epochs.Spoofing(spoofing > stateClear, epoch.Aside{From: "SEC-SIG"})
}
