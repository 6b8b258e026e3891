// Command city scores gnssd's events on a real drive against its surveyed track, and prints a Markdown table.
// From bench/:
//
//	go run ./city [-gnssd BINARY] [-seeds N] FOLDER
//
// FOLDER holds truth.csv (unix_time,lat,lon, a row a second) and one NAME.nmea.gz for each receiver that made the
// drive. Each seed scatters 400 circles along the track; the counts are means over the seeds.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func main() {
	binary := flag.String("gnssd", "../bin/gnssd", "the binary to score")
	seeds := flag.Int("seeds", 5, "how many sets of zones to try")
	flag.Parse()
	if err := run(*binary, flag.Arg(0), *seeds); err != nil {
		fmt.Fprintln(os.Stderr, "city:", err)
		os.Exit(1)
	}
}

func run(binary, folder string, seeds int) error {
	truth, err := readTruth(filepath.Join(folder, "truth.csv"))
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "city")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	logs, _ := filepath.Glob(filepath.Join(folder, "*.nmea.gz"))

	fmt.Println("| Receiver | Repeated (plain) | False (plain) | Missed (plain) | Past 3 x accuracy_m | Median accuracy_m | " +
		"Median delay of enter, exit | Odometer |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, log := range logs {
		r := replayer{binary: binary, layer: filepath.Join(scratch, "site.geojson"), date: time.Unix(truth.first, 0).UTC()}
		if r.input, err = unpack(log); err != nil {
			return err
		}
		row, err := r.row(truth, seeds)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s |\n", strings.TrimSuffix(filepath.Base(log), ".nmea.gz"), row)
	}
	return nil
}

func unpack(path string) ([]byte, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

// line is what the score needs of a record.
type line struct {
	Type, Zone, Cause string
	Time              time.Time
	Lat, Lon          float64
	Zones             []string
	AccuracyM         float64 `json:"accuracy_m"`
	OdometerM         float64 `json:"odometer_m"`
}

func (l *line) seconds() float64 { return float64(l.Time.UnixMilli()) / 1000 }

type replayer struct {
	binary, layer string
	date          time.Time
	input         []byte
}

func (r *replayer) replay(flags ...string) (lines []line, err error) {
	cmd := exec.Command(r.binary, append([]string{"replay", "-", "--date", r.date.Format(time.DateOnly)}, flags...)...)
	cmd.Stdin = bytes.NewReader(r.input)
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	for text := range bytes.Lines(out) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			return nil, err
		}
		lines = append(lines, l)
	}
	return lines, err
}

func (r *replayer) row(truth *drive, seeds int) (string, error) {
	var ours, plain faults
	var lines []line
	for seed := range seeds {
		circles := truth.scatter(uint64(seed))
		err := os.WriteFile(r.layer, layerOf(circles), 0o600)
		if err == nil {
			lines, err = r.replay("--zones", r.layer, "--emit", "fix,event")
		}
		if err != nil {
			return "", err
		}
		ours.add(truth, circles, lines, toldVisits(lines))
		plain.add(truth, circles, lines, plainVisits(lines))
	}
	mean := func(ours, plain int) string {
		return fmt.Sprintf("%.1f (%.1f)", float64(ours)/float64(seeds), float64(plain)/float64(seeds))
	}
	past, accuracyM := truth.pastAccuracy(lines)
	return fmt.Sprintf("%s | %s | %s | %.0f%% | %.1f m | %.1f s, %.1f s | %s",
		mean(ours.repeated, plain.repeated), mean(ours.untrue, plain.untrue), mean(ours.missed, plain.missed),
		100*past, accuracyM, medianDelay(lines, "enter"), medianDelay(lines, "exit"), r.odometerError(truth, lines)), nil
}

// odometerError compares the reading of the last stop or move with the true way there, which over a gap is straight.
func (r *replayer) odometerError(truth *drive, lines []line) string {
	config := filepath.Join(filepath.Dir(r.layer), "gnssd.yaml")
	if os.WriteFile(config, []byte("receiver: {device: /dev/null}\ngeofence: {stop_after: 3s}\n"), 0o600) != nil {
		return "-"
	}
	events, err := r.replay("--config", config, "--emit", "stop,move")
	if err != nil || len(events) == 0 {
		return "-"
	}
	last := events[len(events)-1]
	fixes := slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.Type != "fix" || l.Time.After(last.Time) })
	metres := truth.metresAlong(fixes)
	return fmt.Sprintf("%+.1f%% of %.0f m", 100*(last.OdometerM/metres-1), metres)
}
