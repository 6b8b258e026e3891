package ingest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/record"
)

var rewrite = flag.Bool("rewrite", false, "replace what the scenario files expect with what happens")

const divider = "----\n"

// TestScenarios plays testdata/*.txt through the pipeline and the governor. A file has three parts: a
// configuration, opened by a note on what it proves; a script; and what is announced, with the ledgers at the end.
//
//	rate HZ                                    the receiver's own rate; 0 is silence
//	sink CONSUMER TIME|pipe TIME|hung|down     what each record costs from now on
//	lump N                                     N fixes at once
//	run TIME
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no scenarios: ", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			parts := strings.Split(string(text), divider)
			var got string
			cfg := loadConfig(t, parts[0])
			synctest.Test(t, func(t *testing.T) { got = play(t, cfg, parts[1]) })
			if *rewrite {
				err = os.WriteFile(path, []byte(parts[0]+divider+parts[1]+divider+got), 0o644)
			} else if got != parts[2] {
				err = fmt.Errorf("got:\n%swant:\n%s", got, parts[2])
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func loadConfig(t *testing.T, yaml string) *config.Config {
	path := filepath.Join(t.TempDir(), "gnssd.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(path, config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// govern puts the rig's rate in the hands of a governor.
func govern(r *rig, restoreAfter time.Duration, normalHz float64) {
	rates, hz, governor := []float64{normalHz}, normalHz, receiver.NewGovernor(restoreAfter)
	for _, lower := range []float64{10, 5, 4, 2, 1, 0.5, 0.2} {
		if lower < normalHz {
			rates = append(rates, lower)
		}
	}
	r.period = time.Duration(float64(time.Second) / hz)
	r.onTick = func(now time.Time) {
		if next := governor.Decide(now, hz, r.Demands(now), rates); next != hz {
			hz, r.period = next, time.Duration(float64(time.Second)/next)
			r.onStatus(record.Status{What: record.WhatRate, State: fmt.Sprint(hz, " Hz"), Time: now})
		}
	}
}

func play(t *testing.T, cfg *config.Config, script string) string {
	r := newRig(t, cfg, lapZones(t)).start()
	for line := range strings.Lines(script) {
		switch words := strings.Fields(line); words[0] {
		case "rate":
			if r.period, r.onTick = 0, nil; words[1] != "0" {
				govern(r, cfg.Ladder.RestoreAfter, must(strconv.ParseFloat(words[1], 64)))
			}
		case "sink":
			service, _ := time.ParseDuration(words[len(words)-1])
			r.sinks[words[1]].piped = words[2] == "pipe"
			r.sinks[words[1]].change(service, words[2] == "hung", words[2] == "down")
		case "lump":
			for range must(strconv.Atoi(words[1])) {
				r.offerAt(time.Since(r.began))
				synctest.Wait()
			}
		case "run":
			r.drive(must(time.ParseDuration(words[1])))
		default:
			t.Fatalf("unknown command %q", line)
		}
		synctest.Wait()
	}

	var out strings.Builder
	for _, s := range r.statuses {
		fmt.Fprintf(&out, "%8.1fs %s", s.Time.Sub(r.began).Seconds(), strings.TrimSpace(fmt.Sprint(s.Consumer, " ", s.What, " ", s.State)))
		if s.Detail != "" {
			fmt.Fprint(&out, ": ", s.Detail)
		}
		if s.Fixes > 0 {
			fmt.Fprintf(&out, ", at a cost of %d fixes", s.Fixes)
		}
		fmt.Fprintln(&out)
	}
	for i, k := range r.ledgers() {
		fmt.Fprintf(&out, "%s: offered %d, full %d, degraded %d (conflated %d), shed %d, decimated %d, pending %d; oldest written %.0f ms\n",
			cfg.Consumers[i].Name, k.Offered, k.Full, k.Degraded, k.Conflated, k.Shed, k.Decimated, k.Pending,
			milliseconds(r.consumers[i].Ages().Max))
	}
	k := r.Tracker()
	fmt.Fprintf(&out, "events: %d enters, %d exits, %d gaps\n", k.Enters, k.Exits, k.Gaps)
	return out.String()
}

// A pipe hides its reader's cost, so the rate is raised about once an hour to see, and lowered again.
func TestADayOfSteadyOverloadSeldomChangesTheRate(t *testing.T) {
	for piped, most := range map[bool]int{false: 3, true: 2 * 27} {
		t.Run(fmt.Sprint("pipe ", piped), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				cfg := config.Default()
				cfg.Consumers[0].LatencyBudget, cfg.Consumers[0].MinRateHz = 5*time.Second, 0.2
				r := newRig(t, cfg, lapZones(t))
				r.sinks["main"].service, r.sinks["main"].piped = 1370*time.Millisecond, piped
				govern(r.start(), cfg.Ladder.RestoreAfter, 10)
				r.drive(24 * time.Hour)
				r.stop()
				changes := 0
				for _, s := range r.statuses {
					if s.What == record.WhatRate {
						changes++
					}
				}
				if changes == 0 || changes > most || r.period != 2*time.Second {
					t.Errorf("%d changes, ending at a period of %v", changes, r.period)
				}
			})
		})
	}
}
