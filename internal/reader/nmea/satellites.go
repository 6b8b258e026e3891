package nmea

import (
	nmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

const maxPRN = 999

// InUse is a GSA.
type InUse struct {
	nmea.BaseSentence
	epoch.InUse
	Mode gnss.Mode
}

func (u *InUse) parse(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := fields(s.Fields)
	u.BaseSentence, u.Satellites, u.Mode = s, u.Satellites[:0], gnss.ModeUnknown
	if mode := gnss.Mode(f.whole(1, int(gnss.Mode3D))); mode >= gnss.Mode2D {
		u.Mode = mode
	}
	// Twelve slots are usual but not universal, so count from the end: three DOPs, then since NMEA 4.10 a system.
	dops, systemID := max(len(f)-3, 2), ""
	if len(f) >= 18 && len(f[len(f)-1]) == 1 {
		dops, systemID = dops-1, f[len(f)-1]
	}
	for i := 2; i < dops; i++ {
		if prn := f.whole(i, maxPRN); prn != 0 {
			u.Satellites = append(u.Satellites, gnss.Satellite{System: systemOf(s.Talker, systemID, prn), PRN: prn})
		}
	}
	u.PDOP, u.HDOP, u.VDOP = f.dop(dops), f.dop(dops+1), f.dop(dops+2)
	return u, nil
}

// InView is a GSV: one page of a list of satellites.
type InView struct {
	nmea.BaseSentence
	epoch.InView
}

func (v *InView) parse(s nmea.BaseSentence) (nmea.Sentence, error) {
	v.BaseSentence, v.Satellites = s, v.Satellites[:0]
	f := fields(s.Fields)
	v.Pages, v.Page = f.whole(0, 99), f.whole(1, 99)
	// Four fields a satellite; then a signal since NMEA 4.10, and on Quectel's PQGSV a system.
	end := len(f) - max(len(f)-3, 0)%4
	systemID := f.text(end + 1)
	v.List = epoch.List{Talker: tag(s.Talker), SignalID: tag(f.text(end)), SystemID: tag(systemID)}
	for i := 3; i < end; i += 4 {
		if prn := f.whole(i, maxPRN); prn != 0 {
			v.Satellites = append(v.Satellites, gnss.Satellite{
				System: systemOf(s.Talker, systemID, prn), PRN: prn,
				ElevationDeg: f.number(i+1, -90, 90), AzimuthDeg: f.number(i+2, 0, 360), SignalDBHz: f.number(i+3, 0, 99),
			})
		}
	}
	return v, nil
}

// systemOf names a satellite's constellation. Under GP and GN, only the range of its number tells.
func systemOf(talker, systemID string, prn int) gnss.System {
	switch {
	case systemID == "2" || talker == "GL":
		return gnss.GLONASS
	case systemID == "3" || talker == "GA":
		return gnss.Galileo
	case systemID == "4" || talker == "GB" || talker == "BD":
		return gnss.BeiDou
	case systemID == "5" || talker == "GQ" || talker == "QZ":
		return gnss.QZSS
	case systemID == "6" || talker == "GI":
		return gnss.NavIC
	case prn <= 32:
		return gnss.GPS
	case prn >= 65 && prn <= 99:
		return gnss.GLONASS
	case prn <= 158:
		return gnss.SBAS
	case prn <= 200:
		return gnss.QZSS
	case prn >= 301 && prn <= 400:
		return gnss.Galileo
	}
	return gnss.BeiDou
}
