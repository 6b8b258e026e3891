package daemon

import (
	"io"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	logBacklog = 256
	logDrain   = 200 * time.Millisecond
)

// Log is a zap logger that never waits: lines that a stalled stderr has no room for are dropped and counted.
type Log struct {
	*zap.Logger
	lines   *lineQueue
	written chan struct{}
}

// NewLog logs to w from the given level (debug, info, warn or error) up.
func NewLog(w io.Writer, level string) (*Log, error) {
	threshold, err := zapcore.ParseLevel(level)
	if err != nil {
		return nil, err
	}
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.ISO8601TimeEncoder
	format.ConsoleSeparator = " "
	l := &Log{lines: &lineQueue{waiting: make(chan []byte, logBacklog)}, written: make(chan struct{})}
	l.Logger = zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(format), zapcore.AddSync(l.lines), threshold))
	go func() {
		defer close(l.written)
		for line := range l.lines.waiting {
			if _, err := w.Write(line); err != nil {
				l.lines.dropped.Add(1)
			}
		}
	}()
	return l, nil
}

// Dropped counts the lines that were not written.
func (l *Log) Dropped() uint64 { return l.lines.dropped.Load() }

// Close waits for the last lines, but briefly, since nothing can interrupt a write to a stderr that nobody reads.
// Nothing may be logged after it.
func (l *Log) Close() {
	close(l.lines.waiting)
	select {
	case <-l.written:
	case <-time.After(logDrain):
	}
}

type lineQueue struct {
	waiting chan []byte
	dropped atomic.Uint64
}

func (q *lineQueue) Write(line []byte) (int, error) {
	select {
	case q.waiting <- slices.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}
