package ntrip

import (
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

const (
	windowSeconds = 10
	// blockedSeconds of the window must have lost a message for that to be trouble. A start loses a few while the
	// baud is being found.
	blockedSeconds = 4
)

// A meter counts what becomes of the messages, in all and for each of the last seconds.
type meter struct {
	status.Corrections
	began      time.Time
	givenAt    time.Time
	whyDropped error
	seconds    [windowSeconds + 1]second // a ring, with the one under way
}

type second struct {
	number  int64 // since began
	bytes   int
	dropped bool
}

func (m *meter) number(now time.Time) int64 { return int64(now.Sub(m.began) / time.Second) }

func (m *meter) current(now time.Time) *second {
	number := m.number(now)
	s := &m.seconds[number%int64(len(m.seconds))]
	if s.number != number {
		*s = second{number: number}
	}
	return s
}

func (m *meter) give(now time.Time, bytes int) {
	m.Messages++
	m.Bytes += uint64(bytes)
	m.givenAt = now
	m.current(now).bytes += bytes
}

func (m *meter) drop(now time.Time, why error) {
	m.Dropped++
	m.whyDropped = why
	m.current(now).dropped = true
}

// window sums the whole seconds before now.
func (m *meter) window(now time.Time) (bytes, secondsDropping int) {
	for _, s := range m.seconds {
		if ago := m.number(now) - s.number; ago < 1 || ago > windowSeconds {
			continue
		}
		bytes += s.bytes
		if s.dropped {
			secondsDropping++
		}
	}
	return bytes, secondsDropping
}

func (m *meter) report(now time.Time) status.Corrections {
	r := m.Corrections
	bytes, _ := m.window(now)
	r.BytesPerS = float64(bytes / int(min(max(m.number(now), 1), windowSeconds)))
	if !m.givenAt.IsZero() {
		r.AgeS = new(max(now.Sub(m.givenAt), 0).Round(time.Millisecond).Seconds())
	}
	return r
}
