package nmea

import (
	"strings"

	gonmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

const maxPRN = 999

// InUse is a GSA.
type InUse struct {
	gonmea.BaseSentence
	epoch.InUse
	Mode gnss.Mode
}

// parseGSA reads: selection, mode, the satellites in use, PDOP, HDOP, VDOP and, since NMEA 4.10, a system.
func parseGSA(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	u := &InUse{BaseSentence: s}
	if mode := gnss.Mode(f.whole(1, int(gnss.Mode3D))); mode >= gnss.Mode2D {
		u.Mode = mode
	}
	// Twelve slots for satellites are usual but not universal, so the fields after them are counted from the end.
	const firstSlot = 2
	end := len(s.Fields)
	var systemID string
	if end >= 18 && len(f.text(end-1)) == 1 {
		end--
		systemID = f.text(end)
	}
	firstDOP := max(end-3, firstSlot)
	// Some receivers add a fourth DOP. No satellite's number has a decimal point.
	if firstDOP > firstSlot && strings.Contains(f.text(firstDOP-1), ".") {
		firstDOP--
	}
	for i := firstSlot; i < firstDOP; i++ {
		if prn := f.whole(i, maxPRN); prn != 0 {
			u.Satellites = append(u.Satellites, gnss.Satellite{System: systemOf(s.Talker, systemID, prn), PRN: prn})
		}
	}
	u.PDOP = f.dop(firstDOP)
	u.HDOP = f.dop(firstDOP + 1)
	u.VDOP = f.dop(firstDOP + 2)
	return u, nil
}

// InView is a GSV: one page of a list of satellites.
type InView struct {
	gonmea.BaseSentence
	epoch.InView
}

// parseGSV reads: pages, page, count, and for each satellite its number, elevation, azimuth and signal strength.
// Since NMEA 4.10 the name of the signal follows, and on Quectel's PQGSV that of the system.
func parseGSV(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	const first, perSatellite = 3, 4
	f := fields{gonmea.NewParser(s)}
	v := &InView{BaseSentence: s}
	v.Pages = f.whole(0, 99)
	v.Page = f.whole(1, 99)
	end := len(s.Fields) - max(len(s.Fields)-first, 0)%perSatellite
	v.List = epoch.List{Talker: s.Talker, SignalID: f.text(end), SystemID: f.text(end + 1)}
	for i := first; i < end; i += perSatellite {
		prn := f.whole(i, maxPRN)
		if prn == 0 {
			continue
		}
		v.Satellites = append(v.Satellites, gnss.Satellite{
			System:       systemOf(s.Talker, v.List.SystemID, prn),
			PRN:          prn,
			ElevationDeg: f.number(i+1, -90, 90),
			AzimuthDeg:   f.number(i+2, 0, 360),
			SignalDBHz:   f.number(i+3, 0, 99),
		})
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
