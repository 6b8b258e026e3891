package recorder

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// These are the first format, with every key set. A field that is added to the settings or to a zone fails the
// tests until it is stored as well.
const (
	goldenContext = `{"run":"PACA4C3KLY","n":3,"host":"2027-01-02T14:00:09Z","seq":36,` +
		`"geofence":{"MarginM":6,"Dwell":20000000000,"MaxGap":5000000000,"MinRateHz":0.5,"SpeedLimitMPS":13.5,"StopAfter":12000000000,` +
		`"LostAfter":9000000000,"MinQuality":3},` +
		`"zones":"1d4febd2db072404","zones_after":2,"state":{"stop":"e30="},"cues":[16,33,50,67],"steps_ms":{"38":-4000}}`
	goldenZones = `["depots"]` + "\n" +
		`{"Name":"site/yard","Properties":{"owner":"<&>"},"MarginM":4,"Dwell":10000000000,"SpeedLimitMPS":8.5,"ApproachM":60,` +
		`"Polygons":[[[[8,47],[9,47],[9,48],[8,47]]]],"Circles":[{"Centre":[8.5,47.25],"RadiusM":45}],"Watch":60000000000,` +
		`"Cross":"left","Lines":[[[8,47],[9,48]]]}` + "\n"
)

func wantAllSet(t *testing.T, value any) {
	t.Helper()
	for field, v := range reflect.ValueOf(value).Fields() {
		if v.IsZero() {
			t.Errorf("%T.%s is not shown to be stored", value, field.Name)
		}
	}
}

func TestTheStoredContextIsGolden(t *testing.T) {
	settings := config.Geofence{
		MarginM: new(6.0), Dwell: 20 * time.Second, MaxGap: 5 * time.Second, MinRateHz: 0.5, SpeedLimitMPS: 13.5, StopAfter: 12 * time.Second,
		Signal: config.Signal{LostAfter: 9 * time.Second, MinQuality: gnss.QualityRTKFixed},
	}
	wantAllSet(t, settings)
	written, err := json.Marshal(Context{
		Run: "PACA4C3KLY", Number: 3, HostTime: time.Date(2027, 1, 2, 14, 0, 9, 0, time.UTC), FixesBefore: 36,
		Geofence: storeGeofence(settings), Zones: "1d4febd2db072404", ZonesAfter: 2, State: map[string][]byte{"stop": []byte("{}")},
		Cues:       []Cue{newCue(1, reader.CuePause), newCue(2, reader.CueRelease), newCue(3, reader.CueCut), newCue(4, reader.CueOverdue)},
		ClockSteps: map[uint64]int64{38: -4000},
	})
	check(t, err)
	if string(written) != goldenContext {
		t.Errorf("stored %s\nwant   %s", written, goldenContext)
	}
	var read Context
	check(t, json.Unmarshal([]byte(goldenContext), &read))
	if got := read.Geofence.Settings(); !reflect.DeepEqual(got, settings) {
		t.Errorf("read %+v\nwant %+v", got, settings)
	}
}

func TestARecordingWithoutSignalSettingsHasTheDefaults(t *testing.T) {
	var read Geofence
	check(t, json.Unmarshal([]byte(`{"MaxGap":5000000000}`), &read))
	if got, want := read.Settings().Signal, config.Default().Geofence.Signal; got != want {
		t.Errorf("read %+v, want %+v", got, want)
	}
}

func TestTheStoredZoneIsGolden(t *testing.T) {
	zone := spatial.Zone{
		Name: "site/yard", Properties: json.RawMessage(`{"owner":"<&>"}`),
		MarginM: new(4.0), Dwell: 10 * time.Second, SpeedLimitMPS: 8.5, ApproachM: 60, Watch: time.Minute,
		Polygons: []orb.Polygon{{{{8, 47}, {9, 47}, {9, 48}, {8, 47}}}},
		Circles:  []spatial.Circle{{Centre: orb.Point{8.5, 47.25}, RadiusM: 45}},
		Cross:    spatial.CrossLeft, Lines: []orb.LineString{{{8, 47}, {9, 48}}},
	}
	wantAllSet(t, zone)
	var written bytes.Buffer
	check(t, encodeZones(&written, []spatial.Zone{zone}, []string{"depots"}))
	if written.String() != goldenZones {
		t.Errorf("stored %swant   %s", &written, goldenZones)
	}
	var read storedZone
	_, line, _ := bytes.Cut([]byte(goldenZones), []byte("\n"))
	check(t, json.Unmarshal(line, &read))
	if got := read.zone(); !reflect.DeepEqual(got, zone) {
		t.Errorf("read %+v\nwant %+v", got, zone)
	}
}

func TestAZoneWithoutPropertiesComesBackWithout(t *testing.T) {
	const stored = `{"Name":"site/yard","Properties":null,"MarginM":null,"Dwell":0,"SpeedLimitMPS":0,"ApproachM":0,` +
		`"Polygons":null,"Circles":[{"Centre":[8.5,47.25],"RadiusM":45}]}`
	var read storedZone
	check(t, json.Unmarshal([]byte(stored), &read))
	zone := read.zone()

	enter := record.Event{Type: record.TypeEnter, Zone: zone.Name, Properties: zone.Properties}
	if got := enter.Append(nil); !bytes.Contains(got, []byte(`"properties":{}`)) {
		t.Errorf("its enter is %s", got)
	}
	// The fingerprints of stored recordings depend on this.
	again, err := json.Marshal(storeZone(zone))
	check(t, err)
	if string(again) != stored {
		t.Errorf("stored %s\nwant   %s", again, stored)
	}
}
