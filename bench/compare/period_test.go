package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

var (
	firstMorning = time.Date(2027, 1, 1, 8, 0, 0, 0, time.UTC)
	oneDay       = []string{"--from", "2027-09-13", "--to", "2027-09-13"}
)

// tableTime returns how long a command takes to write a table, which must have rows.
func tableTime(b *testing.B, words ...string) string {
	return ms(medianOf(3, timed(func() {
		out, err := exec.Command(rig.Binary, slices.Concat(words, oneDay)...).Output()
		rig.Check(b, err)
		if bytes.Count(out, []byte("\n")) < 2 {
			b.Fatalf("%s gave no rows", words[0])
		}
	})))
}

// BenchmarkOneDayOfAYear records a year of working days, of eight hours at 1 Hz, and asks for one of them.
func BenchmarkOneDayOfAYear(b *testing.B) {
	line := rig.NewLine(b)
	d := rig.NewDaemon(b, line.Path, "zones: [site.geojson]\nrecorder: {dir: tape}\nconsumers: [{name: main, emit: [status]}]")
	siteOf(b, d, 1000, 40)
	d.Start()
	d.AwaitPort()
	drive := rig.NewDrive(14, rig.At(-30, 20), rig.At(1800, 20), rig.At(900, 1500))
	const epochsADay, burst = 8 * 3600, 3600
	var sent uint64
	for n := range 365 {
		drive.Start = firstMorning.AddDate(0, 0, n)
		for first := 0; first < epochsADay; first += burst {
			text := drive.Epochs(first, first+burst, time.Second)
			line.Pour(text)
			sent += uint64(len(text))
			awaitRecorder(d, sent)
		}
	}
	d.Stop()

	tape := d.Path("tape")
	files, err := filepath.Glob(filepath.Join(tape, "*.rec"))
	rig.Check(b, err)
	report := slices.Concat([]string{"replay", tape, "--html", filepath.Join(b.TempDir(), "report.html")}, oneDay)
	reportTime := medianOf(3, timed(func() { rig.Check(b, exec.Command(rig.Binary, report...).Run()) }))
	table("One day of a year's recordings", "visits", "trips", "The report")
	row(fmt.Sprintf("%d files of %.0f MB received", len(files), float64(sent)/1e6),
		tableTime(b, "visits", tape), tableTime(b, "trips", tape), ms(reportTime))
}

// BenchmarkOneDayOfAFleet asks for one day of ten months' events.
func BenchmarkOneDayOfAFleet(b *testing.B) {
	const vehicles = 200
	dir, random := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	var events, size int
	for n := range vehicles {
		name := fmt.Sprint("truck", n)
		text := tenMonthsOf(name, random)
		rig.Check(b, os.WriteFile(filepath.Join(dir, name+".jsonl"), text, 0o600))
		events += bytes.Count(text, []byte("\n"))
		size += len(text)
	}
	table("One day of 200 vehicles", "visits", "trips")
	row(fmt.Sprintf("%d events in %.0f MB", events, float64(size)/1e6), tableTime(b, "visits", dir), tableTime(b, "trips", dir))
}

// tenMonthsOf returns the events of a vehicle that calls on five customers a day.
func tenMonthsOf(gateway string, random *rand.Rand) []byte {
	var text []byte
	var now time.Time
	run, count := random.Uint64(), 0
	add := func(e record.Event) {
		count++
		now = now.Add(time.Duration(1+random.IntN(1800)) * time.Second)
		e.ID, e.Consumer, e.Gateway = fmt.Sprintf("%016x-%d", run, count), "office", gateway
		e.Time = now
		e.Lat, e.Lon = 52+random.Float64(), 13+random.Float64()
		e.SpeedMPS, e.CourseDeg, e.AccuracyM = gnss.Some(4.213), gnss.Some(181.2), gnss.Some(3.3)
		text = e.Append(text)
	}
	properties := json.RawMessage(`{"name":"Kunde","city":"Berlin"}`)
	for n := range 300 {
		now = firstMorning.AddDate(0, 0, n)
		for range 5 {
			zone := fmt.Sprint("customers/c", random.IntN(1000))
			add(record.Event{Type: record.TypeEnter, Zone: zone, Cause: record.CauseCrossed, Properties: properties})
			entered := now
			add(record.Event{Type: record.TypeStop, OdometerM: gnss.Some(float64(count))})
			add(record.Event{Type: record.TypeMove, OdometerM: gnss.Some(float64(count)), Since: now})
			add(record.Event{Type: record.TypeExit, Zone: zone, Cause: record.CauseCrossed, Properties: properties, Since: entered})
		}
	}
	return text
}
