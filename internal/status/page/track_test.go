package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestTracerDrawsWhatWasBelieved(t *testing.T) {
	jumped, afterGap := gnss.Judgement{Way: gnss.Jumped}, gnss.Judgement{Stance: gnss.Standing, Way: gnss.AfterGap}
	type step struct {
		eastM float64
		gnss.Judgement
	}
	// In the results, SECOND@METRES follows - for a line, ~ for a jump, | for a gap and x for a stray.
	for want, steps := range map[string][]step{
		"|0@0 x1@500 -2@20":       {{0, driving}, {500, doubted}, {20, driving}},
		"|0@0 x1@500 ~2@90 -3@99": {{0, driving}, {500, doubted}, {90, jumped}, {99, driving}},
		"|0@0 -1@1 -3@1 -4@10":    {{0, driving}, {1, resting}, {-2, resting}, {1, resting}, {10, driving}},
		"|0@0 -3@0":               {{0, resting}, {2, resting}, {5, resting}, {4, resting}},
		"|0@0 |1@0":               {{0, resting}, {0, afterGap}},
		"|0@0 x1@40 x3@70":        {{0, resting}, {40, doubted}, {45, doubted}, {70, doubted}},
	} {
		var got []string
		note := func(sign byte, p trackPoint) {
			got = append(got, fmt.Sprintf("%c%d@%.0f", sign, (p.unixMilli-noon.UnixMilli())/1000, (p.degrees()[0]-10)/metre))
		}
		tracer := tracer{onPoint: func(p trackPoint) { note("-~||"[p.way], p) }, onStray: func(p trackPoint) { note('x', p) }}
		for i, s := range steps {
			if p := pointAt(judgedAt(float64(i), s.eastM, 0, s.Judgement)); s.Belief == gnss.Doubted {
				tracer.stray(p)
			} else {
				tracer.add(p)
			}
		}
		tracer.endStay()
		if got := strings.Join(got, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
