package daemon

import (
	"runtime"
	"syscall"
	"time"
)

// These are shares of one core, measured over a tick.
const (
	busyAbove = 0.2
	calmBelow = 0.05
)

// processors keeps Go's scheduler on one processor while there is little to do. With more, each hand-over between
// goroutines wakes a thread, and at a receiver's usual rates that is nearly half of gnssd's CPU time.
type processors struct {
	setByUser bool // GOMAXPROCS is in the environment, so it is left alone
	single    bool
	at        time.Time     // of the last measurement
	used      time.Duration // the CPU time until then
}

func (p *processors) tick(now time.Time) {
	elapsed := now.Sub(p.at)
	if p.setByUser || elapsed < time.Second/2 {
		return
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return
	}
	used := time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	share := float64(used-p.used) / float64(elapsed)
	first := p.at.IsZero()
	p.at = now
	p.used = used
	if share > busyAbove {
		p.useAll()
	} else if share < calmBelow && !first && !p.single {
		p.single = true
		runtime.GOMAXPROCS(1)
	}
}

// useAll gives the scheduler every processor again. It is also called at the first sign of trouble, which should not
// wait for a tick.
func (p *processors) useAll() {
	if p.single {
		p.single = false
		runtime.SetDefaultGOMAXPROCS()
	}
}
