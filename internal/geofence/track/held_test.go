package track

import (
	"math/rand/v2"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestHeldIsBoundedAndKeepsItsEndsAndItsGaps(t *testing.T) {
	const quarterHourAt100Hz = 90_000
	for _, gapOneIn := range []int{1, 7, 5000, 1 << 30} {
		random := rand.New(rand.NewPCG(1, uint64(gapOneIn)))
		var h held
		gapsUpTo := make([]int, quarterHourAt100Hz)
		gaps := 0
		for n := range gapsUpTo {
			p := Point{Moment: Moment{UnixMilli: int64(n)}}
			if n < 2 || random.IntN(gapOneIn) == 0 {
				p.Way = gnss.AfterGap
				gaps++
			}
			gapsUpTo[n] = gaps
			h.add(&p)
			if kept := len(h.points); kept > maxHeld || h.points[kept-1].UnixMilli != p.UnixMilli || kept+int(h.thinned) != n+1 {
				t.Fatalf("after point %d, %d are held and %d thinned", n, kept, h.thinned)
			}
		}
		points := h.take()
		if points[0].UnixMilli != 0 {
			t.Errorf("the row begins with point %d", points[0].UnixMilli)
		}
		for i := 1; i < len(points); i++ {
			from, to := points[i-1].UnixMilli, points[i].UnixMilli
			if unseen := gapsUpTo[to] > gapsUpTo[from]; unseen != (points[i].Way == gnss.AfterGap) {
				t.Fatalf("a gap in %d: the way from point %d to %d is %d", gapOneIn, from, to, points[i].Way)
			}
			if gapOneIn >= 5000 && to-from > 256 {
				t.Fatalf("a gap in %d: nothing is kept from point %d to %d", gapOneIn, from, to)
			}
		}
	}
}
