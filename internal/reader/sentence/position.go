package sentence

import (
	"errors"
	"strings"
	"time"

	nmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Status says whether a sentence's position may be believed.
type Status uint8

// The statuses of a position.
const (
	Void     Status = iota // the receiver has no position
	Valid                  // measured, or reckoned from measurements
	Invented               // entered by hand, or simulated
)

var errImpossible = errors.New("a position marked valid has an impossible time, latitude or longitude")

// Position is an RMC, GGA, GNS or GLL. Unless it is Valid, it holds only its Kind, Status and TimeOfDay.
// A side figure that is impossible, such as an altitude of NaN or a 13th month, is absent.
type Position struct {
	nmea.BaseSentence
	Kind      Kind
	Status    Status
	Quality   gnss.Quality
	TimeOfDay time.Duration // or NoTime
	Lat, Lon  float64

	Sender              Tag           // RMC: its talker
	Date                time.Time     // RMC: midnight UTC, or zero
	SpeedMPS, CourseDeg gnss.Optional // RMC

	AltM, GeoidM, HDOP, Satellites gnss.Optional // GGA and GNS
}

func (p *Position) parseRMC(s nmea.BaseSentence, dates *dates) (nmea.Sentence, error) {
	f := fields(s.Fields)
	*p = Position{BaseSentence: s, Kind: RMC, TimeOfDay: f.timeOfDay(0)}
	p.Status, p.Quality = readStatus(f.text(1), f.text(11))
	err := p.locate(0, 2)
	if p.Status == Valid {
		p.Sender = tag(s.Talker)
		p.SpeedMPS, p.CourseDeg, p.Date = f.speed(6, knot), f.course(7), dates.read(f.text(8))
	}
	return p, err
}

func (p *Position) parseGLL(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := fields(s.Fields)
	*p = Position{BaseSentence: s, Kind: GLL, TimeOfDay: f.timeOfDay(4)}
	p.Status, p.Quality = readStatus(f.text(5), f.text(6))
	return p, p.locate(4, 0)
}

func (p *Position) parseGGA(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := fields(s.Fields)
	*p = Position{BaseSentence: s, Kind: GGA, TimeOfDay: f.timeOfDay(0)}
	// The mode letter for each quality digit. 9 is SBAS on NovAtel and Trimble receivers.
	const modes = "NADPRFEMSD"
	digit := f.whole(5, len(modes)-1)
	p.Status, p.Quality = readModes(modes[digit : digit+1])
	return p, p.locateWithHeight(10)
}

func (p *Position) parseGNS(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := fields(s.Fields)
	*p = Position{BaseSentence: s, Kind: GNS, TimeOfDay: f.timeOfDay(0)}
	p.Status, p.Quality = readModes(f.text(5))
	return p, p.locateWithHeight(9)
}

// locateWithHeight reads the fields that GGA and GNS share.
func (p *Position) locateWithHeight(geoidField int) error {
	err := p.locate(0, 1)
	if f := fields(p.Fields); p.Status == Valid {
		p.Satellites, p.HDOP = f.number(6, 0, 255), f.dop(7)
		p.AltM, p.GeoidM = f.number(8, -20_000, 2_000_000), f.number(geoidField, -1000, 1000)
	}
	return err
}

func (f fields) dop(i int) gnss.Optional { return f.number(i, 0, 10_000) }

// locate reads the coordinates of a sentence marked valid. Those of others are often placeholders out of range.
func (p *Position) locate(timeField, latField int) error {
	if p.Status != Valid {
		return nil
	}
	f := fields(p.Fields)
	lat, latOK := f.angle(latField, 90, nmea.North, nmea.South)
	lon, lonOK := f.angle(latField+2, 180, nmea.East, nmea.West)
	timed := p.TimeOfDay != NoTime
	if timed && latOK && lonOK && (lat != 0 || lon != 0) {
		p.Lat, p.Lon = lat, lon
		return nil
	}
	p.Status = Void
	if (!timed && f.text(timeField) != "") || (!latOK && f.text(latField) != "") || (!lonOK && f.text(latField+2) != "") {
		return errImpossible
	}
	return nil
}

// readStatus combines the status letter of an RMC or GLL with the mode letter that NMEA 2.3 added.
func readStatus(letter, mode string) (Status, gnss.Quality) {
	if mode == "" {
		mode = "A"
	}
	status, quality := readModes(mode)
	if status == Valid && letter != nmea.ValidRMC {
		return Void, quality
	}
	return status, quality
}

// validModes lists the mode letters that make a fix, best first.
var validModes = [...]struct {
	letter  byte
	quality gnss.Quality
}{
	{'R', gnss.QualityRTKFixed}, {'F', gnss.QualityRTKFloat}, {'D', gnss.QualityDGPS},
	{'P', gnss.QualityPPS}, {'A', gnss.QualityGPS}, {'E', gnss.QualityEstimated},
}

// readModes takes the best of a sentence's mode letters: GNS has one for each constellation.
func readModes(letters string) (Status, gnss.Quality) {
	for _, mode := range validModes {
		if strings.IndexByte(letters, mode.letter) >= 0 {
			return Valid, mode.quality
		}
	}
	if strings.ContainsAny(letters, "MS") {
		return Invented, gnss.QualityGPS
	}
	return Void, gnss.QualityGPS
}
