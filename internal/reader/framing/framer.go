// Package framing cuts a receiver's byte stream into sentences and binary frames.
//
// A frame is handed on at its last byte, and only if it passes its check. A binary header is a guess until then, so a
// false length never holds a sentence back. Any split of the stream gives the same frames, in bounded memory.
// The package does not know what a frame means.
package framing

import (
	"encoding/hex"
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// maxSentence is far past the nominal 82 bytes: u-blox's PUBX,03 lists every satellite on one line.
	maxSentence = 1024
	// bareRun is how many lines in a row must lack a checksum to show that the stream has none.
	bareRun = 5
	// chunk bounds how much of a large write is held at once.
	chunk = 4096
	// none stands for an absent offset, and lies past every real one.
	none = math.MaxInt
)

// Counts says what the stream has held so far.
type Counts struct {
	Sentences    uint64
	BinaryFrames uint64
	BadSentences uint64 // wrong or missing checksum, or cut short
	WrongSums    uint64 // those of them that were whole
	BadPrivate   uint64 // those of them that were a maker's own, some of which have binary inside
	BadUBX       uint64 // frames that began as UBX and failed their check
	Oversized    uint64
	NoiseBytes   uint64 // outside every good frame, line ends aside
}

// Framer finds frames in what is written to it.
type Framer struct {
	Counts

	emit    func(gnss.Frame)
	held    []byte // the offsets below index it
	next    int    // the first byte not yet looked at
	settled int    // bytes before it are in a good frame or counted as noise
	start   int    // the '$' or '!' of the sentence under way
	star    int    // its '*'
	bare    int    // lines in a row without a checksum
	guesses []guess
	due     int // the least end of a guess
}

// New returns a Framer that calls emit for each good frame. The frame's bytes last until emit returns.
func New(emit func(gnss.Frame)) *Framer {
	return &Framer{emit: emit, start: none, star: none, due: none}
}

// Feed takes the next bytes of the stream.
func (f *Framer) Feed(p []byte) {
	for len(p) > 0 {
		n := min(len(p), chunk)
		f.held = append(f.held, p[:n]...)
		p = p[n:]
		f.scan()
		f.trim()
	}
}

// Cut ends the stream: what is under way is dropped, and never joined to later bytes.
func (f *Framer) Cut() {
	f.dropBad()
	f.dropGuesses()
	f.trim()
}

// scan looks at the bytes that are new. It passes over those that change nothing, but stops wherever a guess is due.
func (f *Framer) scan() {
	for f.next < len(f.held) {
		limit := min(len(f.held), f.due)
		if f.start == none {
			f.next += idleRun(f.held[f.next:limit])
		} else if f.star == none {
			f.next += textRun(f.held[f.next:min(limit, f.start+maxSentence)])
		}
		if f.next < limit {
			f.next++
			f.takeByte(f.next - 1)
		}
		if f.next == f.due {
			f.checkGuesses()
		}
	}
}

// Midway reports whether a frame may have begun in the bytes so far.
func (f *Framer) Midway() bool { return len(f.held) > 0 }

// isStart marks the bytes that a frame begins with.
var isStart = [256]bool{'$': true, '!': true, 0xB5: true, 0xD3: true, 0xBA: true, 0xA0: true}

// idleRun counts the leading bytes that begin no frame.
func idleRun(p []byte) int {
	for i, b := range p {
		if isStart[b] {
			return i
		}
	}
	return len(p)
}

// isText marks the bytes that may stand between a sentence's '$' and '*'.
var isText = func() (table [256]bool) {
	for b := ' '; b <= '~'; b++ {
		table[b] = b != '$' && b != '*'
	}
	return table
}()

// textRun counts the leading bytes that are text.
func textRun(p []byte) int {
	for i, b := range p {
		if !isText[b] {
			return i
		}
	}
	return len(p)
}

func isLineEnd(b byte) bool { return b == '\r' || b == '\n' }

// takeByte looks at a byte that is not part of a sentence's text.
func (f *Framer) takeByte(at int) {
	b := f.held[at]
	switch {
	case f.start == none: // There is no sentence for the byte to end.
	case f.star != none && isText[b]:
		if at == f.star+2 {
			f.endSummed(at + 1)
		}
		return
	case f.star == none && b == '*':
		f.star = at
		return
	case f.star == none && isLineEnd(b):
		f.endBare(at)
	case isText[b]:
		f.dropOversized()
	default:
		f.dropBad()
	}
	if b == '$' || b == '!' {
		f.start = at
	} else if isStart[b] {
		f.guessBinary(at)
	}
}

// endSummed ends a sentence at the last digit of its checksum.
func (f *Framer) endSummed(end int) {
	if !f.addressed() {
		f.leaveSentence()
		return
	}
	f.bare = 0
	var stated [1]byte
	_, err := hex.Decode(stated[:], f.held[f.star+1:end])
	if err != nil || stated[0] != gnss.NMEASum(f.held[f.start+1:f.star]) {
		f.WrongSums++
		f.dropBad()
		return
	}
	f.Sentences++
	f.claim(gnss.NMEA, f.start, end)
}

// endBare ends a line that has no checksum. It counts as a sentence only in a stream that has none.
func (f *Framer) endBare(end int) {
	if f.addressed() {
		f.bare = min(f.bare+1, bareRun)
		if f.bare == bareRun {
			f.Sentences++
			f.claim(gnss.NMEA, f.start, end)
			return
		}
	}
	f.dropBad()
}

// addressed tells a sentence from a stray '$' in noise or in a binary payload.
func (f *Framer) addressed() bool {
	const shortest = 4 // PUBX
	if f.start == none || f.next-f.start <= shortest {
		return false
	}
	for _, b := range f.held[f.start+1:][:shortest] {
		if (b < 'A' || b > 'Z') && (b < '0' || b > '9') {
			return false
		}
	}
	return true
}

// dropBad drops the sentence under way, and counts it if it looked like one.
func (f *Framer) dropBad() {
	if f.addressed() {
		f.BadSentences++
		if f.held[f.start+1] == 'P' {
			f.BadPrivate++
		}
	}
	f.leaveSentence()
}

// dropOversized is dropBad for a sentence that has passed maxSentence.
func (f *Framer) dropOversized() {
	if f.addressed() {
		f.Oversized++
	}
	f.leaveSentence()
}

func (f *Framer) leaveSentence() {
	f.start = none
	f.star = none
}

// claim takes a good frame. Whatever else was under way overlaps it, and so was not a frame.
func (f *Framer) claim(protocol gnss.Protocol, start, end int) {
	for _, g := range f.guesses {
		if g.start < start && g.ubx {
			f.BadUBX++
		}
	}
	f.skip(start)
	f.settled = end
	f.leaveSentence()
	f.dropGuesses()
	f.emit(gnss.Frame{Protocol: protocol, Bytes: f.held[start:end:end]})
}

// skip counts the unclaimed bytes before end as noise.
func (f *Framer) skip(end int) {
	for _, b := range f.held[f.settled:end] {
		if !isLineEnd(b) {
			f.NoiseBytes++
		}
	}
}

// trim forgets the bytes that can no longer be part of a frame.
func (f *Framer) trim() {
	keep := min(f.next, f.start)
	if len(f.guesses) > 0 {
		keep = min(keep, f.guesses[0].start)
	}
	if keep == 0 {
		return
	}
	f.skip(keep)
	f.held = f.held[:copy(f.held, f.held[keep:])]
	f.settled = 0
	for _, offset := range [...]*int{&f.next, &f.start, &f.star, &f.due} {
		if *offset != none {
			*offset -= keep
		}
	}
	for i := range f.guesses {
		f.guesses[i].start -= keep
		f.guesses[i].end -= keep
	}
}
