package sim

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"time"
)

const (
	maxPiece     = 4096                   // bytes sent in one write: what a tty holds
	piecePause   = 350 * time.Millisecond // how long they take at 115200 baud
	longestGap   = time.Minute            // a longer step, or a step back, is a cut in the log...
	cutPause     = time.Second            // ...and is played as this
	setupPause   = 500 * time.Millisecond // a listener flushes the port as it sets it up
	endPause     = time.Second            // closing a pty throws away what has not been read
	protocolGone = 100                    // messages after which the other protocol takes over the clock
	day          = 24 * time.Hour
)

var ubxSync = []byte{0xB5, 0x62}

// ErrEmptyLog is for a log without a single byte.
var ErrEmptyLog = errors.New("the log is empty")

// openLog starts the log from its beginning, and finds out at once if there is nothing in it to play.
func (r *Receiver) openLog() error {
	if r.options.Repeat {
		if err := rewind(r.options.Log); err != nil {
			return err
		}
	}
	r.log = bufio.NewReader(r.options.Log)
	_, err := r.log.Peek(1)
	if errors.Is(err, io.EOF) {
		return ErrEmptyLog
	}
	return err
}

func rewind(log io.Reader) error {
	if seeker, ok := log.(io.Seeker); ok {
		if _, err := seeker.Seek(0, io.SeekStart); err == nil {
			return nil
		}
	}
	return errors.New("only a log in a regular file can be repeated")
}

// play sends the log byte for byte. It pauses while nobody has the port open, so that none of it is lost.
func (r *Receiver) play(ctx context.Context) error {
	r.awaitListener(ctx)
	for {
		if err := r.playOnce(ctx); err != nil {
			return err
		}
		if !r.options.Repeat {
			r.listen(ctx, time.Now().Add(endPause))
			return nil
		}
		if !r.listen(ctx, time.Now().Add(r.sped(cutPause))) {
			return nil
		}
		if err := r.openLog(); err != nil {
			return err
		}
	}
}

func (r *Receiver) playOnce(ctx context.Context) error {
	log := newLogReader(r.log)
	due := time.Now()
	var owed time.Duration // log time since the last piece that was sent
	for {
		piece, pause, err := log.next()
		if len(piece) == 0 {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if !r.Opened() {
			r.awaitListener(ctx)
			due = time.Now()
		}
		if interval := r.slowedTo(log.period); owed >= interval {
			r.send(piece)
			owed %= max(interval, 1)
		}
		owed += pause
		due = due.Add(r.sped(pause))
		if !r.listen(ctx, due) {
			return nil
		}
	}
}

func (r *Receiver) sped(d time.Duration) time.Duration {
	return time.Duration(float64(d) / cmp.Or(r.options.Speedup, 1))
}

func (r *Receiver) awaitListener(ctx context.Context) {
	for !r.Opened() && ctx.Err() == nil {
		r.listen(ctx, time.Now().Add(closedPoll))
	}
	r.listen(ctx, time.Now().Add(setupPause))
}

// slowedTo makes the log's own period the device's, and returns the longer interval that commands have asked for,
// if any. A log obeys by leaving epochs out, so it cannot be made faster.
func (r *Receiver) slowedTo(period time.Duration) (interval time.Duration) {
	r.with(func(d *Device) {
		if period > 0 && d.Settings == d.factory {
			d.Period = period
			d.factory.Period = period
		}
		if d.Interval() > d.factory.Period {
			interval = d.Interval()
		}
	})
	return interval
}

// logReader cuts a log where its time of day moves on.
type logReader struct {
	lines  *bufio.Scanner
	ahead  []byte // the line that begins the next piece
	piece  []byte
	clock  time.Duration // the latest time of day so far; negative before the first
	period time.Duration // the shortest step so far
	// UBX counts in GPS time and NMEA in UTC, so only the protocol that first gave a time moves the clock.
	binary  bool
	untimed int // messages since it last gave one
}

func newLogReader(log io.Reader) *logReader {
	lines := bufio.NewScanner(log)
	lines.Split(splitBeforeMessage)
	return &logReader{lines: lines, clock: -1}
}

// splitBeforeMessage cuts before each sentence and UBX frame. It keeps every byte, and does not depend on line ends,
// which logs have in every style and binary frames lack.
func splitBeforeMessage(data []byte, atEOF bool) (int, []byte, error) {
	data = data[:min(len(data), maxPiece)]
	if bytes.HasPrefix(data, ubxSync) {
		size := commandSize(data)
		if size <= len(data) && sound(data[:size]) {
			return size, data[:size], nil
		}
		if size > len(data) && size <= maxPiece && !atEOF {
			return 0, nil, nil
		}
	}
	for i := 1; i < len(data); i++ {
		if data[i] == '$' || bytes.HasPrefix(data[i:], ubxSync) {
			return i, data[:i], nil
		}
	}
	if len(data) == maxPiece || atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// next returns an epoch, or about maxPiece bytes in which the time never moves, and the pause that follows it.
func (l *logReader) next() (piece []byte, pause time.Duration, err error) {
	l.piece = append(l.piece[:0], l.ahead...)
	l.ahead = l.ahead[:0]
	for len(l.piece) < maxPiece {
		if !l.lines.Scan() {
			return l.piece, 0, cmp.Or(l.lines.Err(), io.EOF)
		}
		if step := l.advance(l.lines.Bytes()); step > 0 {
			l.ahead = append(l.ahead, l.lines.Bytes()...)
			return l.piece, step, nil
		}
		l.piece = append(l.piece, l.lines.Bytes()...)
	}
	return l.piece, piecePause, nil
}

// advance returns how far a line moves the log's clock on. Some receivers send a sentence or two late, so a small
// step back moves nothing.
func (l *logReader) advance(line []byte) time.Duration {
	binary := bytes.HasPrefix(line, ubxSync)
	now, ok := timeOfDay(line)
	if binary {
		now, ok = timeOfWeek(line)
		now %= day
		ok = ok && sound(line)
	}
	if l.clock < 0 {
		l.binary = binary
	}
	l.untimed++
	if !ok || (binary != l.binary && l.untimed < protocolGone) {
		return 0
	}
	l.binary = binary
	l.untimed = 0
	step := (now-l.clock+day+day/2)%day - day/2
	switch {
	case l.clock < 0:
		step = 0
	case step > longestGap || step < -2*time.Second:
		step = cutPause
	case step <= 0:
		return 0
	default:
		l.period = min(step, cmp.Or(l.period, step))
	}
	l.clock = now
	return step
}

var timeFields = map[string]int{"RMC": 1, "GGA": 1, "GNS": 1, "GLL": 5}

func timeOfDay(line []byte) (time.Duration, bool) {
	fields := bytes.Split(line, []byte(","))
	if len(fields[0]) != len("$GPRMC") {
		return 0, false
	}
	i, timed := timeFields[string(fields[0][3:])]
	if !timed || i >= len(fields) {
		return 0, false
	}
	t, err := time.Parse("150405", string(fields[i]))
	return t.Sub(t.Truncate(day)), err == nil
}
