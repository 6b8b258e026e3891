package store_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/system/durable/durabletest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *store.Store {
	t.Helper()
	s, err := store.Open(dir)
	must(t, err)
	return s
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestASettingAndTheIDSurviveARestartAndOnlyTheOwnerCanRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := open(t, dir)
	s.Start()
	s.Check()
	must(t, s.Setting("kept").Save([]byte("rate")))
	must(t, s.Setting("cleared").Save([]byte("rate")))
	must(t, s.Setting("cleared").Save(nil))
	must(t, s.Close())

	again := open(t, dir)
	defer again.Close()
	if got := again.Events.Values(); len(got) != 1 || string(again.Setting("kept").Load()) != "rate" || again.GatewayID() != s.GatewayID() {
		t.Errorf("%q, with the id %s after %s", got, again.GatewayID(), s.GatewayID())
	}
	paths, _ := filepath.Glob(dir + "/*")
	for _, path := range append(paths, dir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestAFolderInUseOrAFileIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	defer open(t, dir).Close()
	must(t, os.WriteFile(dir+"/file", nil, 0o600))
	for _, path := range []string{dir, dir + "/file", dir + "/file/state"} {
		if _, err := store.Open(path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestStateThatIsMountedLateIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, mounted := t.TempDir()+"/state", t.TempDir()+"/mounted"
		theirs := open(t, mounted)
		theirs.Start()
		must(t, theirs.Setting("whose").Save([]byte("theirs")))
		must(t, theirs.Close())

		s := open(t, dir)
		s.Start()
		pass(time.Second)
		must(t, os.Rename(dir, dir+".hidden"))
		must(t, os.Rename(mounted, dir))
		before := fmt.Sprint(filesIn(t, dir))
		err := s.Setting("whose").Save([]byte("ours"))
		pass(time.Minute)
		s.Check()
		if s.Close() == nil || err == nil || !strings.Contains(err.Error(), "restart gnssd") || fmt.Sprint(filesIn(t, dir)) != before {
			t.Errorf("%v, or the folder has changed", err)
		}
	})
}

func TestFixesShareAWriteAndRestWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.OpenDisk(durabletest.New(nil), "state")
		must(t, err)
		defer s.Close()
		c := s.Fixes.AddCursor()
		s.Start()
		pass(time.Second)
		before := s.Report().Commits
		for range 8 {
			s.Fixes.Append(store.Stamp{}, nil, store.Addition{Data: []byte("fix"), To: []*store.Cursor{c}})
			pass(100 * time.Millisecond)
		}
		if _, early, _ := c.Peek(10); len(early) > 0 {
			t.Errorf("%d were read before their sync", len(early))
		}
		pass(time.Hour)
		if _, records, _ := c.Peek(10); len(records) != 8 || s.Report().Commits != before+1 {
			t.Errorf("%d records in %d writes", len(records), s.Report().Commits-before)
		}
	})
}

func TestAHungDiskDoesNotHoldUpAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := durabletest.New(nil)
		disk.SetSyncTime(time.Minute)
		s, err := store.OpenDisk(disk, "state")
		must(t, err)
		s.Start()
		began := time.Now()
		if err := s.Close(); err == nil || time.Since(began) > time.Second {
			t.Errorf("%v after %v", err, time.Since(began))
		}
		pass(time.Hour)
	})
}

// Readers of very different paces share a small log through restarts and full disks. Each record holds its number for
// each of them.
func TestACursorAccountsForEveryRecord(t *testing.T) {
	const bound = 8 << 10
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random, disk := rand.New(rand.NewPCG(seed, 7)), durabletest.New(nil)
			var heads, nexts [3]uint64
			for range 4 {
				s, err := store.OpenDisk(disk, "state")
				must(t, err)
				for len(s.Events.Cursors()) < len(heads) {
					s.Events.AddCursor()
				}
				cursors := s.Events.Cursors()
				for i, c := range cursors {
					c.Claim(strconv.Itoa(i), bound, func() {})
				}
				s.Start()
				for range 300 {
					var a store.Addition
					for _, i := range random.Perm(3)[:1+random.IntN(3)] {
						a.Data, a.To = fmt.Appendf(a.Data, "(%d:%d)%40s", i, nexts[i], ""), append(a.To, cursors[i])
						nexts[i]++
					}
					s.Events.Append(store.Stamp{}, nil, a)
					if random.IntN(50) == 0 {
						disk.SetRoom([]int{0, 1 << 30}[random.IntN(2)])
					}
					pass(time.Duration(random.IntN(300)) * time.Millisecond)
					for i, c := range cursors {
						if random.IntN(1+100*i*i) == 0 {
							heads[i] = readSome(t, c, i, heads[i], 1+random.IntN(20))
						}
					}
				}
				disk.SetRoom(1 << 30)
				pass(time.Minute)
				if r := s.Report(); r.Bytes > 8*bound || len(r.Warnings) > 0 || cursors[0].Stats().Lost > 0 || cursors[2].Stats().Lost == 0 {
					t.Errorf("%+v, %+v", r, cursors[2].Stats())
				}
				must(t, s.Close())
			}
		})
	}
}

func readSome(t *testing.T, c *store.Cursor, reader int, head uint64, limit int) uint64 {
	t.Helper()
	stats := c.Stats()
	lost, records, err := c.Peek(limit)
	if err != nil || stats.Head != head || lost+stats.Backlog > stats.Next-head || len(records) == 0 && stats.Backlog > 0 {
		t.Fatalf("at %d: %+v, %d lost, %d records, %v", head, stats, lost, len(records), err)
	}
	head += lost
	for _, r := range records {
		if r.Seq != head || !strings.Contains(string(r.Data), fmt.Sprintf("(%d:%d)", reader, head)) {
			t.Fatalf("record %d is %d: %s", head, r.Seq, r.Data)
		}
		head++
	}
	c.Advance(head, nil)
	return head
}

func TestAReaderThatPausesLosesNothingToThinning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.OpenDisk(durabletest.New(nil), "state")
		must(t, err)
		defer s.Close()
		away, busy := s.Events.AddCursor(), s.Events.AddCursor()
		busy.Claim("busy", 1<<20, func() {})
		s.Start()
		for i := range uint64(100) {
			s.Events.Append(store.Stamp{}, nil,
				store.Addition{Data: []byte("rare"), To: []*store.Cursor{away}},
				store.Addition{Data: make([]byte, 4<<10), To: []*store.Cursor{busy}})
			pass(time.Second)
			busy.Advance(i+1, nil)
			_, _, err := away.Peek(1)
			must(t, err)
		}
		if lost, records, err := away.Peek(1000); lost > 0 || len(records) != 100 || err != nil {
			t.Errorf("%d lost, %d records, %v", lost, len(records), err)
		}
	})
}

func TestStartsOnAFullDiskKeepTheLastStateThatWasStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := durabletest.New(nil)
		for start := range 4 {
			s, err := store.OpenDisk(disk, "state")
			must(t, err)
			s.Start()
			if start == 0 {
				must(t, s.Setting("receiver").Save([]byte("10 Hz")))
				disk.SetRoom(0)
			} else if got := s.Setting("receiver").Load(); string(got) != "10 Hz" {
				t.Errorf("start %d found %q", start, got)
			}
			pass(time.Minute)
			if s.Close() == nil {
				t.Error("a full disk went unreported")
			}
		}
	})
}

func TestWhatAKillLeftUnsyncedIsSyncedBeforeItCanBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := durabletest.New(nil)
		killed, err := store.OpenDisk(disk, "state")
		must(t, err)
		c := killed.Events.AddCursor()
		killed.Start()
		pass(time.Second)
		disk.SetSyncTime(time.Second)
		killed.Events.Append(store.Stamp{}, nil, store.Addition{Data: []byte("enter"), To: []*store.Cursor{c}})
		pass(0)
		disk.SetSyncTime(0)
		_, err = store.OpenDisk(disk, "state")
		must(t, err)
		for seed := range uint64(10) {
			s, err := store.OpenDisk(durabletest.New(disk.Cut(rand.New(rand.NewPCG(seed, 7)))), "state")
			if must(t, err); s.Events.Cursors()[0].Stats().Backlog != 1 {
				t.Errorf("seed %d: a power cut took the event", seed)
			}
		}
		pass(time.Minute)
		must(t, killed.Close())
	})
}

// A commit that finds its file deleted makes its entry again, which gives the test a moment to append within a commit.
func TestAChangeThatJoinsACommitUnderWayCountsAsSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := durabletest.New(nil)
		s, err := store.OpenDisk(disk, "state")
		must(t, err)
		defer s.Close()
		var armed atomic.Bool
		disk.OnChange = func() {
			if armed.Swap(false) {
				s.Events.Append(store.Stamp{}, map[string][]byte{"second": {2}})
			}
		}
		s.Start()
		pass(time.Second)
		must(t, disk.Remove("events-0000000001.log"))
		armed.Store(true)
		s.Events.Append(store.Stamp{}, map[string][]byte{"first": {1}})
		pass(time.Minute)
		must(t, s.Events.Sync(time.Second))
	})
}
