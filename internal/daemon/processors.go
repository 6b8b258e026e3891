package daemon

import (
	"context"
	"os"
	"runtime"
	"syscall"
	"time"
)

// Shares of a core, over one tick.
const (
	busyAbove = 0.2
	calmBelow = 0.05
)

// processors keeps Go's scheduler on one processor while there is little to do. With more, each hand-over between
// goroutines wakes a thread, and at a receiver's usual rates that is nearly half of gnssd's CPU time.
type processors struct {
	single bool
	at     time.Time
	used   time.Duration
}

func (d *Daemon) openProcessors(context.Context) error {
	if os.Getenv("GOMAXPROCS") == "" {
		d.onTick = append(d.onTick, d.processors.tick)
	}
	return nil
}

func (p *processors) tick(now time.Time) {
	var usage syscall.Rusage
	if now.Sub(p.at) < time.Second/2 || syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return
	}
	used := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	share, first := float64(used-p.used)/float64(now.Sub(p.at)), p.at.IsZero()
	p.at, p.used = now, used
	if share > busyAbove {
		p.useAll()
	} else if share < calmBelow && !first && !p.single {
		p.single = true
		runtime.GOMAXPROCS(1)
	}
}

// useAll is also for the first sign of trouble, which should not wait for a tick.
func (p *processors) useAll() {
	if p.single {
		p.single = false
		runtime.SetDefaultGOMAXPROCS()
	}
}
