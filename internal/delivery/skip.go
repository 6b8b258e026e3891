package delivery

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A request to skip is an empty file in the state folder. The daemon removes it once the record is set aside, or adds
// notStuckSuffix to its name.
const (
	skipPrefix     = "skip-"
	notStuckSuffix = ".not-stuck"
	skipLookEvery  = 50 * time.Millisecond
)

// The errors of Skip.
var (
	ErrNotStuck = errors.New("the sink is stuck on no record")
	ErrNoAnswer = errors.New("gnssd did not answer")
)

func skipFile(name SinkName) string {
	return skipPrefix + url.Values{"consumer": {name.Consumer}, "sink": {name.Sink}}.Encode()
}

// Skip asks the daemon that runs on a state folder to give up the record that a sink is stuck on. It withdraws a request
// that is not answered in time, which could otherwise meet another record later.
func Skip(dir string, name SinkName, within time.Duration) error {
	request := filepath.Join(dir, skipFile(name))
	notStuck := request + notStuckSuffix
	_ = os.Remove(notStuck) // Usually there is none.
	if err := os.WriteFile(request, nil, 0o600); err != nil {
		return err
	}
	for end := time.Now().Add(within); time.Now().Before(end); time.Sleep(skipLookEvery) {
		if _, err := os.Stat(request); errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	// Whichever file can still be removed tells what became of the request.
	if err := os.Remove(request); err == nil {
		return ErrNoAnswer
	}
	if err := os.Remove(notStuck); err == nil {
		return ErrNotStuck
	}
	return nil
}

// passOnSkips wakes each sender that has a request to skip.
func (o *Outbox) passOnSkips() {
	files, _ := o.store.Disk.List() // The command reports a request that is not answered.
	for _, s := range o.senders {
		if slices.Contains(files, skipFile(s.name())) {
			s.skipAsked.Store(true)
			s.wake.Send()
		}
	}
}

func (s *sender) answerSkip() {
	disk := s.outbox.store.Disk
	request := skipFile(s.name())
	if _, err := disk.Size(request); err != nil {
		return // It has been withdrawn, or answered already.
	}
	waiting, _ := s.waiting() // A record that cannot be read is none to skip.
	i := slices.IndexFunc(waiting, func(it item) bool { return s.dispatcher.isStuckOn(it.key) })
	if i < 0 {
		_ = disk.Rename(request, request+notStuckSuffix)
		return
	}
	reason := s.dispatcher.trouble
	s.giveUp(waiting[i], "skipped by hand: "+reason)
	s.update(func() { s.dispatcher.skipped(waiting[i].key) })
	_ = disk.Remove(request)
}
