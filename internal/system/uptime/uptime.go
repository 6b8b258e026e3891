// Package uptime reads the one clock that nothing sets and that runs on through a suspend.
package uptime

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Now returns the time since the host booted. Every supported kernel has this clock.
//
// It is read for each fix. The call never blocks and is raw, because an ordinary one wakes the runtime's monitor thread.
func Now() time.Duration {
	var up unix.Timespec
	_, _, _ = unix.RawSyscall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&up)), 0)
	return time.Duration(up.Nano())
}
