package store

import (
	"errors"
	"time"

	"github.com/gnssd/gnssd/internal/system/wake"
)

const (
	// gatherFor groups writes to spare flash. A fix is promised to be on disk within a second, and this leaves the write
	// itself a tenth of that.
	gatherFor = 900 * time.Millisecond
	// hurryBytes is how much may gather before it is written without waiting for more.
	hurryBytes = 512 << 10
	// retryAfter is the pause after a write that failed.
	retryAfter = 5 * time.Second

	// syncPatience is how long an event waits for its sync.
	syncPatience = 250 * time.Millisecond
	// writePatience is how long an event that needs no sync waits for its write, which may be behind an earlier sync.
	writePatience = 10 * time.Millisecond
	// stalledAfter is how long a write may take before the disk counts as failed.
	stalledAfter = 5 * time.Second
)

var errStalled = errors.New("the disk does not answer")

// timing says when a log writes its records, and when it releases them to be read.
type timing struct {
	gather         time.Duration // how long records wait for others
	patience       time.Duration // how long readers then wait for the disk
	releaseWritten bool          // readers wait for the write but not for the sync
}

// schedule is what a log has yet to commit, and how the disk is keeping up. The log's mu guards it.
//
// Two timers run on it. The write timer wakes the writer once changes have gathered, or a retry is due. The watchdog
// releases records that the disk is late with, and fails the log if the disk stays silent.
type schedule struct {
	timing        timing
	started       bool
	wakeWriter    wake.Signal
	writeTimer    *time.Timer
	writeTimerSet bool
	watchdog      *time.Timer

	dirty        bool          // there is something to write
	waitingSince time.Time     // when the first change was made that needs a sync and is in no commit yet
	writingSince time.Time     // the same for the commit in progress
	syncsAsked   uint64        // how many changes have needed a sync
	syncsDone    uint64        // how many of those have had it
	commitEnded  chan struct{} // is closed and replaced whenever a commit ends or stalls

	err           error     // why the last commit failed
	late          bool      // readers have stopped waiting for the commit in progress
	lateAt        time.Time // when lateness last made records go out unsynced
	commits       uint64
	releasedEarly uint64 // records that went out before their sync
}

func newStoppedTimer(fire func()) *time.Timer {
	timer := time.AfterFunc(time.Hour, fire)
	timer.Stop()
	return timer
}

// start has the first commit made at once, if one is wanted.
func (l *Log) start(evenIfEmpty bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.started = true
	if evenIfEmpty || len(l.cursors) > 0 || len(l.segments) > 0 {
		l.waitingSince = time.Time{} // The disk is not to blame for the time before now.
		l.wantSync()
		l.wakeWriter.Send()
	}
}

// wantWrite has the log written within gatherFor, with no sync.
func (l *Log) wantWrite() {
	l.dirty = true
	l.writeAfter(gatherFor)
}

// wantSync has the log written and synced as its timing says.
func (l *Log) wantSync() {
	l.dirty = true
	l.syncsAsked++
	if l.waitingSince.IsZero() {
		l.waitingSince = time.Now()
		l.checkLateness()
	}
	if l.pendingBytes > hurryBytes {
		l.writeAfter(0)
	} else {
		l.writeAfter(l.timing.gather)
	}
}

func (l *Log) writeAfter(wait time.Duration) {
	switch {
	case l.err != nil: // Nothing brings a retry forward.
	case wait == 0:
		l.wakeWriter.Send()
	case !l.writeTimerSet:
		l.writeTimerSet = true
		l.writeTimer.Reset(wait)
	}
}

// scheduleRest schedules what changed during a commit, or while its retry was awaited.
func (l *Log) scheduleRest() {
	if l.syncsAsked > l.syncsDone {
		l.writeAfter(l.timing.gather)
	} else if l.dirty {
		l.writeAfter(gatherFor)
	}
}

// Hurry has what has gathered written now.
func (l *Log) Hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.waitingSince.IsZero() {
		l.writeAfter(0)
	}
}

// Sync waits until all that has been appended is durable, or limit has passed. While writes fail it returns at once.
func (l *Log) Sync(limit time.Duration) error {
	l.Hurry()
	timeout := time.After(limit)
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.syncsAsked
	for l.syncsDone < wanted && l.err == nil {
		ended := l.commitEnded
		l.mu.Unlock()
		select {
		case <-ended:
			l.mu.Lock()
		case <-timeout:
			l.mu.Lock()
			return errStalled
		}
	}
	return l.err
}

// checkLateness releases the records that have waited too long for the disk, and fails the log if that goes on.
// It sets the watchdog for the next of those two moments.
func (l *Log) checkLateness() {
	since := l.writingSince
	if since.IsZero() {
		since = l.waitingSince
	}
	if since.IsZero() || l.err != nil || !l.started {
		return
	}
	waited := time.Since(since) - l.timing.gather
	switch {
	case waited >= stalledAfter:
		l.setOutcome(errStalled)
	case waited >= l.timing.patience:
		l.late = true
		l.releaseUnsynced()
		l.watchdog.Reset(stalledAfter - waited)
	default:
		l.watchdog.Reset(l.timing.patience - waited)
	}
}

// setOutcome notes what came of a commit, and wakes those who wait in Sync.
func (l *Log) setOutcome(err error) {
	if err != nil || l.err != nil {
		l.changed.Send()
	}
	l.err = err
	if err != nil {
		l.releaseUnsynced()
	}
	close(l.commitEnded)
	l.commitEnded = make(chan struct{})
}

// releaseUnsynced lets the cursors read all records, though the disk does not have them.
func (l *Log) releaseUnsynced() {
	var most uint64
	for _, c := range l.cursors {
		most = max(most, c.next-c.released)
		c.release(c.next)
	}
	if most == 0 || l.timing.releaseWritten {
		return
	}
	l.releasedEarly += most
	if l.err == nil {
		l.lateAt = time.Now()
		l.changed.Send()
	}
}
