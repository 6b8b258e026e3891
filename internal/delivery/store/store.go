// Package store owns the state folder: a log of events with the state behind them, and a log of spooled fixes.
//
// A log is a series of segment files of checksummed entries. Each record in it names the cursors that will read it.
//
//	Append -> pending in memory -> the writer commits an entry -> released -> Peek -> Advance -> tidied away
//	log.go    schedule.go          writer.go, entry.go                        cursor.go          tidy.go
//
// Each log has one writer, a goroutine that appends and syncs. Only then are records released to the cursors, so a power
// cut cannot undo what they have seen. A disk that is full, read-only or slow costs durability, which Report shows, and
// never holds up a record for long. Recovery is one rule: what fails its checksum is skipped, and shows as a loss.
//
// The package knows nothing of sinks or of what records hold, and does not write while nothing changes.
package store

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/system/durable"
	"github.com/gnssd/gnssd/internal/system/wake"
)

const (
	eventsLog = "events"
	fixesLog  = "fixes"
	idFile    = "gateway-id"
	idLength  = 12 // base 32, so 60 bits

	lateWarning = time.Minute // how long health tells of a slow sync
	saveWithin  = 2 * time.Second
	closeWithin = time.Second // A hung disk holds up a stop no longer than this.
)

// Store is one state folder. It is safe for concurrent use.
type Store struct {
	Events, Fixes *Log
	Disk          durable.Disk

	name    string // the folder, as messages name it
	id      string
	unlock  func()
	changed wake.Signal
	stop    chan struct{}
	writers sync.WaitGroup

	mu       sync.Mutex
	warnings []string
}

// Open loads the state in dir, which it creates if need be, and converts it if it has format 1. It fails if another gnssd
// holds the folder, or if state is there that it cannot read. It does not fail just because nothing can be written.
func Open(dir string) (*Store, error) {
	folder := newLockedFolder(dir)
	// Any other failure to lock shows at the first write, which tries again.
	if err := folder.lock(); errors.Is(err, errInUse) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("state_dir %s: %w; give each gnssd a folder of its own", dir, err)
	}
	var s *Store
	warnings, err := migrate(folder, dir)
	if err == nil {
		s, err = OpenDisk(folder, dir)
	}
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w; gnssd's user must own the folder and all that is in it", err)
	}
	if err != nil {
		folder.unlock()
		return nil, fmt.Errorf("state_dir %s: %w", dir, err)
	}
	folder.loaded = true
	s.unlock = folder.unlock
	for _, warning := range warnings {
		s.warnOfFolder(warning)
	}
	return s, nil
}

// Labels returns the labels of the cursors in each log of a folder, which a running gnssd may hold.
func Labels(dir string) (logs [][]string, err error) {
	folder := newLockedFolder(dir)
	defer folder.unlock()
	s, err := OpenDisk(folder, dir)
	if err != nil {
		return nil, err
	}
	for _, l := range s.logs() {
		var labels []string
		for _, c := range l.Cursors() {
			labels = append(labels, c.Label())
		}
		logs = append(logs, labels)
	}
	return logs, nil
}

// OpenDisk loads the state on any disk. The name is for messages.
func OpenDisk(disk durable.Disk, name string) (*Store, error) {
	s := &Store{Disk: disk, name: name, unlock: func() {}, changed: wake.New(), stop: make(chan struct{})}
	s.Events = newLog(eventsLog, s, timing{patience: syncPatience})
	s.Fixes = newLog(fixesLog, s, timing{gather: gatherFor, patience: stalledAfter})
	names, err := disk.List()
	if err != nil {
		return nil, err
	}
	s.id, err = readID(disk)
	if err != nil {
		return nil, err
	}
	if s.id == "" {
		s.id = strings.ToLower(rand.Text()[:idLength]) // Check stores it.
	}
	for _, l := range s.logs() {
		if err := l.load(names); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// readID returns "" unless the file holds only letters and digits, since the id goes into topics and client ids.
func readID(disk durable.Disk) (string, error) {
	data, err := durable.ReadFile(disk, idFile)
	id := string(bytes.TrimSpace(data))
	if strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return "", err
	}
	return id, err
}

// GatewayID is random, made at the first start. It has a file of its own, so as to outlive damage to the logs.
func (s *Store) GatewayID() string { return s.id }

// SyncAfter lets events be read once they are written, which outlasts a kill but not a power cut. Call it before Start.
func (s *Store) SyncAfter() { s.Events.timing = timing{patience: writePatience, releaseWritten: true} }

// Start begins to write. The log of events is written at once, which finds out whether the disk takes writes.
func (s *Store) Start() {
	for _, l := range s.logs() {
		l.start(l == s.Events)
		s.writers.Go(func() { l.run(s.stop) })
	}
}

func (s *Store) logs() []*Log { return []*Log{s.Events, s.Fixes} }

// Sync waits until all that has been appended is durable. It waits for each log in turn, for at most limit.
func (s *Store) Sync(limit time.Duration) error {
	eventsErr := s.Events.Sync(limit)
	fixesErr := s.Fixes.Sync(limit)
	return cmp.Or(eventsErr, fixesErr)
}

// Check writes again what is missing from the folder, as when it has been deleted. It waits for the disk.
// One goroutine calls it, now and then.
func (s *Store) Check() {
	for _, l := range s.logs() {
		l.checkLastSegment()
	}
	id, err := readID(s.Disk)
	if err == nil && id != s.id && s.Report().Error == "" {
		_ = durable.WriteFile(s.Disk, idFile+draftSuffix, idFile, []byte(s.id+"\n")) // The next call tries again.
	}
}

// Setting is one small value in the log of events.
type Setting struct {
	log *Log
	key string
}

// Setting returns the value of that name, which is empty until it is saved.
func (s *Store) Setting(name string) Setting { return Setting{log: s.Events, key: name} }

// Load returns a copy of the value, or nil. It never touches the disk.
func (s Setting) Load() []byte { return bytes.Clone(s.log.Values()[s.key]) }

// Set sets the value, or clears it if it is empty. It never waits, and writes nothing if the value is the same.
func (s Setting) Set(value []byte) {
	s.log.Append(Stamp{}, map[string][]byte{s.key: bytes.Clone(value)})
}

// Save sets the value, or clears it if it is empty, and waits up to two seconds for it to be durable.
// After an error the value still holds, and is written once the disk allows.
func (s Setting) Save(value []byte) error {
	s.Set(value)
	return s.log.Sync(saveWithin)
}

// Changed fires when Report or the cursors' losses are worth another look. It is for one reader.
func (s *Store) Changed() <-chan struct{} { return s.changed }

// Warn adds a warning to Report for as long as the store is open.
func (s *Store) Warn(warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
		s.changed.Send()
	}
}

func (s *Store) warnOfFolder(warning string) { s.Warn(s.about(warning)) }

func (s *Store) about(text string) string { return "state_dir " + s.name + ": " + text }

// Report describes the state folder for health. It never touches the disk.
func (s *Store) Report() status.Store {
	s.mu.Lock()
	r := status.Store{Warnings: slices.Clone(s.warnings)}
	s.mu.Unlock()
	for _, l := range s.logs() {
		l.mu.Lock()
		r.Commits += l.commits
		for _, segment := range l.segments {
			r.Bytes += segment.size
		}
		if l.err != nil && r.Error == "" {
			r.Error = s.about(l.err.Error())
		}
		if l == s.Events {
			r.Unjournaled = l.releasedEarly
		}
		if !l.lateAt.IsZero() && time.Since(l.lateAt) < lateWarning {
			r.Warnings = append(r.Warnings, s.about("the disk took over "+syncPatience.String()+" to sync, so events went out before it had them"))
		}
		l.mu.Unlock()
	}
	return r
}

// Close writes what is left and releases the folder, within a second. Its error says what could not be stored.
// It must be called once.
func (s *Store) Close() error {
	close(s.stop)
	closed := make(chan struct{})
	go func() {
		s.writers.Wait()
		s.unlock()
		close(closed)
	}()
	var stalled error
	select {
	case <-closed:
	case <-time.After(closeWithin):
		stalled = errStalled
	}
	events, eventsErr := s.Events.unwritten()
	fixes, fixesErr := s.Fixes.unwritten()
	err := cmp.Or(eventsErr, fixesErr, stalled)
	switch {
	case err == nil:
		return nil
	case events+fixes == 0:
		return fmt.Errorf("state_dir %s: %w; the latest state is not stored", s.name, err)
	default:
		return fmt.Errorf("state_dir %s: %w; %d undelivered events and %d spooled fixes are lost", s.name, err, events, fixes)
	}
}
