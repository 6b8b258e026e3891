package receiver

import (
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

// goldenOriginal is version 1 as released gateways have it on disk. A new layout needs a new version.
const goldenOriginal = `{"version":1,"device":"/dev/gnss0","driver":"casic",` +
	`"normal":{"period_ms":100,"stride":1,"dividers":[1,0,1,0],"rest":[0,0,0,0]},"reach":{"period":true,"dividers":true}}`

func TestTheStoredOriginalIsGolden(t *testing.T) {
	withRig(t, sim.Options{Family: "casic"}, func(r *rig) {
		r.start(Options{})
		r.overload(0.5)
		r.await(20*time.Second, status.RateLowered, 0.5)
		if got := string(r.memory.Load()); got != goldenOriginal {
			r.t.Errorf("stored %s\nwant   %s", got, goldenOriginal)
		}
		r.crash()
		r.start(Options{})
		r.await(5*time.Second, status.RateNormal, 10)
		r.wantAsFound()
	})
}

func TestAnUnsoundOriginalIsRefused(t *testing.T) {
	for _, change := range [][2]string{
		{`"version":1`, `"version":2`}, {`"casic"`, `"garmin"`}, {`"casic"`, `"mtk"`}, {`:100`, `:0`}, {`:100`, `:70000`},
		{`"stride":1`, `"stride":0`}, {`[1,0,1,0]`, `[10,0,1,0]`}, {`[1,0,1,0]`, `[-1,0,1,0]`}, {`}}`, ``},
	} {
		if _, err := decodeOriginal([]byte(strings.Replace(goldenOriginal, change[0], change[1], 1)), "/dev/gnss0"); err == nil {
			t.Errorf("took %s in place of %s", change[1], change[0])
		}
	}
}
