package replay

import (
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	// firstDrawAfter keeps the bar from flashing up in a short replay.
	firstDrawAfter = 500 * time.Millisecond
	drawEvery      = 100 * time.Millisecond
)

// progress is the bar of a long replay.
type progress struct {
	terminal    io.Writer
	hidden      bool  // there is no terminal to draw on, or records go there
	done, total int64 // total is 0 for a pipe
	drawAt      time.Time
	drawn       bool
}

func newProgress(stderr io.Writer, isTerminal bool) *progress {
	return &progress{terminal: stderr, hidden: !isTerminal, drawAt: time.Now().Add(firstDrawAfter)}
}

func (p *progress) advance(bytes int) {
	p.done += int64(bytes)
	if p.hidden || time.Now().Before(p.drawAt) {
		return
	}
	p.drawAt = time.Now().Add(drawEvery)
	p.drawn = true
	fmt.Fprintf(p.terminal, "\r%6.0f MB", float64(p.done)/1e6)
	if p.total > 0 {
		const width = 40
		share := min(float64(p.done)/float64(p.total), 1)
		fmt.Fprintf(p.terminal, " [%-*s] %3.0f%%", width, strings.Repeat("#", int(share*width)), share*100)
	}
}

func (p *progress) clear() {
	if p.drawn {
		p.drawn = false
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
}
