package replay

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/replay/visits"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

// The road runs east along the equator, where a degree is metresADegree. The county holds all of it.
const (
	metresADegree = 111_320
	roadZones     = "name,lat,lon,radius_m,speed_limit\ncounty,0,1,50000,\ndepot,0,1,300,\nschool,0,1.01,400,30 km/h\nquarry,0,1.03,1500,\n"
)

var dayOne = time.Date(2027, 3, 14, 0, 0, 0, 0, time.UTC)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// van drives up and down the road, and now and then rests or loses the sky.
type van struct {
	random  *rand.Rand
	now     time.Time
	eastM   float64
	towardM float64
	restsS  int
	emits   record.Types      // besides enters and exits
	state   map[string][]byte // that its daemon stored
}

// next returns the sentence of the next second that has a fix.
func (v *van) next() []byte {
	v.now = v.now.Add(time.Second)
	if v.random.IntN(4000) == 0 {
		v.now = v.now.Add(time.Minute)
	}
	stepM := max(-12, min(12, v.towardM-v.eastM))
	v.eastM += stepM
	if stepM == 0 {
		v.restsS--
	}
	if v.restsS < 0 {
		v.towardM = float64(v.random.IntN(3)) * 1700
		v.restsS = v.random.IntN(60) * v.random.IntN(60)
	}
	course := 180 - math.Copysign(90, stepM)
	minutes := (v.eastM + 5 + v.random.Float64()) / metresADegree * 60
	return gnss.Sentence(fmt.Sprintf("GPRMC,%s.00,A,0000.00000,N,001%08.5f,E,%.2f,%.0f,%s,,,A",
		v.now.Format("150405"), minutes, math.Abs(stepM)*1.944, course, v.now.Format("020106")))
}

// recordRun records one run of the van's daemon.
func recordRun(t *testing.T, dir string, v *van, fixes int, maxBytes int64) {
	path := filepath.Join(t.TempDir(), "road.csv")
	check(t, os.WriteFile(path, []byte(roadZones), 0o600))
	zones, err := layer.Load(t.Context(), layer.Options{Layers: []config.ZoneSource{{Path: path}}, Emit: v.emits})
	check(t, err)
	settings := config.Default().Geofence
	daemon := ingest.StartReplay(zones.Index, settings, config.Consumer{Types: record.CrossingTypes | v.emits}, ingest.ReplayHandler{})
	daemon.Restart(zones.Index, settings, v.state)
	defer func() { v.state = daemon.Save() }()
	synctest.Test(t, func(t *testing.T) {
		r := recorder.New(recorder.Options{
			Dir: dir, MaxBytes: maxBytes, Index: zones.Index, Geofence: settings, State: v.state, Follower: NewFollower(dir),
			Stopping: func() bool { return false }, OnStatus: func(s record.Status) { t.Error(s.Detail) },
		})
		live := reader.NewDecoder(time.Time{}, reader.Handler{Bytes: r.Bytes, Fix: func(f *gnss.Fix) {
			daemon.Play(f)
			r.Fix(f, zones.Index)
		}})
		live.SetClock(time.Now)
		ctx, stop := context.WithCancel(t.Context())
		go r.Run(ctx) // the bubble waits for it
		for i := range fixes {
			_, _ = live.Write(v.next())
			if i%200 == 0 {
				time.Sleep(time.Minute)
			}
		}
		stop()
	})
}

var outputs = map[string]func(context.Context, *Playback) error{
	"visits": func(ctx context.Context, p *Playback) error {
		return p.ListVisits(ctx, visits.Times{Location: time.UTC})
	},
	"trips": func(ctx context.Context, p *Playback) error {
		return p.ListTrips(ctx, visits.Times{Location: time.UTC})
	},
	"events": func(ctx context.Context, p *Playback) error {
		types := visits.TripTypes | record.TypesOf(record.TypeOverspeed)
		return p.Export(ctx, ExportOptions{Consumer: config.Consumer{Types: types}, Format: "json"})
	},
	"report": func(ctx context.Context, p *Playback) error {
		path := p.options.Paths[0] + ".html"
		if err := p.Export(ctx, ExportOptions{Format: "json", ReportPath: path}); err != nil {
			return err
		}
		page, err := os.ReadFile(path)
		fmt.Fprintf(p.options.Stdout, "%s\n", reportedVisits.Find(page))
		return err
	},
}

var reportedVisits = regexp.MustCompile(`"visits":(\[.*?\][,}]|null)`)

// unsettled are the figures that depend on where a replay began: ids, and the last metres of a distance.
var unsettled = regexp.MustCompile(`"id":"[^"]*",|,"odometer_m":[\d.]+`)

// playPeriod returns what is written, and how many fixes were played. With whole, no file can be passed over.
func playPeriod(t *testing.T, dir, output string, period input.Period, whole bool) (string, uint64) {
	t.Helper()
	var out, said strings.Builder
	p, err := Open(Options{Paths: []string{dir}, Config: config.Default(), Period: period, Stdout: &out, Stderr: &said})
	check(t, err)
	if whole {
		p.files = append(p.files, input.File{Path: os.DevNull})
	}
	check(t, outputs[output](t.Context(), p))
	if said.Len() > 0 && !strings.Contains(said.String(), "no fix lies between") {
		t.Errorf("%s said %s", output, &said)
	}
	return unsettled.ReplaceAllString(out.String(), ""), p.player.Fixes()
}

func TestAShortPeriodGivesTheRowsOfAFullReadFromFewerFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it replays a recording some hundred times")
	}
	for name, lost := range map[string]int{"whole": 0, "oldest files deleted": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			v := &van{random: rand.New(rand.NewPCG(uint64(lost), 1)), now: dayOne, restsS: 100}
			for _, fixes := range []int{60, 6000, 300, 5000} {
				recordRun(t, dir, v, fixes, 160<<10)
				v.now = v.now.Add(10 * time.Minute)
			}
			files, _ := filepath.Glob(dir + "/*.rec")
			for _, file := range files[:lost] {
				check(t, os.Remove(file))
			}
			var played, all uint64
			for from := dayOne; from.Before(v.now); from = from.Add(45 * time.Minute) {
				period := input.Period{From: from, To: from.Add(10 * time.Minute)}
				for output := range outputs {
					got, some := playPeriod(t, dir, output, period, false)
					want, every := playPeriod(t, dir, output, period, true)
					if got != want {
						t.Errorf("the %s from %v are\n%swant\n%s", output, from, got, want)
					}
					played += some
					all += every
				}
			}
			if played > all*3/4 {
				t.Errorf("%d fixes of %d were played, in %d files", played, all, len(files))
			}
		})
	}
}

func TestAFileFromTheMiddleBeginsWithTheVisitsThatAreOpen(t *testing.T) {
	dir := t.TempDir()
	recordRun(t, dir, &van{random: rand.New(rand.NewPCG(1, 1)), now: dayOne}, 3000, 128<<10)
	files, _ := filepath.Glob(dir + "/*.rec")
	events, _ := playPeriod(t, files[1], "events", input.Period{}, false)
	first, _, _ := strings.Cut(events, "\n")
	if !strings.Contains(first, `"type":"enter"`) || !strings.Contains(first, `"cause":"start"`) || strings.Contains(events, `"restart"`) {
		t.Errorf("the events are\n%s", events)
	}
}

func TestARecordingTellsOfAnOverspeedWhateverTheDaemonEmitted(t *testing.T) {
	for _, emits := range []record.Types{0, record.TypesOf(record.TypeOverspeed)} {
		dir := t.TempDir()
		v := &van{random: rand.New(rand.NewPCG(1, 1)), now: dayOne, towardM: 3400, emits: emits}
		// The daemon is restarted as the van passes the school.
		recordRun(t, dir, v, 90, 1<<20)
		recordRun(t, dir, v, 90, 1<<20)
		files, _ := filepath.Glob(dir + "/*.rec")
		for _, path := range []string{dir, files[1]} {
			events, _ := playPeriod(t, path, "events", input.Period{}, false)
			var states []string
			for _, match := range regexp.MustCompile(`"zone":"road/school".*"state":"(\w+)"`).FindAllStringSubmatch(events, -1) {
				states = append(states, match[1])
			}
			if !slices.Equal(states, []string{"over", "ok"}) {
				t.Errorf("where the daemon emitted %q, %s gives\n%s", emits, path, events)
			}
		}
	}
}
