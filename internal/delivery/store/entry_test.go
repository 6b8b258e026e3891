package store

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/gnssd/gnssd/internal/delivery/store/codec"
)

func TestSpansAgreeWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var s spans
		var set [64]bool
		for range random.IntN(8) {
			from := random.Uint64N(56)
			to := from + 1 + random.Uint64N(8)
			for s = s.with(span{from, to}); from < to; from++ {
				set[from] = true
			}
		}
		var want spans
		for n, in := range set[10:50] {
			if n := uint64(n + 10); in && len(want) > 0 && want[len(want)-1].to == n {
				want[len(want)-1].to++
			} else if in {
				want = append(want, span{n, n + 1})
			}
		}
		if got := s.within(10, 50); !reflect.DeepEqual(got, want) {
			t.Fatalf("%v, not %v", got, want)
		}
	}
}

var sampleEntry = entry{
	kind:    wholeEntry,
	cursors: []position{{id: 3, label: "a", head: 5, stored: mark{9, 1 << 40}, lost: spans{{6, 8}}, note: []byte("n")}},
	values:  map[string][]byte{"key": []byte("value")},
	records: []addressed{{Stamp{-1, 2, 3}, []address{{3, 8}}, []byte("data")}},
}

func FuzzDecodeEntry(f *testing.F) {
	f.Add(sampleEntry.appendTo(nil, 1, 0)[headerBytes:])
	f.Fuzz(func(t *testing.T, payload []byte) {
		e, err := decodeEntry(payload)
		if err != nil {
			return
		}
		if again, err := decodeEntry(e.appendTo(nil, 1, 0)[headerBytes:]); err != nil || !reflect.DeepEqual(e, again) {
			t.Fatalf("%+v became %+v: %v", e, again, err)
		}
	})
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	data, dir := sampleEntry.appendTo(nil, 1, 0), t.TempDir()
	data[headerBytes] = format + 1
	binary.BigEndian.PutUint32(data[8:], checksum(1, data[headerBytes:]))
	if err := os.WriteFile(filepath.Join(dir, segmentName(eventsLog, 1)), data, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Open(dir)
	if files, _ := os.ReadDir(dir); !errors.Is(err, codec.ErrNewerFormat) || len(files) != 1 {
		t.Errorf("%v, and the folder holds %v", err, files)
	}
}
