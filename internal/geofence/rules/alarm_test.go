package rules_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	. "github.com/gnssd/gnssd/internal/geofence/track/tracktest" //nolint:revive // the scenarios read better
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	ringsOutside = "alarm a/bay outside on"
	ringsBlind   = "alarm a/bay signal on"
	ringsOff     = "alarm a/bay off"
)

// bay reaches some metres east and west of the origin, and is watched each minute.
func bay(d *Drive, metres float64) spatial.Zone {
	z := d.Zone("a/bay", -metres, metres)
	z.Watch = time.Minute
	return z
}

func TestAnAlarmRepeatsFromBeyondTheMarginUntilInside(t *testing.T) {
	EveryRate(t, func(d *Drive) {
		d.Begin("alarm", bay(d, 40))
		d.Go(45, 1)
		d.Go(200, 0)
		d.Expect()
		d.Go(150, 1)
		events := d.Expect(ringsOutside, ringsOutside, ringsOutside)
		for i, e := range events {
			d.At(e.Time, events[0].Time.Sub(Start).Seconds()+60*float64(i), 0.001)
			d.Near("distance_m", e.DistanceM.Value, e.Time.Sub(Start).Seconds()-240, 0.5)
		}
		d.Go(30, -5)
		d.Go(150, 0)
		d.Expect(ringsOutside, ringsOutside, ringsOutside)
		d.Go(40, -1)
		if off := d.Expect(ringsOff)[0]; !off.Since.Equal(events[0].Time) {
			d.T.Errorf("since is %v, want %v", off.Since, events[0].Time)
		}
	})
}

func TestNoAlarmUnlessItIsEmitted(t *testing.T) {
	d := New(t)
	engine := geofence.New(geofence.Options{Settings: d.Geofence, Index: d.Index(), Types: record.CrossingTypes, IDs: new(geofence.IDs)})
	index := d.Index(bay(d, 40))
	for second := range 200 {
		if events := engine.Tick(Start.Add(time.Duration(second)*time.Second), status.ReceiverDisconnected, index, nil); len(events) > 0 {
			t.Fatalf("got %+v", events)
		}
	}
}

// mooring is a daemon whose receiver lies at the origin. It stores its state with each event.
type mooring struct {
	*Drive
	engine *geofence.Engine
	zones  *spatial.Index
	stored map[string][]byte
	now    time.Time
}

func newMooring(t *testing.T) *mooring {
	m := &mooring{Drive: New(t), stored: map[string][]byte{}, now: Start}
	m.zones = m.Index(bay(m.Drive, 40))
	m.crash()
	return m
}

func (m *mooring) crash() {
	m.engine = geofence.New(geofence.Options{Settings: m.Geofence, Index: m.zones, Types: record.TypesOf(record.TypeAlarm), IDs: new(geofence.IDs)})
	if err := m.engine.Restore(m.stored); err != nil {
		m.T.Fatal(err)
	}
}

func (m *mooring) pass(seconds int, step func() []record.Event) {
	for range seconds {
		m.now = m.now.Add(time.Second)
		events := slices.DeleteFunc(step(), func(e record.Event) bool { return e.Type != record.TypeAlarm })
		m.Events = append(m.Events, events...)
		if len(events) > 0 {
			maps.Copy(m.stored, m.engine.Changes())
		}
	}
}

func (m *mooring) see(seconds int) {
	m.pass(seconds, func() []record.Event {
		f := gnss.Fix{Time: m.now, Read: m.now, Lat: m.Origin.Lat, Lon: m.Origin.Lon, AccuracyM: 3, SpeedMPS: gnss.Some(0)}
		m.engine.Judge(&f)
		return m.engine.Step(&f, m.zones, nil)
	})
}

func (m *mooring) unplug(seconds int) {
	m.pass(seconds, func() []record.Event { return m.engine.Tick(m.now, status.ReceiverDisconnected, m.zones, nil) })
}

func (m *mooring) moveBayAway() {
	z := m.Zone("a/bay", 100, 200)
	z.Watch = time.Minute
	m.zones = m.Index(z)
}

func TestAnAlarmRingsWhileBlindAndAfterACrash(t *testing.T) {
	m := newMooring(t)
	m.see(20)
	m.unplug(100)
	first := m.Expect(ringsBlind, ringsBlind)[0]
	m.crash()
	if on := m.engine.State().Alarms; len(on) != 1 || on[0].Cause != record.CauseSignal || !on[0].Since.Equal(first.Time) {
		t.Errorf("after the crash these are on: %+v", on)
	}
	m.unplug(70)
	for _, e := range m.Expect(ringsBlind, ringsBlind) {
		if e.Lat != m.Origin.Lat || e.DistanceM.Valid || e.SpeedMPS.Valid || !e.Since.Equal(first.Time) {
			t.Errorf("got %+v", e)
		}
	}
	m.see(10)
	m.Expect(ringsOff)
	m.crash()
	m.see(100)
	m.Expect()
}

func TestAnAlarmFollowsEditsOfItsZone(t *testing.T) {
	m := newMooring(t)
	m.see(20)
	m.moveBayAway()
	m.see(5)
	m.Near("distance_m", m.Expect(ringsOutside)[0].DistanceM.Value, 100, 0.5)
	m.unplug(40)
	m.see(10)
	m.Expect(ringsBlind, ringsOutside)

	// A layer that fails to load does not end its watch.
	awaiting, err := spatial.NewIndex(nil, "a")
	if err != nil {
		t.Fatal(err)
	}
	m.zones = awaiting
	m.crash()
	m.see(70)
	m.Expect(ringsOutside, ringsOutside)
	m.zones = m.Index(m.Zone("a/bay", 100, 200))
	m.see(70)
	m.Expect(ringsOff)
}

func TestAnAlarmThatNeverHadAFixEndsWithItsZone(t *testing.T) {
	m := newMooring(t)
	m.unplug(100)
	m.Expect(ringsBlind)
	m.zones = m.Index()
	m.crash()
	m.unplug(100)
	m.Expect(ringsOff)
	m.crash()
	m.unplug(100)
	m.Expect()
}
