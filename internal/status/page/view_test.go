package page

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

func TestRingGivesWhatWasNotSeen(t *testing.T) {
	r := ring[int]{limit: 5}
	var all []int
	for added := range 20 {
		for seen := range 25 {
			want := all[min(max(seen, added-5), added):]
			if got := r.after(uint64(seen)); !slices.Equal(got, want) {
				t.Fatalf("after %d of %d: got %v, want %v", seen, added, got, want)
			}
		}
		r.add(added)
		all = append(all, added)
	}
}

func TestViewIsBoundedAndSendsOnlyWhatIsNew(t *testing.T) {
	v, now, consumers := NewView(), time.Now(), statustest.Healthy().Consumers
	step := func(i int) {
		show(v, fixAt(float64(i), float64(i)/1e4, 50))
		v.Event(&record.Event{Type: record.TypeEnter, Zone: strings.Repeat("é", 1000)})
		v.Sample(now.Add(time.Duration(i)*time.Second), consumers)
		v.Sample(now.Add(time.Duration(i)*time.Second+time.Millisecond), consumers)
	}
	sizes := func(u update) [3]int { return [3]int{len(u.Track), len(u.Events), len(u.History)} }
	for i := range 5000 {
		step(i)
	}
	whole, first := [3]int{viewTrackPoints, viewEvents, viewSamples}, v.since(now, cursor{})
	if sizes(first) != whole || len(first.Events[0].Zone) > maxNameBytes+3 {
		t.Errorf("the first look has %v, want %v, and a name of %d bytes", sizes(first), whole, len(first.Events[0].Zone))
	}
	step(5000)
	if got := sizes(v.since(now, first.Cursor)); got != [3]int{1, 1, 1} {
		t.Errorf("the next look has %v, want one of each", got)
	}
	first.Cursor.Run++
	if got := sizes(v.since(now, first.Cursor)); got != whole {
		t.Errorf("a page left open from another run gets %v, want %v", got, whole)
	}
}

func TestSkyIsWantedOnlyWhileSomebodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := NewView()
		if v.WantsSky() {
			t.Error("wanted before anybody looked")
		}
		v.since(time.Now(), cursor{})
		sky := gnss.Sky{Satellites: []gnss.Satellite{{PRN: 7}}}
		v.Sky(&sky)
		sky.Satellites[0].PRN = 8 // the reader reuses its memory
		if got := v.since(time.Now(), cursor{}).Satellites; !v.WantsSky() || len(got) != 1 || got[0].PRN != 7 {
			t.Errorf("while looking: wanted %v, got %v", v.WantsSky(), got)
		}
		time.Sleep(watchLasts)
		if v.WantsSky() {
			t.Error("still wanted after the page went")
		}
		time.Sleep(skyLasts)
		if got := v.since(time.Now(), cursor{}).Satellites; len(got) != 0 {
			t.Errorf("an old sky is shown: %v", got)
		}
	})
}

func TestReaderDoesNotWaitForAPage(t *testing.T) {
	v := NewView()
	v.since(time.Now(), cursor{})
	v.readerMu.Lock() // as a request would that lost the CPU while copying
	show(v, fixAt(0, 1, 2))
	v.Sky(&gnss.Sky{})
	v.readerMu.Unlock()
	show(v, fixAt(1, 3, 4))
	if got := v.since(time.Now(), cursor{}).Track; len(got) != 2 {
		t.Errorf("a point was lost: %+v", got)
	}
}

func BenchmarkViewFix(b *testing.B) {
	v, f := NewView(), fixAt(0, 0, 50)
	b.ReportAllocs()
	for b.Loop() {
		f.Time, f.Lon = f.Time.Add(100*time.Millisecond), nearLongitude(f.Lon+2e-5, 0)
		show(v, f)
	}
}
