package nmea

import (
	"bytes"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// skySentence is a GSA or GSV, and what it said.
type skySentence struct {
	line   []byte
	kind   Kind
	mode   gnss.Mode
	inUse  epoch.InUse
	inView epoch.InView
}

// repeats remembers the latest sentences about satellites, enough for a cycle of four constellations on two bands.
// Above 1 Hz, most are the same as in the cycle before and need not be parsed again.
type repeats struct {
	known [48]skySentence
	next  int
}

func (r *repeats) find(line []byte) *skySentence {
	for i := range r.known {
		if bytes.Equal(r.known[i].line, line) {
			return &r.known[i]
		}
	}
	return nil
}

// replace gives the oldest's place to line. The caller fills in what it said.
func (r *repeats) replace(line []byte, kind Kind) *skySentence {
	s := &r.known[r.next]
	r.next = (r.next + 1) % len(r.known)
	s.line, s.kind = append(s.line[:0], line...), kind
	return s
}

// addInUse and addInView trade lists of satellites with the parser, which reuses what it is left with.
func (r *repeats) addInUse(line []byte, u *InUse) *skySentence {
	s := r.replace(line, GSA)
	s.inUse, s.mode, u.Satellites = u.InUse, u.Mode, s.inUse.Satellites
	return s
}

func (r *repeats) addInView(line []byte, v *InView) *skySentence {
	s := r.replace(line, GSV)
	s.inView, v.Satellites = v.InView, s.inView.Satellites
	return s
}
