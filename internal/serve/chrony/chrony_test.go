package chrony

import (
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

var start = time.Date(2031, 3, 4, 5, 6, 7, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newFeed also returns the states that it has announced.
func newFeed(t *testing.T) (*Feed, *[]string) {
	t.Helper()
	var states []string
	f := must(New(t.TempDir()+"/sock", func(s record.Status) { states = append(states, s.State) }))
	t.Cleanup(f.Close)
	return f, &states
}

func listen(t *testing.T, f *Feed) *net.UnixConn {
	t.Helper()
	conn := must(net.ListenUnixgram("unixgram", &net.UnixAddr{Name: f.address.Name}))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// play gives fixes at 10 Hz to a host that booted in 1970.
func play(f *Feed, fromS, toS int, change func(n int, fix *gnss.Fix)) {
	for n := 10 * fromS; n < 10*toS; n++ {
		elapsed := time.Duration(n) * 100 * time.Millisecond
		fix := gnss.Fix{Time: start.Add(elapsed), Arrived: time.Unix(20, 30e6).Add(elapsed), TimeSure: true}
		if change != nil {
			change(n, &fix)
		}
		f.Fix(&fix)
	}
}

func TestOnlyATimeThatIsBorneOutIsOffered(t *testing.T) {
	for name, c := range map[string]struct {
		change func(int, *gnss.Fix)
		want   uint64
	}{
		"good":            {nil, 5},
		"not vouched for": {func(_ int, f *gnss.Fix) { f.TimeSure = false }, 0},
		"flagged":         {func(_ int, f *gnss.Fix) { f.Spoofed = true }, 0},
		"a jump":          {func(_ int, f *gnss.Fix) { f.Impossible = true }, 0},
		"a wrapped week":  {func(_ int, f *gnss.Fix) { f.Time = f.Time.AddDate(0, 0, -7168) }, 0},
		"a backlog":       {func(_ int, f *gnss.Fix) { f.Arrived = time.Unix(20, 0) }, 0},
		"one wrong date": {func(n int, f *gnss.Fix) {
			if n == 30 {
				f.Time = f.Time.AddDate(9, 0, 0)
			}
		}, 4},
	} {
		f, _ := newFeed(t)
		listen(t, f)
		play(f, 0, 6, c.change)
		if got := f.Report(time.Unix(26, 0)); got.Samples != c.want || (got.State == status.ChronyOK) != (c.want > 0) {
			t.Errorf("%s: got %+v, want %d samples", name, got, c.want)
		}
	}
}

func TestSampleLayouts(t *testing.T) {
	host := time.Unix(21, 30e6)
	wide, narrow := sample[int64](host, 1.5), sample[int32](host, 1.5)
	order := binary.NativeEndian
	if len(wide) != 40 || order.Uint64(wide) != 21 || order.Uint64(wide[8:]) != 30000 ||
		math.Float64frombits(order.Uint64(wide[16:])) != 1.5 || order.Uint32(wide[36:]) != 0x534F434B {
		t.Errorf("with a 64-bit time_t: %x", wide)
	}
	if order.Uint32(narrow) != 21 || order.Uint32(narrow[4:]) != 30000 || !slices.Equal(narrow[8:], wide[16:]) {
		t.Errorf("with a 32-bit time_t: %x", narrow)
	}
}

func TestFeedOutlivesChronyd(t *testing.T) {
	f, states := newFeed(t)
	play(f, 0, 3, nil)
	if got := f.Report(time.Unix(23, 0)); !got.Trouble() || !strings.Contains(got.Detail, "refclock SOCK "+f.address.Name) {
		t.Errorf("before chronyd: %+v", got)
	}
	first := listen(t, f)
	play(f, 3, 5, nil)
	first.Close()
	play(f, 5, 7, nil)
	os.Remove(f.address.Name)
	listen(t, f)
	play(f, 7, 2000, nil) // nobody reads, and that must not block
	if want := []string{"down", "ok", "down", "ok", "down"}; !slices.Equal(*states, want) {
		t.Errorf("announced %v, want %v", *states, want)
	}
}

func TestChronydTakesTheSamples(t *testing.T) {
	rig.NeedsProgram(t)
	f, _ := newFeed(t)
	folder := filepath.Dir(f.address.Name)
	// -x keeps it off this machine's clock.
	chronyd := exec.CommandContext(t.Context(), "chronyd", "-x", "-d", "-U", "-u", must(user.Current()).Username,
		"refclock SOCK "+f.address.Name+" refid GNSS noselect", "port 0", "cmdport 0", "bindcmdaddress /",
		"pidfile "+folder+"/pid", "logdir "+folder, "log refclocks")
	if err := chronyd.Start(); err != nil {
		t.Fatalf("%v; install chrony", err)
	}
	t.Cleanup(func() { _ = chronyd.Wait() }) // the test's context has ended it

	const aheadS = 400_000_000
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		now := time.Now()
		f.Fix(&gnss.Fix{Time: now.Add(aheadS * time.Second).Round(0), Arrived: now, TimeSure: true})
		if log, _ := os.ReadFile(folder + "/refclocks.log"); strings.Contains(string(log), fmt.Sprintf(" %e ", float64(aheadS))) {
			return
		}
	}
	t.Errorf("chronyd logged no sample; the feed says %+v", f.Report(time.Now()))
}
