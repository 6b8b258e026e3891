package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gnssd/gnssd/internal/config"
)

// progress is the bar of a long replay. With no terminal to draw on, it does nothing.
type progress struct {
	terminal    io.Writer
	done, total int64 // total is 0 for a pipe
	drawAt      time.Time
	drawn       bool
}

func newProgress(cmd *cobra.Command, input io.Reader, emit config.Emit) *progress {
	p := &progress{drawAt: time.Now().Add(500 * time.Millisecond)}
	recordsOnScreen := (emit.Fix || emit.Event) && isTerminal(cmd.OutOrStdout())
	if isTerminal(cmd.ErrOrStderr()) && !recordsOnScreen {
		p.terminal = cmd.ErrOrStderr()
	}
	if file, ok := input.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			p.total = info.Size()
		}
	}
	return p
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *progress) advance(bytes int) {
	p.done += int64(bytes)
	if p.terminal == nil || time.Now().Before(p.drawAt) {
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
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
}
