package tracker

import (
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestLearningTheDateIsNoGapAndNoDwell(t *testing.T) {
	for name, restart := range map[string]bool{"running": false, "after a restart": true} {
		t.Run(name, func(t *testing.T) {
			d := newDrive(t, point{30, 0})
			d.settings.Dwell = time.Minute
			d.begin(d.zone("yard", -50, 50))
			assumed := pointOf(start.UnixMilli()%(24*time.Hour).Milliseconds(), 30, 0, 0, 3.3)
			d.events = d.Step(&assumed, nil)
			d.expect("enter yard start")
			var gaps []string
			if restart {
				d.restart(d.zone("yard", -50, 50))
				gaps = []string{"gap restart"}
			}
			learnt := d.point(1, 0, 0, 0)
			learnt.Way = gnss.Travelled
			learnt.StepMilli = start.UnixMilli() - assumed.UnixMilli
			d.events = d.Step(&learnt, d.events)
			d.steady(2, 59, 1, 0, 0)
			d.expect(gaps...)
			if v := slices.Collect(d.Visits())[0]; !v.Since.Add(v.Step).Equal(start) {
				t.Errorf("the visit is counted from %v", v.Since.Add(v.Step))
			}
			d.fix(60, 0, 0, 0)
			if dwell := d.expect("dwell yard")[0]; !dwell.Since.Equal(assumed.Time()) {
				t.Errorf("since is %v, which is not the time of the enter", dwell.Since)
			}
		})
	}
}
