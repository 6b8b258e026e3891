package input

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	// maxRecordBytes is far more than a zone's properties come to.
	maxRecordBytes = 2 << 20
	// repeatsWithin is how far back a sink that starts over may go. A longer way back is taken for a jump of the clock.
	repeatsWithin = time.Hour
)

// records is where a Player stands in gnssd's own records.
type records struct {
	parser  record.Parser
	gateway string    // of the fixes so far
	time    time.Time // of the latest fix
	seq     uint64    // of the latest fix
	fixes   uint64    // how many have been met
}

// SkipEventFields has the Player leave these fields unread in the events that a file of records holds.
func (p *Player) SkipEventFields(fields record.FieldSet) { p.records.parser.Skip = fields }

func (p *Player) playRecords(name string, in io.Reader) error {
	objects := objectSplitter{parser: &p.records.parser}
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, bufferBytes), maxRecordBytes)
	scanner.Split(objects.split)
	all, damaged := 0, 0
	var firstDamage error
	for !p.previewed && scanner.Scan() {
		line, err := objects.line, objects.err
		if errors.Is(err, record.ErrUnknownType) {
			continue // A line of the log, for one, is no record and no damage.
		}
		if err == nil && line.Event != nil && line.Event.Time.IsZero() {
			err = errors.New("an event has no time")
		}
		all++
		switch {
		case err != nil:
			if damaged == 0 {
				firstDamage = fmt.Errorf("line %d: %w", objects.lines+1, err)
			}
			damaged++
		case line.Event != nil:
			p.handler.Event(line.Event)
		case line.Fix != nil:
			if err := p.takeFixRecord(line.Fix); err != nil {
				return fmt.Errorf("line %d: %w", objects.lines+1, err)
			}
		}
	}
	if damaged > max(all/2, 2) {
		return fmt.Errorf("%d of %d records cannot be read, the first near %w", damaged, all, firstDamage)
	}
	if damaged > 0 {
		p.handler.Note("%s: damaged records skipped: %d, the first near %v", name, damaged, firstDamage)
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over %d MB, which no record is", objects.lines+1, maxRecordBytes>>20)
	}
	return scanner.Err()
}

func (p *Player) takeFixRecord(r *record.Fix) error {
	s := &p.records
	s.fixes++
	if p.IgnoreFixRecords {
		return nil
	}
	f := r.Fix
	switch {
	case f.Time.IsZero() || !s.parser.Has("lat") || !s.parser.Has("lon"):
		return errors.New("a fix needs time, lat and lon; add them to its consumer's fields")
	case math.Abs(f.Lat) > 90 || math.Abs(f.Lon) > 180:
		return fmt.Errorf("%v, %v is no latitude and longitude", f.Lat, f.Lon)
	case r.Gateway != "" && s.gateway != "" && r.Gateway != s.gateway:
		return fmt.Errorf("these are fixes of both %q and %q; replay one gateway at a time", s.gateway, r.Gateway)
	case r.Resent || s.repeats(f):
		return nil
	}
	s.gateway = cmp.Or(r.Gateway, s.gateway)
	s.time = f.Time
	s.seq = f.Seq
	if f.AccuracyM <= 0 {
		f.AccuracyM = f.Quality.AccuracyM(f.HDOP)
	}
	f.Time = f.Time.Truncate(time.Millisecond)
	p.emit(f)
	return nil
}

// repeats reports whether f is a redelivery, or another consumer's copy. A consumer's fields may leave seq out.
func (s *records) repeats(f *gnss.Fix) bool {
	behind := s.time.Sub(f.Time)
	if behind == 0 {
		return true
	}
	return behind > 0 && behind < repeatsWithin && (f.Seq < s.seq || f.Seq == 0)
}

// objectSplitter finds JSON objects wherever they stand: a line each, in a webhook's arrays, indented, or after an
// MQTT topic. A line that was torn ends at its newline, and spoils no other.
//
// It parses each object as it goes, because that also shows where the object ends.
type objectSplitter struct {
	parser *record.Parser
	lines  int
	line   record.Line // what the latest object holds
	err    error       // or why it holds no record
}

func (s *objectSplitter) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	start := bytes.IndexByte(data, '{')
	if start < 0 {
		advance = len(data)
	} else if length := s.parse(data[start:], atEOF); length > 0 {
		advance = start + length
		token = data[start:advance]
	} else if atEOF {
		advance = len(data)
		token = data[start:]
	}
	s.lines += bytes.Count(data[:advance], []byte("\n"))
	return advance, token, nil
}

// parse reads the object that text begins with. It returns its length, or 0 if it does not end there.
func (s *objectSplitter) parse(text []byte, atEOF bool) (length int) {
	s.line, length, s.err = s.parser.ParseFirst(text)
	if length > 0 {
		return length
	}
	if errors.Is(s.err, io.ErrUnexpectedEOF) && !atEOF {
		return 0
	}
	return damagedLength(text)
}

// damagedLength returns the length of the damaged object that text begins with, or 0 if it does not end there.
func damagedLength(text []byte) int {
	depth := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\n' && (quoted || i+1 < len(text) && text[i+1] == '{'):
			return i // The line was torn.
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case quoted:
		case b == '{':
			depth++
		case b == '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}
