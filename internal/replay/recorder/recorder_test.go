package recorder

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func zones(t testing.TB, name string, approachM float64) *spatial.Index {
	index, err := spatial.NewIndex([]spatial.Zone{{
		Name: "site/" + name, Properties: json.RawMessage(`{"note":"<&>"}`), MarginM: new(0.0), ApproachM: approachM,
		Polygons: []orb.Polygon{{{{8.1, 47}, {8.2, 47}, {8.2, 47.123456789012}, {8.1, 47}}}},
	}}, "awaited")
	check(t, err)
	return index
}

type bench struct {
	*Recorder
	dir      string
	stopping bool
	statuses []string
}

func newBench(t testing.TB, dir string, maxBytes int64) *bench {
	b := &bench{dir: dir}
	b.Recorder = New(Options{
		Dir: dir, MaxBytes: maxBytes, Index: zones(t, "yard", 0), State: map[string][]byte{"key": []byte("state")},
		Stopping: func() bool { return b.stopping }, OnStatus: func(s record.Status) { b.statuses = append(b.statuses, s.State) },
	})
	t.Cleanup(b.folder.close)
	return b
}

// disk returns the batches in the folder, and the size of all its files.
func (b *bench) disk(t testing.TB) (batches []Batch, size int64) {
	entries, err := os.ReadDir(b.dir)
	check(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(b.dir, entry.Name()))
		check(t, err)
		found, _ := scan(data)
		batches, size = append(batches, found...), size+int64(len(data))
	}
	return batches, size
}

func scan(segment []byte) (batches []Batch, damaged int) {
	s := NewScanner(bufio.NewReader(bytes.NewReader(segment)))
	for {
		b, err := s.Next()
		if err != nil {
			return batches, s.Damaged
		}
		b.Bytes = slices.Clone(b.Bytes)
		batches = append(batches, b)
	}
}

func noise(random *rand.ChaCha8, n int) []byte {
	p := make([]byte, n)
	_, _ = random.Read(p)
	return p
}

func TestBytesReachTheDiskWithinAMinuteOrAtAnEventOrAnArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, t.TempDir(), 1<<20)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { b.Run(ctx) })
		wantBatches := func(when string, n int) {
			t.Helper()
			synctest.Wait()
			if batches, _ := b.disk(t); len(batches) != n {
				t.Errorf("%s, there are %d batches", when, len(batches))
			}
		}
		b.Bytes([]byte("one "))
		wantBatches("at first", 0)
		time.Sleep(time.Minute)
		wantBatches("after a minute", 1)

		b.Fix(&gnss.Fix{Read: time.Now()}, b.open.index)
		b.Event() // the tracker may be quicker than the reader
		synctest.Wait()
		b.Bytes([]byte("two "))
		wantBatches("after an event", 2)

		time.Sleep(eventSpacing)
		for range 2 {
			b.Fix(&gnss.Fix{Read: time.Now(), Judgement: gnss.Judgement{Stance: gnss.Standing}}, b.open.index)
			b.Bytes([]byte("at rest "))
			time.Sleep(2 * eventSpacing)
			wantBatches("after an arrival", 3)
		}

		b.Fix(&gnss.Fix{Read: time.Now()}, b.open.index)
		b.stopping = true
		b.Bytes([]byte("three"))
		b.Bytes([]byte(" and what the tracker never saw"))
		stop()
		running.Wait()

		var recorded []byte
		batches, _ := b.disk(t)
		for _, batch := range batches {
			recorded = append(recorded, batch.Bytes...)
		}
		if string(recorded) != "one two at rest at rest three" {
			t.Errorf("recorded %q", recorded)
		}
	})
}

func TestABatchSaysWhereZonesChangedAndTimersFired(t *testing.T) {
	b := newBench(t, t.TempDir(), 1<<20)
	first, second := b.open.index, zones(t, "gate", 0)
	b.Fix(&gnss.Fix{Read: time.Now()}, first)
	b.Bytes([]byte("abc"))
	b.Cue(reader.CuePause)
	b.Fix(&gnss.Fix{Read: time.Now()}, first)
	b.Fix(&gnss.Fix{Read: time.Now()}, second)
	b.Bytes([]byte("def"))
	b.flush()
	got, _ := b.disk(t)
	if len(got) != 2 || string(got[0].State["key"]) != "state" || !slices.Equal(got[0].Cues, []Cue{newCue(3, reader.CuePause)}) ||
		got[1].FixesBefore != 1 || got[1].ZonesAfter != 1 || got[1].State != nil {
		t.Fatalf("%+v", got)
	}
	for i, index := range []*spatial.Index{first, second} {
		copied, err := ReadZones(b.dir, got[i].Zones)
		check(t, err)
		if Fingerprint(copied) != Fingerprint(index) {
			t.Errorf("copy %d differs", i)
		}
	}
	withLimits := Fingerprint(zones(t, "yard", 50))
	if SameZones(got[0].Zones, got[1].Zones) || !SameZones(got[0].Zones, withLimits) || got[0].Zones == withLimits {
		t.Errorf("fingerprints: %s, %s, %s", got[0].Zones, got[1].Zones, withLimits)
	}
}

func TestTheFolderKeepsItsBoundAndTheNewestBytes(t *testing.T) {
	const bound = 256 << 10
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	check(t, os.WriteFile(dir+"/notes.txt", nil, 0o600))
	for run := range 4 {
		b := newBench(t, dir, bound)
		for i := range 20 {
			b.Fix(&gnss.Fix{Read: time.Now()}, zones(t, string(rune('a'+run*5+i/4)), 0))
			newest := noise(random, 1+int(random.Uint64()%20_000))
			b.Bytes(newest)
			b.flush()
			batches, size := b.disk(t)
			if size > bound || run > 1 && size < bound/2 || !bytes.Equal(batches[len(batches)-1].Bytes, newest) {
				t.Fatalf("run %d, batch %d: %d bytes in %d batches", run, i, size, len(batches))
			}
			_, err := ReadZones(dir, batches[0].Zones)
			check(t, err)
		}
		b.folder.close()
	}
	copies, _ := filepath.Glob(dir + "/*" + copySuffix)
	if _, err := os.Stat(dir + "/notes.txt"); err != nil || len(copies) > 8 {
		t.Errorf("%v; %d copies of zones", err, len(copies))
	}
}

func TestTheFolderGivesWayToTheEventLog(t *testing.T) {
	b, random := newBench(t, t.TempDir(), 1<<20), rand.NewChaCha8([32]byte{})
	spare := int64(500_000)
	b.folder.space = func(*os.File) (int64, int64, error) { return diskReserve + spare - b.folder.used, 1 << 40, nil }
	write := func() (size int64) {
		b.Bytes(noise(random, 70_000))
		b.flush()
		_, size = b.disk(t)
		return size
	}
	for range 12 {
		write()
	}
	kept := write()
	files, _ := filepath.Glob(b.dir + "/*.rec")
	if deleted := b.Report().DeletedForDisk; kept > spare || kept < spare/2 || int(deleted) != 13-len(files) {
		t.Errorf("%d bytes are kept in %d files, and %d are counted as deleted", kept, len(files), deleted)
	}
	spare = 50_000 // The batch would not fit even in an empty folder.
	if size := write(); size != kept || b.Report().DroppedBytes != 70_000 || !strings.Contains(b.Report().Failure, "no room") {
		t.Errorf("on a full disk: %d bytes, %+v", size, b.Report())
	}
	spare = 500_000
	if size := write(); size < 70_000 || !slices.Equal(b.statuses, []string{"failed", "ok"}) {
		t.Errorf("afterwards: %d bytes, %v", size, b.statuses)
	}
}

func TestAStalledDiskCostsCountedBatches(t *testing.T) {
	b := newBench(t, t.TempDir(), 1<<30)
	for range queuedBatches + 3 {
		b.Bytes(make([]byte, batchBytes))
	}
	b.Bytes([]byte("later"))
	b.flush()
	batches, _ := b.disk(t)
	if r := b.Report(); r.DroppedBytes != 3*batchBytes || r.Bytes != queuedBatches*batchBytes+5 || batches[queuedBatches].Number != queuedBatches+3 {
		t.Errorf("%+v", r)
	}
}

func TestAFolderThatIsSharedOrDeleted(t *testing.T) {
	dir := t.TempDir() + "/recorder"
	first, second := newBench(t, dir, 1<<20), newBench(t, dir, 1<<20)
	for _, b := range []*bench{first, second} {
		b.Bytes([]byte("before"))
		b.flush()
	}
	check(t, os.RemoveAll(dir))
	first.Bytes([]byte("after"))
	first.flush()
	batches, _ := first.disk(t)
	if len(batches) != 1 || !strings.Contains(second.Report().Failure, "another gnssd") {
		t.Fatalf("%+v, %+v", batches, second.Report())
	}
	_, err := ReadZones(dir, batches[0].Zones)
	check(t, err)
}

// FuzzDamage holds that damage gives no wrong bytes, and leaves the batches before it alone.
func FuzzDamage(f *testing.F) {
	var segment bytes.Buffer
	var ends []int
	body := func(n uint64) []byte { return bytes.Repeat([]byte{'a' + byte(n), 'x', 'y'}, 100) }
	for n := range uint64(4) {
		check(f, (&Batch{Context{Number: n}, body(n)}).encode(&segment, gzip.NewWriter(nil), new(columns)))
		ends = append(ends, segment.Len())
	}
	for at := 0; at < segment.Len(); at += 37 {
		f.Add(uint16(at), byte(0x55))
	}
	f.Fuzz(func(t *testing.T, at uint16, flip byte) {
		data, place := slices.Clone(segment.Bytes()), int(at)%segment.Len()
		data[place] ^= flip
		batches, damaged := scan(data)
		before, _ := slices.BinarySearch(ends, place+1)
		if len(batches) < before || len(batches) < 4 && damaged == 0 {
			t.Fatalf("%d batches, %d damaged", len(batches), damaged)
		}
		for _, b := range batches {
			if !bytes.Equal(b.Bytes, body(b.Number)) {
				t.Fatalf("batch %d holds %q", b.Number, b.Bytes)
			}
		}
	})
}
