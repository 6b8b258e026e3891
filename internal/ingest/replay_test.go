package ingest

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/tracker"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

func lapFix(elapsed time.Duration) *gnss.Fix {
	f := gnss.Fix{Time: time.Unix(0, 0).Add(elapsed), SpeedMPS: gnss.Some(12), AccuracyM: 3.3}
	f.Lon, f.Lat = lapping(elapsed)
	return &f
}

func TestReplayGivesWhatItsConsumerWouldGet(t *testing.T) {
	consumer := config.Default().Consumers[0]
	consumer.Sample, consumer.Zones, consumer.Gateway = 10*time.Second, []string{"nor*"}, "truck7"
	consumer.Types = record.TypesOf(record.TypeFix, record.TypeEnter)
	play := func() (out []byte, events int) {
		replay := StartReplay(lapZones(t), config.Default().Geofence, consumer, ReplayHandler{
			Fix: func(f *record.Fix) { out = f.Append(out) },
			Event: func(e *record.Event, wanted bool) {
				if events++; wanted {
					out = e.Append(out)
				}
			},
		})
		for n := range 210 {
			replay.Play(lapFix(time.Duration(n) * 100 * time.Millisecond))
		}
		return out, events
	}
	first, events := play()
	second, _ := play()
	if lines := bytes.Count(first, []byte("truck7")); events != 4 || lines != 3+1 || !bytes.Equal(first, second) {
		t.Errorf("%d events in\n%s\nand again\n%s", events, first, second)
	}
}

// parkedIn keeps the state of a receiver at rest in a zone, and returns the seconds at which it was stored.
func parkedIn(t *testing.T, seconds int64, state map[string][]byte) (storedAt []int64) {
	index := lapZones(t)
	c := geofence.New(geofence.Options{Index: index, Settings: config.Default().Geofence, IDs: &geofence.IDs{Run: "run"}})
	_ = c.Restore(state)
	lon, lat := lapping(5236 * time.Millisecond)
	for second := range seconds {
		p := &gnss.Fix{Time: time.Unix(second, 0), Lon: lon, Lat: lat, Judgement: gnss.Judgement{Stance: gnss.Standing}}
		if events := c.Step(p, index, nil); len(events) > 0 || c.WorthStoring() {
			storedAt = append(storedAt, second)
			maps.Copy(state, c.Changes())
			maps.DeleteFunc(state, func(_ string, value []byte) bool { return value == nil })
		}
	}
	return storedAt
}

func TestAnOpenVisitIsStoredEveryTenMinutes(t *testing.T) {
	if storedAt := parkedIn(t, 1500, map[string][]byte{}); !slices.Equal(storedAt, []int64{0, 600, 1200}) {
		t.Errorf("stored at %v", storedAt)
	}
}

func TestOldAndDamagedStateIsReplaced(t *testing.T) {
	for _, state := range []map[string][]byte{
		{tracker.Version1Key: []byte(`{"version":1,"last":{"unix_ms":0,"lon":0,"lat":0}}`)},
		{"track": []byte("{"), "visit/gone": []byte("{}")},
	} {
		parkedIn(t, 1, state)
		if keys := slices.Sorted(maps.Keys(state)); !slices.Equal(keys, []string{"odometer", "rules", "track", "visit/north"}) {
			t.Errorf("the state has %q", keys)
		}
	}
}

func TestReplayRestartsFromTheDaemonsStateOnlyIfThatAgrees(t *testing.T) {
	inNorth := map[string][]byte{}
	parkedIn(t, 1, inNorth)
	for played, want := range map[int][]record.Type{0: {record.TypeGap, record.TypeExit}, 3: {record.TypeGap}} {
		var got []record.Type
		index, geofence := lapZones(t), config.Default().Geofence
		replay := StartReplay(index, geofence, config.Default().Consumers[0], ReplayHandler{
			Event: func(e *record.Event, _ bool) { got = append(got, e.Type) },
		})
		for n := range played {
			replay.Play(lapFix(time.Duration(n) * time.Second))
		}
		replay.Restart(index, geofence, inNorth)
		replay.Play(lapFix(10 * time.Second))
		replay.Play(lapFix(11 * time.Second))
		if !slices.Equal(got, want) {
			t.Errorf("after %d fixes: got %v, want %v", played, got, want)
		}
	}
}

func TestReplayKeepsAStopAcrossTheRestartOfADaemonThatGaveNone(t *testing.T) {
	withoutStops := map[string][]byte{}
	parkedIn(t, 1, withoutStops)
	consumer := config.Default().Consumers[0]
	consumer.Types = record.TypesOf(record.TypeStop, record.TypeMove)
	lon, lat := lapping(5236 * time.Millisecond)
	stops := 0
	index, geofence := lapZones(t), config.Default().Geofence
	replay := StartReplay(index, geofence, consumer, ReplayHandler{Event: func(e *record.Event, _ bool) {
		if e.Type == record.TypeStop {
			stops++
		}
	}})
	for run := range 2 {
		replay.Restart(index, geofence, withoutStops)
		for n := range 100 {
			at := time.Unix(int64(1+run*110+n), 0)
			replay.Play(&gnss.Fix{Time: at, Lon: lon, Lat: lat, AccuracyM: 3.3, SpeedMPS: gnss.Some(0)})
		}
	}
	if stops != 1 {
		t.Errorf("one stay gave %d stops", stops)
	}
}

func TestStateHasNoDoubtedFix(t *testing.T) {
	p, _ := idle(t)
	offer := func(second int, lon float64) {
		p.Offer(&gnss.Fix{Time: time.Unix(int64(second), 0), Read: time.Unix(int64(second), 0), Lon: lon, SpeedMPS: gnss.Some(0)})
	}
	if offer(1, 8); p.State().Fix != nil {
		t.Error("the first fix is believed")
	}
	offer(2, 8)
	offer(3, 9)
	if s := p.State(); s.Fix.Lon != 8 || s.Read.Unix() != 2 {
		t.Errorf("got %+v at %v", s.Fix, s.Read)
	}
}

// BenchmarkRules is the work that follows decoding, for a fix that is not written.
func BenchmarkRules(b *testing.B) {
	for name, types := range map[string]record.Types{"none": record.CrossingTypes, "all": record.TypesOf(record.AllTypes...)} {
		b.Run(name, func(b *testing.B) {
			replay := StartReplay(lapZones(b), config.Default().Geofence, config.Consumer{Types: types}, ReplayHandler{})
			b.ReportAllocs()
			for elapsed := time.Duration(0); b.Loop(); elapsed += 100 * time.Millisecond {
				replay.Play(lapFix(elapsed))
			}
		})
	}
}
