package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

// throughTheYard enters the yard after 5.5 s and leaves it after 15.5 s.
func throughTheYard() rig.Drive { return rig.NewDrive(10, rig.At(-105, 0), rig.At(1000, 0)) }

var (
	yard      = rig.Box("yard", -50, -50, 50, 50)
	yardVisit = []string{"enter site/yard", "exit site/yard"}
)

func TestReplay(t *testing.T) {
	dir, drive := t.TempDir(), throughTheYard()
	layer, nmea := rig.WriteLayer(t, dir+"/site.geojson", yard), drive.Epochs(0, 20, time.Second)
	first := gnssd(t, nmea, "replay", "-", "--zones", layer)
	records := rig.Parse(t, []byte(first.stdout))
	fixes, enters := rig.Only(records, record.TypeFix), rig.Only(records, record.TypeEnter)
	if len(fixes) != 20 || !slices.Equal(fixes[10].Zones, []string{"site/yard"}) || !slices.Equal(rig.Story(records), yardVisit) {
		t.Fatalf("%+v", first)
	}
	if at := enters[0].Time.Sub(drive.Start); (at - 5500*time.Millisecond).Abs() > 30*time.Millisecond {
		t.Errorf("entered after %v", at)
	}
	if again := gnssd(t, nil, "replay", tempFile(t, "drive.nmea", string(nmea)), "--zones", layer); again != first {
		t.Errorf("a file gave %+v", again)
	}
	if events := gnssd(t, nmea, "replay", "-", "--zones", layer, "--emit", "event"); strings.Count(events.stdout, "\n") != 2 {
		t.Errorf("--emit event gave %+v", events)
	}

	config := tempFile(t, "gnssd.yaml", "state_dir: "+dir+"/state\nconsumers: [{name: thin, sample: 10s, sinks: [{type: file, path: "+dir+"/out}]}]")
	thin := gnssd(t, nmea, "replay", "-", "--zones", layer, "--config", config, "--consumer", "thin")
	if left, _ := os.ReadDir(dir); strings.Count(thin.stdout, `"consumer":"thin"`) != 2+2 || len(left) != 1 {
		t.Errorf("as a consumer it gave %+v and left %v", thin, left)
	}

	drawn := gnssd(t, nmea, "replay", "-", "--zones", layer, "--html", dir+"/report.html")
	if page, _ := os.ReadFile(dir + "/report.html"); drawn != (outcome{}) || !strings.Contains(string(page), "yard") {
		t.Errorf("--html gave %+v and a page of %d bytes", drawn, len(page))
	}
}

func TestReplayTakesTheDateItIsGiven(t *testing.T) {
	got := gnssd(t, gnss.Sentence("GPGGA,101500.00,4712.3,N,00824.6,E,1,09,0.9,120.5,M,47.0,M,,"), "replay", "-", "--date", "2026-05-04")
	if !strings.Contains(got.stdout, `"time":"2026-05-04T10:15:00.000Z","date_assumed":true`) {
		t.Errorf("%+v", got)
	}
}

func TestReplayOfAPeriod(t *testing.T) {
	t.Parallel()
	drive := throughTheYard()
	drive.Start = time.Date(2027, 3, 14, 10, 15, 0, 0, time.UTC)
	layer := rig.WriteLayer(t, t.TempDir()+"/site.geojson", yard)
	early, late := tempFile(t, "b.nmea", string(drive.Epochs(0, 8, time.Second))), tempFile(t, "a.nmea", string(drive.Epochs(8, 20, time.Second)))
	got := gnssd(t, nil, "replay", late, early, "--zones", layer, "--from", "2027-03-14 10:15:10", "--to", "2027-03-14T11:15:16+01:00")
	records := rig.Parse(t, []byte(got.stdout))
	if len(records) != 7+1 || !slices.Equal(rig.Story(records), yardVisit[1:]) || got.stderr != "" {
		t.Errorf("%+v", got)
	}
	report := t.TempDir() + "/report.html"
	gnssd(t, nil, "replay", late, early, "--zones", layer, "--from", "2027-03-14 10:15:10", "--to", "2027-03-14 10:15:12", "--html", report)
	if page, _ := os.ReadFile(report); !bytes.Contains(page, []byte(`"certain":true`)) {
		t.Error("the report lacks the visit that spans its period")
	}
	if none := gnssd(t, nil, "replay", early, "--from", "2027-03-15"); none.stdout != "" || !strings.Contains(none.stderr, "2027-03-14T10:15:07Z") {
		t.Errorf("outside the recording: %+v", none)
	}
}

func TestNoOutputOverwritesAnInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	layer, log := rig.WriteLayer(t, dir+"/site.geojson", yard), tempFile(t, "drive.nmea", string(throughTheYard().Epochs(0, 5, time.Second)))
	config, other := tempFile(t, "gnssd.yaml", "zones: ["+dir+"]"), tempFile(t, "monday.nmea", "$")
	link := t.TempDir() + "/report.html"
	rig.Check(t, os.Link(layer, link))
	for _, victim := range []string{layer, log, config, link, other} {
		before, _ := os.ReadFile(victim)
		if got := gnssd(t, nil, "replay", log, "--config", config, "--html", victim); got.code != 2 {
			t.Errorf("--html %s: %+v", victim, got)
		}
		if victim != other && exec.CommandContext(t.Context(), "sh", "-c", `"$0" visits "$1" --config "$2" >>"$3"`, rig.Binary, log, config, victim).Run() == nil {
			t.Errorf(">> %s was allowed", victim)
		}
		if after, _ := os.ReadFile(victim); !bytes.Equal(before, after) {
			t.Errorf("%s was changed", victim)
		}
	}
}

// BenchmarkReplay is also the work that `make profile` records for the compiler.
func BenchmarkReplay(b *testing.B) {
	layer := rig.WriteLayer(b, b.TempDir()+"/site.geojson", rig.Blobs(1000, 40, 0)...)
	nmea := rig.NewDrive(14, rig.At(-30, 20), rig.At(1800, 20), rig.At(900, 1500)).Epochs(0, 50_000, 100*time.Millisecond)
	amongZones := rig.NewDrive(14, rig.At(-30, 10), rig.At(1890, 10), rig.At(1890, 70), rig.At(-30, 70))
	nmea = append(nmea, amongZones.Epochs(51_000, 101_000, 100*time.Millisecond)...)
	for b.Loop() {
		root := rootCommand()
		root.SetArgs([]string{"replay", "-", "--zones", layer})
		root.SetIn(bytes.NewReader(nmea))
		root.SetOut(io.Discard)
		rig.Check(b, root.Execute())
	}
}
