package store

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
)

func TestCellsAndIDSurviveARestart(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	id := s.GatewayID()
	must(t, s.Cell("kept").Save([]byte("one")))
	must(t, s.Cell("cleared").Save([]byte("two")))
	must(t, s.Cell("cleared").Save(nil))
	stop(t, s)

	s, other := open(t, dir), open(t, t.TempDir())
	defer stop(t, s)
	defer stop(t, other)
	if kept, cleared := s.Cell("kept").Load(), s.Cell("cleared").Load(); string(kept) != "one" || cleared != nil {
		t.Errorf("the cells hold %q and %q", kept, cleared)
	}
	if s.GatewayID() != id || other.GatewayID() == id {
		t.Errorf("the id was %s, is %s, and is %s in another folder", id, s.GatewayID(), other.GatewayID())
	}
}

func TestOnlyTheOwnerCanRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := open(t, dir)
	defer stop(t, s)
	q := onlyQueue(s, 1<<20)
	postEntry(q)
	until(t, "the journal", func() bool { _, err := os.Stat(filepath.Join(dir, "journal.0")); return err == nil })
	s.SetAside([]byte("{}\n"))
	must(t, s.Sync(patience))
	for name, want := range map[string]os.FileMode{".": 0o700, storeFile: 0o600, idFile: 0o600, "journal.0": 0o600, setAsideFile: 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestASecondOpenIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), dir+": another gnssd") {
		t.Errorf("got %v", err)
	}
	stop(t, s)
	stop(t, open(t, dir))
}

func TestAFileIsNoFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, nil, 0o600))
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "not a directory") {
		t.Errorf("got %v", err)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := storeWithBacklog(t, 3)
	db, err := bolt.Open(filepath.Join(dir, storeFile), fileMode, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, sealUint(format+1)) }))
	must(t, db.Close())
	before := readFile(t, dir, storeFile)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v", err)
	}
	if !bytes.Equal(before, readFile(t, dir, storeFile)) {
		t.Error("the store was changed")
	}
}

func TestChangesShareACommitAndRestWritesNothing(t *testing.T) {
	dir := storeWithBacklog(t, 0)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, dir)
		defer stop(t, s)
		synctest.Wait()
		q := onlyQueue(s, 1<<20)
		for range 10 {
			postEntry(q)
			time.Sleep(50 * time.Millisecond)
		}
		if read, _ := consumeAll(t, q); read != 10 || s.Report().Commits != 0 {
			t.Errorf("%d entries could be read after %d commits", read, s.Report().Commits)
		}
		time.Sleep(500 * time.Millisecond)
		if r := s.Report(); r.Commits != 1 || q.Stats().Bytes != 0 {
			t.Errorf("after a second: %+v, %+v", r, q.Stats())
		}

		<-s.Changed()
		s.Post(s.Cell("state"), s.Cell("state").Load(), nil)
		must(t, s.Cell("cell").Save([]byte("value")))
		select {
		case <-s.Changed():
			t.Error("the store woke though nothing changed")
		case <-time.After(24 * time.Hour):
		}
	})
}

func TestAppendedEntriesAreReadOnlyOnceCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, t.TempDir())
		defer stop(t, s)
		q := onlyQueue(s, 1<<20)
		synctest.Wait()
		appendEntries(q, 5)
		postEntry(s.NewQueue())
		if synctest.Wait(); q.Pending() {
			t.Error("an entry can be read before it is on disk")
		}
		time.Sleep(time.Second)
		if read, _ := consumeAll(t, q); read != 5 {
			t.Errorf("read %d", read)
		}
	})
}

// Whatever is appended, committed, read, trimmed and reopened, every number comes once, in order.
func TestQueueAccountsForEveryEntry(t *testing.T) {
	for seed := range uint64(4) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		maxBytes := []int64{4 << 10, 60 << 10, 200 << 10, math.MaxInt64}[seed]
		s := open(t, dir)
		q := onlyQueue(s, maxBytes)
		var added, read, lost, offered uint64
		for range 80 {
			switch random.IntN(8) {
			case 0:
				stop(t, s)
				s = open(t, dir)
				q = onlyQueue(s, maxBytes)
				offered = q.Stats().Backlog
			case 1, 2:
				must(t, s.Sync(patience))
				if q.Stats().Bytes > maxBytes {
					t.Fatalf("seed %d: %+v", seed, q.Stats())
				}
			case 3, 4:
				r, l := consume(t, q, random.Uint64N(500))
				read, lost = read+r, lost+l
			default:
				n := random.IntN(600)
				appendEntries(q, n)
				added, offered = added+uint64(n), offered+uint64(n)
			}
			if st := q.Stats(); st.Backlog+st.Done+st.Lost != offered {
				t.Fatalf("seed %d: %+v of %d", seed, st, offered)
			}
		}
		must(t, s.Sync(patience))
		r, l := consumeAll(t, q)
		if read+r+lost+l != added || (lost+l == 0) != (maxBytes == math.MaxInt64) {
			t.Errorf("seed %d: read %d and lost %d of %d", seed, read+r, lost+l, added)
		}
		stop(t, s)
	}
}

func TestTheFileShrinksOnceABacklogHasDrained(t *testing.T) {
	dir := storeWithBacklog(t, 60_000)
	s := open(t, dir)
	q := onlyQueue(s, math.MaxInt64)
	consume(t, q, 59_900)
	until(t, "the file to shrink", func() bool {
		must(t, s.Sync(patience))
		return q.Stats().Bytes < 64<<10
	})
	stop(t, s)
	if size := len(readFile(t, dir, storeFile)); size > compactFreeBytes {
		t.Errorf("the file has %d bytes", size)
	}
	s = open(t, dir)
	defer stop(t, s)
	if read, lost := consumeAll(t, s.Queues()[0]); read == 0 || lost != 0 || string(s.Cell("cell").Load()) != "value" {
		t.Errorf("read %d, lost %d, and the cell holds %q", read, lost, s.Cell("cell").Load())
	}
}

func TestADeletedQueueStaysDeleted(t *testing.T) {
	dir := storeWithBacklog(t, 10)
	s := open(t, dir)
	s.Queues()[0].Delete()
	stop(t, s)
	s = open(t, dir)
	defer stop(t, s)
	if len(s.Queues()) != 0 {
		t.Error("it is back")
	}
}

// However the journal is cut, what is recovered is a whole number of posts: the cell with just its entries.
func TestATornJournalGivesWholePosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		defer stop(t, s)
		synctest.Wait()
		q := onlyQueue(s, 1<<20)
		for range 3 {
			postEntry(q)
		}
		synctest.Wait()
		journal := readFile(t, dir, "journal.0")
		var counts []uint64
		for size := len(journal); size > 0; size -= 67 {
			image := crashImage(t, dir)
			must(t, os.WriteFile(filepath.Join(image, "journal.0"), journal[:size], fileMode))
			first := open(t, image)
			synctest.Wait()
			recovered := onlyQueue(first, 1<<20)
			n := recovered.Stats().Backlog
			if state := first.Cell("state").Load(); n > 0 && !bytes.Equal(state, payload(n-1)) || n == 0 && state != nil {
				t.Fatalf("%d entries with the state %q", n, state)
			}
			postEntry(recovered) // it must not be hidden behind the torn one
			synctest.Wait()
			second := open(t, crashImage(t, image))
			if read, lost := consumeAll(t, second.Queues()[0]); read != n+1 || lost != 0 {
				t.Fatalf("read %d and lost %d of %d", read, lost, n+1)
			}
			stop(t, first)
			stop(t, second)
			counts = append(counts, n)
		}
		if counts = slices.Compact(counts); !slices.Equal(counts, []uint64{3, 2, 1, 0}) {
			t.Errorf("recovered %v posts", counts)
		}
	})
}

func TestTheJournalStaysSmall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		defer stop(t, s)
		q := onlyQueue(s, 1<<20)
		for range 1500 {
			postEntry(q)
			time.Sleep(20 * time.Millisecond)
		}
		synctest.Wait()
		if size := len(readFile(t, dir, "journal.0")) + len(readFile(t, dir, "journal.1")); size > 3*journalTurnBytes {
			t.Errorf("the journal has %d bytes", size)
		}
		recovered := open(t, crashImage(t, dir))
		defer stop(t, recovered)
		if read, lost := consumeAll(t, recovered.Queues()[0]); read != 1500 || lost != 0 {
			t.Errorf("read %d and lost %d", read, lost)
		}
	})
}

func TestTheSetAsideFileIsBounded(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	for n := range 10 {
		s.SetAside(fmt.Appendf(nil, "%0399999d\n", n))
		must(t, s.Sync(patience))
	}
	stop(t, s)
	older, newer := readFile(t, dir, setAsideFile+".1"), readFile(t, dir, setAsideFile)
	if len(older) != 800_000 || len(newer) != 800_000 || !bytes.HasSuffix(older, []byte("7\n")) || !bytes.HasSuffix(newer, []byte("9\n")) {
		t.Errorf("the files have %d and %d bytes", len(older), len(newer))
	}
}

func TestSpansAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s spans
	set := map[uint64]bool{}
	for n := range uint64(2000) {
		if random.IntN(10) > 0 {
			s.add(n)
			set[n] = true
		}
		if random.IntN(10) == 0 {
			from, before := random.Uint64N(n+1), len(set)
			to := from + random.Uint64N(30)
			for i := from; i < to; i++ {
				delete(set, i)
			}
			if removed := s.remove(from, to); removed != uint64(before-len(set)) || s.count() != uint64(len(set)) {
				t.Fatalf("removed %d, not %d, leaving %v", removed, before-len(set), s)
			}
		}
	}
}

// Bytes that pass their checksum must still be decoded safely, and mean the same when encoded again.
func FuzzDecoders(f *testing.F) {
	entry := Entry{Seq: 7, UnixMicro: 1e15, Data: []byte("data")}
	chunk, _ := encodeChunk([]Entry{entry}, chunkBytes)
	h := header{label: "label", head: 1, next: 9, kept: spans{{2, 4}, {6, 9}}}
	p := post{serial: 3, cell: "cell", value: []byte("value"), entries: []postedEntry{{queue: 5, label: "label", Entry: entry}}}
	for _, sealed := range [][]byte{chunk, h.encode(), p.encode()} {
		f.Add(sealed[:len(sealed)-4])
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		sealed := seal(bytes.Clone(payload))
		if entries, err := decodeChunk(sealed); err == nil {
			again, _ := encodeChunk(entries, math.MaxInt)
			if got, _ := decodeChunk(again); !reflect.DeepEqual(got, entries) {
				t.Errorf("%v became %v", entries, got)
			}
		}
		if h, err := decodeHeader(sealed); err == nil {
			if got, _ := decodeHeader(h.encode()); !reflect.DeepEqual(got, h) {
				t.Errorf("%v became %v", h, got)
			}
		}
		if p, err := decodePost(sealed); err == nil {
			if got, _ := decodePost(p.encode()); !reflect.DeepEqual(got, p) {
				t.Errorf("%v became %v", p, got)
			}
		}
	})
}
