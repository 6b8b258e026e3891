package store

import "errors"

// The log of fixes leaves reserveBytes free for events, or one part in reserveShare of a very small disk.
// That is less than the recorder leaves, so a recording gives way to a spool and cannot shut it out.
const (
	reserveBytes = 8 << 20
	reserveShare = 16
)

var errReserved = errors.New("no room for spooled fixes, since the last of the disk is left to events; free some space")

// checkReserve fails a write that would take the room of events. The log then carries on as it does on a full disk.
func (l *Log) checkReserve(bytes int) error {
	if l.name != fixesLog {
		return nil
	}
	free, total, err := l.disk.Space()
	known := err == nil && total > 0 // If it is not, the write itself finds out.
	if known && free-int64(bytes) < min(reserveBytes, total/reserveShare) {
		return errReserved
	}
	return nil
}
