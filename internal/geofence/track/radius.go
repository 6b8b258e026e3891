package track

import "github.com/gnssd/gnssd/internal/gnss"

// The radius of rest is what cannot be told from wander. A narrow one chatters and a wide one misses short trips, so
// it follows the sky, up to a bound: a missed crossing is worse than chatter.

func (r *rest) playM() float64 { return min(playAccuracies*r.accuracyM, mostPlayM) }

// statedM returns the stated accuracy, which at rest recovers slowly.
func (r *rest) statedM(g *gnss.Gauge) float64 {
	if r.resting {
		return max(float64(g.StatedAccuracyM), r.accuracyM)
	}
	return max(float64(g.StatedAccuracyM), minUnitM)
}

// poorM returns by how much the sky is worse than an open one.
func (r *rest) poorM(g *gnss.Gauge) float64 {
	share := min(1, youngShare+r.scatter.hauntS/grownS)
	return share * (max(r.statedM(g), r.scatter.metres(), plainM) - plainM)
}

func (r *rest) radiusM(next *sample, g *gnss.Gauge) float64 {
	radiusM := radiusUnits*min(r.statedM(g), plainM) + radiusPoors*r.poorM(g)
	if !next.hasSpeed {
		stoodS := r.restedS - r.outward.seconds // The time that it has spent making way shows no rest.
		radiusM *= min(1, speedlessShare+stoodS/grownS)
	}
	return min(max(radiusM, 2*max(r.statedM(g), float64(g.ShownAccuracyM))), mostRadiusM)
}
