package record

import (
	"strconv"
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
	Fix      *gnss.Fix
	Verdict  *Verdict
	Now      time.Time // when the sink gets it; zero leaves age_ms out
}

// Append appends the record and a newline to dst.
func (r Fix) Append(dst []byte) []byte {
	f := r.Fix
	dst = appendString(append(dst, `{"type":"fix","consumer":`...), r.Consumer)
	dst = strconv.AppendUint(append(dst, `,"seq":`...), f.Seq, 10)
	dst = appendTime(append(dst, `,"time":`...), f.Time)
	if f.DateAssumed {
		dst = append(dst, `,"date_assumed":true`...)
	}
	dst = appendPosition(dst, f.Lat, f.Lon)
	dst = appendOptional(dst, `,"alt_m":`, f.AltM)
	dst = appendOptional(dst, `,"speed_mps":`, f.SpeedMPS)
	dst = appendOptional(dst, `,"course_deg":`, f.CourseDeg)
	dst = append(append(append(dst, `,"quality":"`...), f.Quality.String()...), '"')
	dst = appendOptional(dst, `,"satellites":`, f.Satellites)
	dst = appendOptional(dst, `,"hdop":`, f.HDOP)
	dst = AppendDecimal(append(dst, `,"accuracy_m":`...), f.AccuracyM, 3)
	if r.Verdict.Envelope {
		dst = appendStrings(append(dst, `,"precision":"envelope","maybe":`...), r.Verdict.Maybe)
	} else {
		dst = append(dst, `,"precision":"exact"`...)
	}
	dst = appendStrings(append(dst, `,"zones":`...), r.Verdict.Zones)
	if !r.Now.IsZero() {
		dst = AppendDecimal(append(dst, `,"age_ms":`...), r.Now.Sub(f.Read).Seconds()*1000, 3)
	}
	return append(dst, "}\n"...)
}

func appendOptional(dst []byte, key string, figure gnss.Optional) []byte {
	if !figure.Valid {
		return dst
	}
	return AppendDecimal(append(dst, key...), figure.Value, 4)
}
