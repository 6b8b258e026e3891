package nmea

import (
	"cmp"
	"errors"
	"strings"

	gonmea "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// The ways in which a position that is marked valid can be of no use.
var (
	errImpossible = errors.New("its time, latitude or longitude is impossible")
	errSigned     = errors.New("its latitude or longitude has a minus sign")
)

// preciseLatitude is the length of a latitude in ten-millionths of a minute, which is 0.2 mm.
const preciseLatitude = len("4712.3000000")

// Position is an RMC, GGA, GNS or GLL. A side figure that is impossible, such as an altitude of NaN or a 13th month,
// is absent.
type Position struct {
	gonmea.BaseSentence
	Part    epoch.Part
	untimed bool // It is void only because it has no time.
}

// reset makes p stand for a new sentence.
func (p *Position) reset(s gonmea.BaseSentence, kind Kind, rank epoch.Rank) {
	*p = Position{BaseSentence: s, Part: epoch.Part{Talker: s.Talker, Kind: uint8(kind), Rank: rank}}
}

// parseRMC reads: time, status, latitude, N, longitude, E, knots, course, date, variation, E, mode.
func (p *Position) parseRMC(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	p.reset(s, RMC, epoch.Plain)
	part := &p.Part
	part.Status, part.Quality = readStatus(f.text(1), f.text(11))
	err := p.readTimeAndPlace(f, 0, 2)
	if part.Status != epoch.Valid {
		part.VoidDate = f.date(8)
		return p, err
	}
	part.Contents |= epoch.HasDate | epoch.HasMotion
	part.SpeedMPS = f.speed(6, knot)
	part.CourseDeg = f.course(7)
	part.Date = f.date(8)
	return p, nil
}

// parseGLL reads: latitude, N, longitude, E, time, status, mode.
func (p *Position) parseGLL(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	p.reset(s, GLL, epoch.Bare)
	p.Part.Status, p.Part.Quality = readStatus(f.text(5), f.text(6))
	if f.text(4) == "" && f.text(5) == "" && f.text(6) == "" { // The oldest form ends with the longitude.
		p.Part.Status = epoch.Valid
	}
	err := p.readTimeAndPlace(f, 4, 0)
	return p, err
}

// parseGGA reads: time, latitude, N, longitude, E, quality, satellites, HDOP, altitude, M, geoid.
func (p *Position) parseGGA(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	p.reset(s, GGA, epoch.Full)
	// This is the mode letter for each quality digit. 9 is SBAS on NovAtel and Trimble receivers.
	const modes = "NADPRFEMSD"
	digit := int(f.number(5, 0, 9).Value)
	p.Part.Status, p.Part.Quality = readModes(modes[digit : digit+1])
	err := p.readWithHeight(f, 10)
	return p, err
}

// parseGNS reads: time, latitude, N, longitude, E, modes, satellites, HDOP, altitude, geoid.
func (p *Position) parseGNS(s gonmea.BaseSentence) (gonmea.Sentence, error) {
	f := fields{gonmea.NewParser(s)}
	p.reset(s, GNS, epoch.Full)
	p.Part.Status, p.Part.Quality = readModes(f.text(5))
	err := p.readWithHeight(f, 9)
	return p, err
}

// readWithHeight reads the fields that GGA and GNS share.
func (p *Position) readWithHeight(f fields, geoidField int) error {
	part := &p.Part
	err := p.readTimeAndPlace(f, 0, 1)
	if part.Status != epoch.Valid {
		return err
	}
	part.Contents |= epoch.HasHeight | epoch.HasHDOP
	part.Satellites = f.number(6, 0, 255)
	part.HDOP = f.dop(7)
	part.AltM = f.number(8, -20_000, 2_000_000)
	part.GeoidM = f.number(geoidField, -1000, 1000)
	if len(f.text(1)) >= preciseLatitude {
		part.Contents |= epoch.HasMillimetres
		part.Rank = epoch.Precise
	}
	return nil
}

// readTimeAndPlace reads the time, and the coordinates of a sentence that is marked valid: those of others are often
// placeholders out of range. A sentence that lacks either becomes void. It is an error too if the field was not empty.
func (p *Position) readTimeAndPlace(f fields, timeField, latField int) error {
	part := &p.Part
	part.TimeOfDay = f.timeOfDay(timeField)
	if part.Status != epoch.Valid {
		return nil
	}
	lonField := latField + 2
	lat, lon := f.latitude(latField), f.longitude(lonField)
	timed := part.TimeOfDay != epoch.NoTime
	placed := lat.Valid && lon.Valid && (lat.Value != 0 || lon.Value != 0)
	if timed && placed {
		part.Lat, part.Lon = lat.Value, lon.Value
		part.Contents |= epoch.HasPosition
		return nil
	}

	part.Status = epoch.Void
	p.untimed = placed
	latText, lonText := f.text(latField), f.text(lonField)
	switch {
	case strings.HasPrefix(latText, "-"), strings.HasPrefix(lonText, "-"):
		return errSigned
	case !timed && f.text(timeField) != "", !lat.Valid && latText != "", !lon.Valid && lonText != "":
		return errImpossible
	}
	return nil
}

// readStatus combines the status letter of an RMC or GLL with the mode letter that NMEA 2.3 added.
func readStatus(letter, mode string) (epoch.Status, gnss.Quality) {
	status, quality := readModes(cmp.Or(mode, "A"))
	switch {
	case status != epoch.Valid || letter == gonmea.ValidRMC:
		return status, quality
	case letter != "D": // Some receivers write D for a differential fix.
		return epoch.Void, quality
	case quality == gnss.QualityGPS:
		return status, gnss.QualityDGPS
	}
	return status, quality
}

// modeLetters says what each mode letter means. Any other has the zero entry, which is void.
var modeLetters = [256]struct {
	rank    uint8
	status  epoch.Status
	quality gnss.Quality
}{
	'R': {7, epoch.Valid, gnss.QualityRTKFixed},
	'F': {6, epoch.Valid, gnss.QualityRTKFloat},
	'D': {5, epoch.Valid, gnss.QualityDGPS},
	'P': {4, epoch.Valid, gnss.QualityPPS},
	'A': {3, epoch.Valid, gnss.QualityGPS},
	'E': {2, epoch.Valid, gnss.QualityEstimated},
	'M': {1, epoch.Invented, gnss.QualityGPS},
	'S': {1, epoch.Invented, gnss.QualityGPS},
}

// readModes takes the best of a sentence's mode letters: GNS has one for each constellation.
func readModes(letters string) (epoch.Status, gnss.Quality) {
	best := modeLetters['N']
	for i := range len(letters) {
		if mode := modeLetters[letters[i]]; mode.rank > best.rank {
			best = mode
		}
	}
	return best.status, best.quality
}
