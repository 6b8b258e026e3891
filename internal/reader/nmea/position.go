package nmea

import (
	"cmp"
	"errors"
	"strings"

	nmea "github.com/adrianmo/go-nmea"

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
	nmea.BaseSentence
	Part    epoch.Part
	untimed bool // void only for want of a time
	place   place
}

// place reads coordinates, and remembers the answer, as each sentence of an epoch gives the same.
type place struct {
	text         []byte
	lat, lon     float64
	latOK, lonOK bool
}

// read takes the four fields from i on, and their text.
func (p *place) read(f fields, i int, text string) {
	if string(p.text) != text {
		p.text = append(p.text[:0], text...)
		p.lat, p.latOK = f.angle(i, 90, nmea.North, nmea.South)
		p.lon, p.lonOK = f.angle(i+2, 180, nmea.East, nmea.West)
	}
}

func (p *Position) begin(s *nmea.BaseSentence, kind Kind, rank epoch.Rank, timeField int) fields {
	f := fields(s.Fields)
	p.Part = epoch.Part{}
	p.Raw, p.Fields, p.untimed = s.Raw, s.Fields, false
	p.Part.Talker, p.Part.Kind, p.Part.Rank, p.Part.TimeOfDay = tag(s.Talker), uint8(kind), rank, f.timeOfDay(timeField)
	return f
}

func (p *Position) parseRMC(s *nmea.BaseSentence, dates *dates) (nmea.Sentence, error) {
	f, part := p.begin(s, RMC, epoch.Plain, 0), &p.Part
	part.Status, part.Quality = readStatus(f.text(1), f.text(11))
	err := p.locate(0, 2)
	if part.Status == epoch.Valid {
		part.Contents |= epoch.HasDate | epoch.HasMotion
		part.SpeedMPS, part.CourseDeg, part.Date = f.speed(6, knot), f.course(7), dates.read(f.text(8))
	}
	return p, err
}

func (p *Position) parseGLL(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := p.begin(&s, GLL, epoch.Bare, 4)
	p.Part.Status, p.Part.Quality = readStatus(f.text(5), f.text(6))
	if len(f) == 4 { // the oldest form has neither time nor status
		p.Part.Status = epoch.Valid
	}
	return p, p.locate(4, 0)
}

func (p *Position) parseGGA(s *nmea.BaseSentence) (nmea.Sentence, error) {
	f := p.begin(s, GGA, epoch.Full, 0)
	// The mode letter for each quality digit. 9 is SBAS on NovAtel and Trimble receivers.
	const modes = "NADPRFEMSD"
	digit := f.whole(5, len(modes)-1)
	p.Part.Status, p.Part.Quality = readModes(modes[digit : digit+1])
	return p, p.locateWithHeight(10)
}

func (p *Position) parseGNS(s nmea.BaseSentence) (nmea.Sentence, error) {
	f := p.begin(&s, GNS, epoch.Full, 0)
	p.Part.Status, p.Part.Quality = readModes(f.text(5))
	return p, p.locateWithHeight(9)
}

// locateWithHeight reads the fields that GGA and GNS share.
func (p *Position) locateWithHeight(geoidField int) error {
	f, part := fields(p.Fields), &p.Part
	if err := p.locate(0, 1); part.Status != epoch.Valid {
		return err
	}
	part.Contents |= epoch.HasHeight | epoch.HasHDOP
	part.Satellites, part.HDOP = f.number(6, 0, 255), f.dop(7)
	part.AltM, part.GeoidM = f.number(8, -20_000, 2_000_000), f.number(geoidField, -1000, 1000)
	if len(f.text(1)) >= preciseLatitude {
		part.Contents, part.Rank = part.Contents|epoch.HasMillimetres, epoch.Precise
	}
	return nil
}

func (f fields) dop(i int) gnss.Optional { return f.number(i, 0, 10_000) }

// locate reads the coordinates of a sentence marked valid. Those of others are often placeholders out of range.
func (p *Position) locate(timeField, latField int) error {
	f, part := fields(p.Fields), &p.Part
	if part.Status != epoch.Valid {
		return nil
	}
	p.place.read(f, latField, f.coordinates(p.Raw, latField))
	lat, lon, latOK, lonOK := p.place.lat, p.place.lon, p.place.latOK, p.place.lonOK
	timed, placed := part.TimeOfDay != epoch.NoTime, latOK && lonOK && (lat != 0 || lon != 0)
	if timed && placed {
		part.Lat, part.Lon, part.Contents = lat, lon, epoch.HasPosition
		return nil
	}
	part.Status, p.untimed = epoch.Void, placed
	switch latText, lonText := f.text(latField), f.text(latField+2); {
	case strings.HasPrefix(latText, "-") || strings.HasPrefix(lonText, "-"):
		return errSigned
	case (!timed && f.text(timeField) != "") || (!latOK && latText != "") || (!lonOK && lonText != ""):
		return errImpossible
	}
	return nil
}

// readStatus combines the status letter of an RMC or GLL with the mode letter that NMEA 2.3 added.
func readStatus(letter, mode string) (epoch.Status, gnss.Quality) {
	status, quality := readModes(cmp.Or(mode, "A"))
	switch {
	case status != epoch.Valid || letter == nmea.ValidRMC:
		return status, quality
	case letter != "D": // which some receivers write for a differential fix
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
