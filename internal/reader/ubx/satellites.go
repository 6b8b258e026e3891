package ubx

import "github.com/gnssd/gnssd/internal/gnss"

// glonassPRN is what NMEA adds to a GLONASS slot.
const glonassPRN = 64

func (d *Decoder) readSAT(p payload) {
	const imes, unknownSlot, used = 4, 255, 8
	d.readSky(p, int(p[5]), func(s payload) (gnss.Satellite, bool) {
		sat := satellite(gnss.System(s[0]), int(s[1]), s[2:], s[8]&used != 0)
		if sat.System == gnss.GLONASS {
			sat.PRN += glonassPRN
		}
		return sat, sat.System != imes && sat.System <= gnss.NavIC && s[1] != unknownSlot
	})
}

// svinfoRanges says whose satellite each of NAV-SVINFO's numbers is.
var svinfoRanges = [...]struct {
	first, last int
	system      gnss.System
	firstPRN    int
}{
	{1, 32, gnss.GPS, 1}, {33, 64, gnss.BeiDou, 6}, {65, 96, gnss.GLONASS, 65}, {120, 158, gnss.SBAS, 120},
	{159, 163, gnss.BeiDou, 1}, {193, 202, gnss.QZSS, 193}, {211, 246, gnss.Galileo, 1},
}

func (d *Decoder) readSVINFO(p payload) {
	const used = 1
	d.readSky(p, int(p[4]), func(s payload) (gnss.Satellite, bool) {
		for _, r := range svinfoRanges {
			if number := int(s[1]); number >= r.first && number <= r.last {
				return satellite(r.system, number-r.first+r.firstPRN, s[4:], s[2]&used != 0), true
			}
		}
		return gnss.Satellite{}, false
	})
}

// readSky reads the list that NAV-SAT and NAV-SVINFO both have.
func (d *Decoder) readSky(p payload, count int, read func(payload) (gnss.Satellite, bool)) {
	const header, each = 8, 12
	if !d.sky.Wanted() || len(p) < header+count*each {
		return
	}
	d.view.Satellites = d.view.Satellites[:0]
	for i := range count {
		if sat, named := read(p[header+i*each:]); named {
			d.view.Satellites = append(d.view.Satellites, sat)
		}
	}
	d.sky.Whole(&d.view)
}

// satellite reads a signal strength, an elevation and an azimuth. An elevation out of range means that neither is known.
func satellite(system gnss.System, prn int, p payload, used bool) gnss.Satellite {
	sat := gnss.Satellite{System: system, PRN: prn, Used: used, SignalDBHz: figure(int64(p[0]), 1, 1, 99)}
	sat.ElevationDeg = figure(p.i1(1), 1, -90, 90)
	if sat.ElevationDeg.Valid {
		sat.AzimuthDeg = figure(p.i2(2), 1, 0, 360)
	}
	return sat
}
