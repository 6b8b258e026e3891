package sim

import (
	"math"
	"strconv"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// kind is a type of sentence, numbered as Airoha, CASIC and SiRF all number them in their commands.
type kind int

const (
	gga kind = iota
	gll
	gsa
	gsv
	rmc
	vtg
	kinds
)

// dividers says, for each kind, once in how many epochs it is sent; 0 is never.
type dividers [kinds]int

func usualDividers(sky bool) dividers {
	if sky {
		return dividers{1, 1, 1, 1, 1, 1}
	}
	return dividers{gga: 1, rmc: 1}
}

// cycle is the order in which u-blox sends an epoch.
var cycle = [kinds]kind{rmc, vtg, gga, gsa, gsv, gll}

// satellites never change: twelve in view, ten of them used.
var satellites = [kinds][]string{
	gsa: {
		"GNGSA,A,3,01,03,08,14,17,22,,,,,,,1.7,1.0,1.4,1",
		"GNGSA,A,3,67,68,77,78,,,,,,,,,1.7,1.0,1.4,2",
	},
	gsv: {
		"GPGSV,2,1,08,01,68,112,47,03,44,248,44,08,23,174,39,14,31,302,41,1",
		"GPGSV,2,2,08,17,52,058,45,22,16,037,35,28,06,215,24,32,04,131,,1",
		"GLGSV,1,1,04,67,37,079,42,68,74,341,46,77,27,196,38,78,49,268,43,1",
	},
}

const metresPerKnotSecond = 1852.0 / 3600

// epoch is what one navigation cycle reports.
type epoch struct {
	at                            time.Time
	lon, lat, speedMPS, courseDeg float64
	lost                          bool // there is no fix
}

// AppendEpoch appends RMC and GGA or, with sky, the whole cycle in the order that u-blox sends it.
func AppendEpoch(dst []byte, at time.Time, lon, lat, speedMPS, courseDeg float64, sky bool) []byte {
	return epoch{at: at, lon: lon, lat: lat, speedMPS: speedMPS, courseDeg: courseDeg}.appendDue(dst, usualDividers(sky), 0)
}

// appendDue appends the sentences whose turn it is in a receiver's nth epoch.
func (e epoch) appendDue(dst []byte, every dividers, n int) []byte {
	e.at = e.at.UTC()
	for _, k := range cycle {
		switch {
		case every[k] == 0 || n%every[k] != 0:
		case e.lost:
			dst = seal(e.appendLostBody(append(dst, '$'), k), len(dst))
		case satellites[k] == nil:
			dst = seal(e.appendBody(append(dst, '$'), k), len(dst))
		default:
			for _, body := range satellites[k] {
				dst = seal(append(append(dst, '$'), body...), len(dst))
			}
		}
	}
	return dst
}

// appendBody avoids fmt, since `gnssd loadtest` wants tens of thousands of epochs a second from it.
func (e epoch) appendBody(dst []byte, k kind) []byte {
	knots := e.speedMPS / metresPerKnotSecond
	course := math.Mod(math.Round(e.courseDeg*100)/100, 360)
	switch k {
	case rmc:
		dst = append(dst, "GNRMC,"...)
		dst = e.appendTime(dst)
		dst = append(dst, "A,"...)
		dst = e.appendPlace(dst)
		dst = appendField(dst, knots, 3)
		dst = appendField(dst, course, 2)
		dst = e.at.AppendFormat(dst, "020106")
		return append(dst, ",,,A"...)
	case gga:
		dst = append(dst, "GNGGA,"...)
		dst = e.appendTime(dst)
		dst = e.appendPlace(dst)
		return append(dst, "1,10,1.0,34.1,M,39.6,M,,"...)
	case gll:
		dst = append(dst, "GNGLL,"...)
		dst = e.appendPlace(dst)
		dst = e.appendTime(dst)
		return append(dst, "A,A"...)
	default:
		dst = append(dst, "GNVTG,"...)
		dst = appendField(dst, course, 2)
		dst = append(dst, "T,,M,"...)
		dst = appendField(dst, knots, 3)
		dst = append(dst, "N,"...)
		dst = appendField(dst, e.speedMPS*3.6, 3)
		return append(dst, "K,A"...)
	}
}

// appendLostBody is what a receiver sends that sees no sky, and whose clock runs on.
func (e epoch) appendLostBody(dst []byte, k kind) []byte {
	switch k {
	case rmc:
		dst = e.appendTime(append(dst, "GNRMC,"...))
		dst = e.at.AppendFormat(append(dst, "V,,,,,,,"...), "020106")
		return append(dst, ",,,N"...)
	case gga:
		dst = e.appendTime(append(dst, "GNGGA,"...))
		return append(dst, ",,,,0,00,99.99,,,,,,"...)
	case gll:
		dst = e.appendTime(append(dst, "GNGLL,,,,,"...))
		return append(dst, "V,N"...)
	case gsa:
		return append(dst, "GNGSA,A,1,,,,,,,,,,,,,99.99,99.99,99.99,1"...)
	case gsv:
		return append(dst, "GPGSV,1,1,00,1"...)
	default:
		return append(dst, "GNVTG,,,,,,,,,N"...)
	}
}

func (e epoch) appendTime(dst []byte) []byte { return e.at.AppendFormat(dst, "150405.000,") }

func (e epoch) appendPlace(dst []byte) []byte {
	dst = appendAngle(dst, e.lat, 2, "NS")
	return appendAngle(dst, e.lon, 3, "EW")
}

// appendAngle writes degrees, minutes and the side. It rounds first, so that the minutes never read 60.
func appendAngle(dst []byte, angle float64, width int, sides string) []byte {
	const minute = 10_000_000
	units := int64(math.Round(math.Abs(angle) * 60 * minute))
	dst = appendPadded(dst, units/(60*minute), width)
	dst = appendPadded(dst, units/minute%60, 2)
	dst = appendPadded(append(dst, '.'), units%minute, 7)
	if angle < 0 {
		return append(dst, ',', sides[1], ',')
	}
	return append(dst, ',', sides[0], ',')
}

func appendPadded(dst []byte, value int64, width int) []byte {
	dst = append(dst, make([]byte, width)...)
	for i := range width {
		dst[len(dst)-1-i] = '0' + byte(value%10)
		value /= 10
	}
	return dst
}

func appendField(dst []byte, value float64, decimals int) []byte {
	return append(strconv.AppendFloat(dst, value, 'f', decimals, 64), ',')
}

// seal ends the sentence whose '$' is at dst[start].
func seal(dst []byte, start int) []byte {
	const hex = "0123456789ABCDEF"
	sum := gnss.NMEASum(dst[start+1:])
	return append(dst, '*', hex[sum>>4], hex[sum&15], '\r', '\n')
}
