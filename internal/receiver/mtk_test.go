package receiver

import (
	"bytes"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

// withDividers makes the simulated MediaTek answer PMTK414, which it does not know.
func withDividers(p []byte, divider int) []byte {
	reply := gnss.Sentence(fmt.Sprintf("PMTK514,0,%d,0,%[1]d,1,1", divider))
	return bytes.ReplaceAll(p, gnss.Sentence("PMTK001,414,1"), reply)
}

// twoIntervals gives the simulated MediaTek a fix interval apart from its output's, and returns how to read it.
func (r *rig) twoIntervals(fixMS int) func() int {
	answer := regexp.MustCompile(`\$PMTK500,.*\r\n`)
	r.do(func() {
		r.toDevice = func(p []byte) []byte {
			if _, err := fmt.Sscanf(string(p), "$PMTK300,%d", &fixMS); err == nil {
				return gnss.Sentence("PMTK300")
			}
			return p
		}
		r.fromDevice = func(p []byte) []byte {
			return answer.ReplaceAllLiteral(withDividers(p, 1), gnss.Sentence(fmt.Sprintf("PMTK500,%d,0,0,0,0", fixMS)))
		}
	})
	return func() (ms int) {
		r.do(func() { ms = fixMS })
		return ms
	}
}

func TestAFasterMediaTekAlsoFixesFaster(t *testing.T) {
	for rateHz, want := range map[float64]int{2: 500, 10: mtkFastestFixMS} {
		withRig(t, sim.Options{Family: "mtk", RateHz: 1}, func(r *rig) {
			fixMS := r.twoIntervals(1000)
			r.start(Options{RateHz: rateHz})
			r.await(20*time.Second, status.RateNormal, rateHz)
			if fixMS() != want {
				r.t.Errorf("at %v Hz it works out a position every %d ms, want %d", rateHz, fixMS(), want)
			}
		})
	}
}

func TestBothOfAMediaTeksIntervalsAreRestored(t *testing.T) {
	for rateHz, foundMS := range map[float64]int{10: 1000, 5: 200, 2: 100} {
		withRig(t, sim.Options{Family: "mtk", RateHz: rateHz}, func(r *rig) {
			fixMS := r.twoIntervals(foundMS)
			r.start(Options{})
			r.overload(0.5)
			r.await(30*time.Second, status.RateLowered, 0.5)
			r.crash()
			r.start(Options{})
			r.await(20*time.Second, status.RateNormal, rateHz)
			r.wantAsFound()
			if fixMS() != foundMS {
				r.t.Errorf("its fix interval was %d ms, and is now %d", foundMS, fixMS())
			}
		})
	}
}
