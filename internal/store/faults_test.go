package store

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// limitFiles makes every write past size fail, as on a full disk, until the function that it returns is called.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	return func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
}

// obeyModes gives up being root, whom file modes do not bind.
func obeyModes(t *testing.T) {
	if os.Geteuid() == 0 {
		must(t, syscall.Seteuid(65534))
		t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	}
}

// flowsAndHeals checks a store whose disk takes no writes until mend is called, and which has backlog entries on disk.
func flowsAndHeals(t *testing.T, s *Store, backlog uint64, mend func()) {
	t.Helper()
	q, id := onlyQueue(s, math.MaxInt64), s.GatewayID()
	postEntry(q)
	appendEntries(q, 1)
	time.Sleep(time.Second)
	if read, lost := consumeAll(t, q); read != backlog+2 || lost != 0 {
		t.Errorf("read %d and lost %d of %d", read, lost, backlog+2)
	}
	if err := s.Cell("cell").Save([]byte("later")); err == nil || !strings.Contains(s.Report().Error, s.folder.path) {
		t.Errorf("Save gave %v, and the report is %+v", err, s.Report())
	}
	appendEntries(q, 3)
	time.Sleep(time.Minute)

	mend()
	time.Sleep(retryAfter + time.Second)
	if r := s.Report(); r.Error != "" || len(r.Warnings) > 0 {
		t.Errorf("it did not heal: %+v", r)
	}
	healed := open(t, crashImage(t, s.folder.path))
	read, lost := consumeAll(t, healed.Queues()[0])
	if read != 3 || lost != 0 || string(healed.Cell("cell").Load()) != "later" || healed.GatewayID() != id {
		t.Errorf("read %d, lost %d, the cell holds %q and the id is %s", read, lost, healed.Cell("cell").Load(), healed.GatewayID())
	}
	stop(t, healed)
	stop(t, s)
}

func TestFullDisk(t *testing.T) {
	if !inChild(t) {
		return
	}
	for _, size := range []uint64{0, 5000} { // the second lets a new store be half made
		synctest.Test(t, func(t *testing.T) {
			lift := limitFiles(t, size)
			flowsAndHeals(t, open(t, t.TempDir()), 0, lift)
		})
	}
	dir := storeWithBacklog(t, 1000)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, dir)
		synctest.Wait()
		flowsAndHeals(t, s, 1000, limitFiles(t, 0))
	})
}

func TestMemoryIsBoundedWhileTheDiskIsFull(t *testing.T) {
	if !inChild(t) {
		return
	}
	dir := storeWithBacklog(t, 1000)
	synctest.Test(t, func(t *testing.T) {
		lift := limitFiles(t, 0)
		s := open(t, dir)
		q := onlyQueue(s, math.MaxInt64)
		appendEntries(q, 40_000)
		stats := q.Stats()
		if held := (stats.Backlog - 1000) * uint64(len(payload(0))); held > tailMaxBytes || stats.Lost+stats.Backlog != 41_000 {
			t.Errorf("%+v", stats)
		}
		lift()
		time.Sleep(retryAfter + time.Second)
		stop(t, s)

		s = open(t, dir)
		defer stop(t, s)
		q = s.Queues()[0]
		if read, lost := consume(t, q, 1000); read != 1000 || lost != 0 {
			t.Errorf("of the backlog on disk, read %d and lost %d", read, lost)
		}
		if read, lost := consumeAll(t, q); lost != stats.Lost || read+lost != 40_000 {
			t.Errorf("read %d and lost %d after %+v", read, lost, stats)
		}
	})
}

func TestReadOnlyDisk(t *testing.T) {
	if !inChild(t) {
		return
	}
	obeyModes(t)
	dir := storeWithBacklog(t, 1000)
	chmod := func(path string, mode os.FileMode) { must(t, os.Chmod(path, mode)) }
	synctest.Test(t, func(t *testing.T) {
		chmod(filepath.Join(dir, storeFile), 0o400)
		chmod(dir, 0o500)
		s := open(t, dir)
		if synctest.Wait(); s.Report().Error == "" || string(s.Cell("cell").Load()) != "value" {
			t.Errorf("at the start: %+v, and the cell holds %q", s.Report(), s.Cell("cell").Load())
		}
		if _, err := Open(dir); err == nil {
			t.Error("a second gnssd was let in")
		}
		flowsAndHeals(t, s, 1000, func() {
			chmod(dir, 0o700)
			chmod(filepath.Join(dir, storeFile), 0o600)
		})
	})
	synctest.Test(t, func(t *testing.T) {
		parent := t.TempDir()
		chmod(parent, 0o500)
		flowsAndHeals(t, open(t, filepath.Join(parent, "state")), 0, func() { chmod(parent, 0o700) })
	})

	chmod(filepath.Join(dir, storeFile), 0)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "must be able to read") {
		t.Errorf("a store that may not be read gave %v", err)
	}
}

func TestAStoreThatAppearsLateIsLeftAlone(t *testing.T) {
	if !inChild(t) {
		return
	}
	other := storeWithBacklog(t, 10)
	synctest.Test(t, func(t *testing.T) {
		dir, lift := t.TempDir(), limitFiles(t, 0)
		s := open(t, dir)
		synctest.Wait()
		lift()
		must(t, os.CopyFS(dir, os.DirFS(other)))
		time.Sleep(time.Minute)
		if err := s.Close(); err == nil || !strings.Contains(err.Error(), "restart gnssd") {
			t.Errorf("got %v", err)
		}
		for _, name := range []string{storeFile, idFile} {
			if !bytes.Equal(readFile(t, dir, name), readFile(t, other, name)) {
				t.Errorf("%s was changed", name)
			}
		}
	})
}

// A FIFO in the place of a file makes opening it hang, as a dying card does.
func TestHungDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := open(t, dir)
	events, fixes := s.NewQueue(), s.NewQueue()
	must(t, s.Sync(patience))
	hung := []string{filepath.Join(dir, "journal.0"), filepath.Join(dir, setAsideFile)}
	for _, path := range hung {
		must(t, syscall.Mkfifo(path, fileMode))
	}
	s.SetAside([]byte("{}\n"))

	postEntry(events)
	until(t, "the first event", events.Pending)
	postEntry(events)
	if read, _ := consumeAll(t, events); read != 2 {
		t.Errorf("read %d: the second post waited for the journal again", read)
	}
	appendEntries(fixes, 1)
	until(t, "the stall to be reported", func() bool { return strings.Contains(s.Report().Error, "does not answer") })
	if read, _ := consumeAll(t, fixes); read != 1 {
		t.Errorf("read %d fixes", read)
	}
	if err := s.Close(); err == nil {
		t.Error("Close did not say that changes were lost")
	}
	for _, path := range hung {
		fifo, err := os.OpenFile(path, os.O_RDWR, 0)
		must(t, err)
		defer fifo.Close()
	}
	until(t, "the store to let go", func() bool { return s.folder.handle.Load() == nil })
}

// worksAfterDamage checks that the store gives nothing but what it was given, and stores again.
func worksAfterDamage(t *testing.T, s *Store) (warnings []string, lost uint64) {
	t.Helper()
	q := onlyQueue(s, math.MaxInt64)
	_, lost = consumeAll(t, q)
	must(t, s.Sync(patience))
	appendEntries(q, 3)
	must(t, s.Cell("cell").Save([]byte("later")))
	warnings = s.Report().Warnings
	stop(t, s)

	s = open(t, s.folder.path)
	defer stop(t, s)
	if read, _ := consumeAll(t, onlyQueue(s, math.MaxInt64)); read != 3 || string(s.Cell("cell").Load()) != "later" {
		t.Errorf("then read %d, and the cell holds %q", read, s.Cell("cell").Load())
	}
	return warnings, lost
}

func TestADamagedStoreIsSetAside(t *testing.T) {
	sound := storeWithBacklog(t, 1000)
	data := readFile(t, sound, storeFile)
	page := os.Getpagesize()
	endless, astray, misnumbered := bytes.Clone(data), bytes.Clone(data), bytes.Clone(data)
	for at := 2 * page; at < len(data); at += page {
		if binary.NativeEndian.Uint64(data[at:]) == uint64(at/page) {
			endless[at+15] = 0x7F                                // the top byte of the page's length
			if binary.NativeEndian.Uint16(data[at+8:]) == 0x10 { // a list of free pages
				astray[at+22] = 0x01 // a high byte of the first one's number
				misnumbered[at+6] = 0x01
			}
		}
	}
	for name, damaged := range map[string][]byte{
		"endless pages":         endless,
		"free page astray":      astray,
		"free list misnumbered": misnumbered,
		"empty":                 {},
		"text":                  []byte("not a database"),
		"zeros":                 make([]byte, len(data)),
		"cut short":             data[:3*page],
		"only a head":           append(bytes.Clone(data[:2*page]), bytes.Repeat([]byte{0xAB}, len(data))...),
	} {
		t.Run(name, func(t *testing.T) {
			dir := crashImage(t, sound)
			must(t, os.WriteFile(filepath.Join(dir, storeFile), damaged, fileMode))
			must(t, os.WriteFile(filepath.Join(dir, damagedPrefix+"1"), []byte("earlier"), fileMode))
			s := open(t, dir)
			if id := string(readFile(t, sound, idFile)); s.GatewayID()+"\n" != id {
				t.Errorf("the id changed from %s to %s", id, s.GatewayID())
			}
			if warnings, _ := worksAfterDamage(t, s); !strings.Contains(strings.Join(warnings, ""), damagedPrefix+"2") {
				t.Errorf("warnings: %q", warnings)
			}
			if !bytes.Equal(readFile(t, dir, damagedPrefix+"2"), damaged) || string(readFile(t, dir, damagedPrefix+"1")) != "earlier" {
				t.Error("a damaged store was not kept as it was")
			}
		})
	}
}

func TestAnEndlessPageIsFoundAtTheEndOfALongBacklog(t *testing.T) {
	t.Parallel()
	dir, page := storeWithBacklog(t, 50_000), os.Getpagesize()
	data := readFile(t, dir, storeFile)
	at := bytes.Index(data, payload(49_000)) / page * page
	for binary.NativeEndian.Uint64(data[at:]) != uint64(at/page) { // back to the head of its leaf
		at -= page
	}
	data[at+15] = 0x7F
	must(t, os.WriteFile(filepath.Join(dir, storeFile), data, fileMode))
	s := open(t, dir)
	until(t, "the first commit to find it", func() bool { return len(s.Report().Warnings) > 0 })
	if warnings, lost := worksAfterDamage(t, s); !strings.Contains(strings.Join(warnings, ""), damagedPrefix) || lost != 50_000 {
		t.Errorf("lost %d, with warnings %q", lost, warnings)
	}
}

func TestDamageWhileRunningKeepsWhatMemoryHas(t *testing.T) {
	for _, foundBy := range []string{"a read", "a commit"} {
		dir := storeWithBacklog(t, 1000)
		s := open(t, dir)
		must(t, s.Cell("other").Save([]byte("kept")))
		must(t, os.Truncate(filepath.Join(dir, storeFile), 0)) // the next touch of the mapping is a SIGBUS
		if foundBy == "a commit" {
			must(t, s.Cell("cell").Save([]byte("changed")))
		}
		if warnings, lost := worksAfterDamage(t, s); !strings.Contains(strings.Join(warnings, ""), damagedPrefix) || lost != 1000 {
			t.Errorf("found by %s: lost %d, with warnings %q", foundBy, lost, warnings)
		}
		s = open(t, dir)
		if string(s.Cell("other").Load()) != "kept" {
			t.Errorf("found by %s: a cell was lost", foundBy)
		}
		stop(t, s)
	}
}

func TestOneBadBitCostsOneChunk(t *testing.T) {
	dir := storeWithBacklog(t, 1000)
	data := readFile(t, dir, storeFile)
	data[bytes.Index(data, payload(500))+20] ^= 1
	must(t, os.WriteFile(filepath.Join(dir, storeFile), data, fileMode))
	warnings, lost := worksAfterDamage(t, open(t, dir))
	if lost == 0 || lost > chunkBytes/100 || len(warnings) != 1 || len(readFile(t, dir, setAsideFile)) < chunkBytes {
		t.Errorf("lost %d, with warnings %q", lost, warnings)
	}
}

func TestRandomDamageNeverGivesAWrongEntry(t *testing.T) {
	t.Parallel()
	sound, page := storeWithBacklog(t, 300), os.Getpagesize()
	s := open(t, sound)
	must(t, s.Cell("other").Save([]byte("kept")))
	pages := int(s.Report().Bytes) / page
	stop(t, s)
	random := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		dir := crashImage(t, sound)
		data := readFile(t, dir, storeFile)
		for range 1 + random.IntN(6) { // near the start of a page, where its structure is
			data[random.IntN(pages)*page+random.IntN(1<<random.IntN(9))] = byte(random.Uint32())
		}
		must(t, os.WriteFile(filepath.Join(dir, storeFile), data, fileMode))
		if warnings, lost := worksAfterDamage(t, open(t, dir)); lost > 0 && len(warnings) == 0 {
			t.Errorf("lost %d with no warning", lost)
		}
	}
}
