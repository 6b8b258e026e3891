package record

import (
	"errors"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// Verdict says which zones hold a position. Both lists are sorted.
type Verdict struct {
	Zones    []string // certain
	Maybe    []string // only their bounding box is known to hold it
	Envelope bool
}

// Fix is a position as one consumer reports it.
type Fix struct {
	Consumer string
	Gateway  string
	Fix      *gnss.Fix
	Verdict  *Verdict
	Now      time.Time // when the sink gets it; zero leaves age_ms out
	Resent   bool
	Omit     FieldSet // what the consumer's `fields` leaves out; never type
}

// Append appends the record and a newline to dst. A caller that keeps r between fixes allocates nothing.
func (r *Fix) Append(dst []byte) []byte { return appendRecord(dst, fixMembers, r, r.Omit) }

func appendQuality(dst []byte, r *Fix) []byte {
	return appendString(dst, r.Fix.Quality.String())
}

func parseQuality(value []byte, r *Fix) error {
	name, _ := parseString(value) // A value that is not a string gives no name, and so is refused below.
	for q := range gnss.QualityEstimated + 1 {
		if q.String() == name {
			r.Fix.Quality = q
			return nil
		}
	}
	return errors.New("unknown quality")
}

func appendPrecision(dst []byte, r *Fix) []byte {
	if r.Verdict.Envelope {
		return append(dst, `"envelope"`...)
	}
	return append(dst, `"exact"`...)
}

func parsePrecision(value []byte, r *Fix) error {
	r.Verdict.Envelope = string(value) == `"envelope"`
	return nil
}

func appendAge(dst []byte, r *Fix) []byte {
	if r.Now.IsZero() {
		return dst
	}
	return AppendDecimal(dst, r.Now.Sub(r.Fix.Read).Seconds()*1000, 3)
}
