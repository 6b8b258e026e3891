// Package uptime reads the one clock that nothing sets and that runs on through a suspend.
package uptime

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now returns the time since the host booted.
func Now() time.Duration {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // Every supported kernel has this clock.
	return time.Duration(up.Nano())
}
