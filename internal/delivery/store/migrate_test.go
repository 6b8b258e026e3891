package store_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/system/durable/durabletest"
)

// The folders in testdata/format1 were written by the last release with that format, and must never be made again: they
// stand for the gateways in the field. Each has a backlog of events, a spool, open visits, set-aside records and a slowed
// receiver. One was stopped, and one killed with an event only in its journal. NAME.jsonl is what that release then
// delivered from NAME.
var format1Folders = []string{"testdata/format1/stopped", "testdata/format1/killed"}

func filesIn(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string][]byte{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
	}
	return files
}

func folderOf(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

// format1Files adds the set-aside file's predecessor, which takes a megabyte of refusals to come about.
func format1Files(t *testing.T, dir string) map[string][]byte {
	files := filesIn(t, dir)
	files[store.SetAsideFile+".1"] = []byte(`{"reason":"older"}` + "\n")
	return files
}

// contents opens the files, and lists all that the store then holds.
func contents(t *testing.T, files map[string][]byte) (all []string, warnings []string) {
	t.Helper()
	dir := folderOf(t, files)
	s := open(t, dir)
	defer s.Close()
	for _, c := range append(s.Events.Cursors(), s.Fixes.Cursors()...) {
		defer c.Close()
		for stats := c.Stats(); stats.Head < stats.Next; stats = c.Stats() {
			lost, records, err := c.Peek(1)
			must(t, err)
			all = append(all, fmt.Sprintf("%s lost %d, %v", c.Label(), lost, records))
			c.Advance(stats.Head+lost+uint64(len(records)), nil)
		}
	}
	for name, value := range s.Events.Values() {
		all = append(all, fmt.Sprintf("value %s %s", name, value))
	}
	left := filesIn(t, dir)
	if left["gnssd.db"] != nil || left["journal.0"] != nil || s.Events.Damaged() {
		t.Fatalf("the folder holds %v, or is damaged", slices.Sorted(maps.Keys(left)))
	}
	slices.Sort(all)
	return append(all, "id "+s.GatewayID(), "aside "+string(left[store.SetAsideFile])), s.Report().Warnings
}

func TestFormat1OpensWhole(t *testing.T) {
	for _, dir := range format1Folders {
		files := format1Files(t, dir)
		got, warnings := contents(t, files)
		delivered, err := os.ReadFile(dir + ".jsonl")
		must(t, err)
		text := strings.Join(got, "\n")
		for line := range bytes.Lines(delivered) {
			if !bytes.Contains(line, []byte(`"type":"fix"`)) && !strings.Contains(text, fmt.Sprintf("%v", line)) {
				t.Errorf("%s lacks %s", dir, line)
			}
		}
		for _, want := range []string{
			"value tracker/ {", "site/yard", "value receiver {", "id " + strings.TrimSpace(string(files["gateway-id"])),
			"aside " + string(files[store.SetAsideFile+".1"]) + string(files[store.SetAsideFile]),
		} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", dir, want)
			}
		}
		if records := strings.Count(text, `"fleet" "hook"`); records != bytes.Count(delivered, []byte("\n")) || len(warnings) > 0 {
			t.Errorf("%s has %d records, and warns %q", dir, records, warnings)
		}
	}
}

func TestAConversionMayBeCutShortAnywhere(t *testing.T) {
	if testing.Short() {
		t.Skip("it converts and syncs a real folder for every cut")
	}
	dir := format1Folders[1]
	files := format1Files(t, dir)
	want, _ := contents(t, files)

	var mu sync.Mutex
	var left []map[string][]byte
	random, disk := rand.New(rand.NewPCG(1, 1)), durabletest.New(files)
	disk.OnChange = func() {
		mu.Lock()
		defer mu.Unlock()
		left = append(left, disk.Files(), disk.Cut(random))
	}
	_, err := store.Migrate(disk, dir)
	must(t, err)
	for room := 0; ; room += 1 + random.IntN(800) {
		full := durabletest.New(files)
		full.SetRoom(room)
		if _, err := store.Migrate(full, dir); err == nil {
			break
		}
		left = append(left, full.Files())
	}
	for _, files := range left {
		if got, warnings := contents(t, files); !slices.Equal(got, want) || len(warnings) > 0 {
			t.Fatalf("from %v came %d things, not %d, and %q", slices.Sorted(maps.Keys(files)), len(got), len(want), warnings)
		}
	}
}

func TestADamagedFormat1IsKeptAndInventsNothing(t *testing.T) {
	sound := filesIn(t, format1Folders[0])
	want, _ := contents(t, sound)
	random, db := rand.New(rand.NewPCG(2, 2)), sound["gnssd.db"]
	damaged := [][]byte{nil, []byte("not a store"), db[:3*4096]}
	for at := 2 * 4096; at < len(db); at += 4096 {
		for _, from := range []int{at, at + 16, at + random.IntN(300)} {
			if data := bytes.Clone(db); slices.Max(db[from:from+32]) > 0 {
				for i := range 32 {
					data[from+i] = byte(random.Uint32())
				}
				damaged = append(damaged, data)
			}
		}
	}
	for _, data := range damaged {
		files := maps.Clone(sound)
		files["gnssd.db"] = data
		got, warnings := contents(t, files)
		told := slices.Contains(got, "value "+store.DamageValue+" \x01")
		if told != (len(warnings) == 1) || !told && !slices.Equal(got, want) {
			t.Fatalf("%d things of %d, and the warnings %q", len(got), len(want), warnings)
		}
		for _, each := range got {
			if strings.Contains(each, "lost 0") && !slices.Contains(want, each) {
				t.Fatalf("invented %s", each)
			}
		}
	}
}

func TestWhatAnOlderGnssdStoresAfterTheUpgradeReplacesNothing(t *testing.T) {
	dir := folderOf(t, filesIn(t, format1Folders[0]))
	must(t, open(t, dir).Close())
	must(t, os.WriteFile(dir+"/gnssd.db", filesIn(t, format1Folders[1])["gnssd.db"], 0o600))
	before := fmt.Sprint(filesIn(t, dir))
	s := open(t, dir)
	if must(t, s.Close()); len(s.Report().Warnings) != 1 || fmt.Sprint(filesIn(t, dir)) != before {
		t.Errorf("%q, or the folder has changed", s.Report().Warnings)
	}
}

// The same release filled this spool to a max_bytes of 64 KiB.
func TestAFullSpoolOpensWholeAndThenLosesOnlyItsOldest(t *testing.T) {
	db, err := os.ReadFile("testdata/format1/full-spool.db")
	must(t, err)
	s := open(t, folderOf(t, map[string][]byte{"gnssd.db": db}))
	defer s.Close()
	c := s.Fixes.Cursors()[0]
	c.Claim(c.Label(), 64<<10, func() {})
	before := c.Stats().Backlog
	s.Start()
	must(t, s.Fixes.Sync(time.Minute))
	if stats := c.Stats(); stats.Lost > 0 || before < 1000 {
		t.Errorf("of %d: %+v", before, stats)
	}
	s.Fixes.Append(store.Stamp{}, nil, store.Addition{Data: make([]byte, 8<<10), To: []*store.Cursor{c}})
	must(t, s.Fixes.Sync(time.Minute))
	if stats := c.Stats(); stats.Lost == 0 || stats.Lost > before/4 {
		t.Errorf("of %d: %+v", before, stats)
	}
}
