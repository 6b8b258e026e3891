package track_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track/tracktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

// reportedCase is a NAME.want file: what the fault is, and what is right. A key that it leaves out is not checked.
type reportedCase struct {
	About    string
	Geofence struct {
		MaxGap string `json:"max_gap"`
	}
	Events     []string // enters, exits and dwells
	Motion     []string // stops and moves
	Overspeeds *int
	MaxGaps    *int        `json:"max_gaps"`
	DwellAt    time.Time   `json:"dwell_at"`
	OdometerM  *[2]float64 `json:"odometer_m"` // the least and the most
}

// TestReportedFaults replays the faults that people report of other trackers.
func TestReportedFaults(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/reported/*.want")) {
		stem := strings.TrimSuffix(path, ".want")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			var want reportedCase
			decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&want); err != nil {
				t.Fatal(err)
			}
			t.Log(want.About)

			d := tracktest.New(t)
			d.Geofence.SpeedLimitMPS = 50 / 3.6
			if want.Geofence.MaxGap != "" {
				d.Geofence.MaxGap = must(time.ParseDuration(want.Geofence.MaxGap))
			}
			zones, _ := must(layer.Parse("site.geojson", must(os.ReadFile(stem+".geojson")))).Index.Contents()
			d.Begin("enter,exit,dwell,gap,stop,move,overspeed", zones...)
			playRecording(d, stem)
			want.check(d)
		})
	}
}

// playRecording plays the one file of a case that holds its fixes.
func playRecording(d *tracktest.Drive, stem string) {
	paths := slices.DeleteFunc(must(filepath.Glob(stem+".*")), func(path string) bool {
		return path == stem+".want" || path == stem+".geojson"
	})
	if len(paths) != 1 {
		d.T.Fatalf("the recordings are %q", paths)
	}
	player := input.NewPlayer(time.Time{}, input.Handler{
		Fix: d.Play, NoFix: d.Void, Radio: d.Radio, Note: d.T.Logf, Progress: func(int) error { return nil },
	})
	if err := player.Play(&input.File{Path: paths[0]}, bytes.NewReader(must(os.ReadFile(paths[0])))); err != nil {
		d.T.Fatal(err)
	}
	player.Flush()
}

func (want *reportedCase) check(d *tracktest.Drive) {
	var events, motion []string
	var gaps, overspeeds int
	for _, e := range d.Events {
		switch e.Type {
		case record.TypeGap:
			gaps++
		case record.TypeStop, record.TypeMove:
			motion = append(motion, string(e.Type))
		case record.TypeOverspeed:
			if e.State == record.StateOver {
				overspeeds++
			}
		default:
			events = append(events, fmt.Sprint(e.Type, " ", strings.TrimPrefix(e.Zone, "site/")))
		}
		if e.Type == record.TypeDwell && e.Time.Sub(want.DwellAt).Abs() > 3*time.Second {
			d.T.Errorf("the dwell is at %v, want %v", e.Time, want.DwellAt)
		}
	}
	if want.Events != nil && !slices.Equal(events, want.Events) {
		d.T.Errorf("got %q, want %q", events, want.Events)
	}
	if want.Motion != nil && !slices.Equal(motion, want.Motion) {
		d.T.Errorf("got %q, want %q", motion, want.Motion)
	}
	if want.MaxGaps != nil && gaps > *want.MaxGaps {
		d.T.Errorf("got %d gaps, want at most %d", gaps, *want.MaxGaps)
	}
	if want.Overspeeds != nil && overspeeds != *want.Overspeeds {
		d.T.Errorf("got %d overspeeds, want %d", overspeeds, *want.Overspeeds)
	}
	if span, got := want.OdometerM, d.State().OdometerM; span != nil && (got < span[0] || got > span[1]) {
		d.T.Errorf("the odometer reads %.0f m, want %v", got, *span)
	}
}
