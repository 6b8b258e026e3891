package epoch

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Day is the length of a day. A time of day reaches it only during a leap second.
const Day = 24 * time.Hour

// NoTime is the time of day of a message that has none.
const NoTime time.Duration = -1

// Status says whether a message's position may be believed.
type Status uint8

// The statuses of a position.
const (
	Void     Status = iota // the receiver has no position
	Valid                  // measured, or reckoned from measurements
	Invented               // entered by hand, or simulated
)

// Contents is a set of the things that a type of message brings to its epoch, even when it leaves their fields empty.
type Contents uint8

// What a message can bring.
const (
	HasDate Contents = 1 << iota
	HasMotion
	HasHeight
	HasHDOP
	HasMillimetres
	HasPosition
	hasHeading
	hasSpoofing
)

// Rank says whose figures count when two messages of an epoch have the same one: the higher, or else the first.
type Rank uint8

// The ranks of a message.
const (
	Bare    Rank = iota + 1 // a position and nothing else, as plotters relay it, perhaps in local time
	Plain                   // without a height, or without all that the receiver knows of its quality
	Full                    // with both
	Precise                 // and finer than a centimetre
)

// MaxKinds bounds Part.Kind.
const MaxKinds = 8

// Part is what one message says of its epoch. Unless it is Valid, it holds nothing after VoidDate.
type Part struct {
	Protocol  gnss.Protocol
	Talker    string
	Kind      uint8         // tells the protocol's types of message apart
	TimeOfDay time.Duration // UTC, or NoTime
	Arrived   time.Time     // when its first byte was read; zero in replay
	Read      time.Time     // and its last
	Rank      Rank
	Status    Status
	VoidDate  time.Time // the date in a message that is not Valid, if any; often a guess

	Contents    Contents
	Quality     gnss.Quality
	Mode        gnss.Mode
	TimeDoubted bool      // The receiver says that it is guessing the leap seconds.
	Date        time.Time // midnight UTC, or zero
	Lat, Lon    float64
	Motion

	AltM, GeoidM, EllipsoidM, HDOP, Satellites gnss.Optional
	AccuracyM, AltAccuracyM                    gnss.Optional
}

// Motion is a velocity.
type Motion struct{ SpeedMPS, CourseDeg, ClimbMPS, SpeedAccuracyMPS gnss.Optional }

// located reports whether p has a position that may be used.
func (p *Part) located() bool { return p.Status == Valid && p.Contents&HasPosition != 0 }

// between is the shortest way round the clock from one time of day to another.
func between(from, to time.Duration) time.Duration {
	length := Day
	if from >= Day || to >= Day {
		length += time.Second
	}
	switch d := to - from; {
	case d > Day/2:
		return d - length
	case d <= -Day/2:
		return d + length
	default:
		return d
	}
}
