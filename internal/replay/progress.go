package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// progress is the bar of a long replay.
type progress struct {
	terminal    io.Writer
	hidden      bool  // there is no terminal to draw on, or records go there
	done, total int64 // total is 0 for a pipe
	drawAt      time.Time
	drawn       bool
}

func newProgress(cmd *cobra.Command) *progress {
	stderr := cmd.ErrOrStderr()
	return &progress{terminal: stderr, hidden: !isTerminal(stderr), drawAt: time.Now().Add(500 * time.Millisecond)}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *progress) advance(bytes int) {
	p.done += int64(bytes)
	if p.hidden || time.Now().Before(p.drawAt) {
		return
	}
	p.drawAt, p.drawn = time.Now().Add(100*time.Millisecond), true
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
