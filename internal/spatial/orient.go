package spatial

import "math"

// point is a longitude and a latitude. Unlike orb.Point, which is an array, it is kept in registers.
type point struct{ x, y float64 }

// orient returns twice the area of the triangle a, b, p: positive if p is left of the line from a to b, negative if
// it is right, and zero only if it is on the line. The size is approximate; the sign is exact.
func orient(a, b, p point) float64 {
	if area, sure := orientRoughly(point{a.x - p.x, a.y - p.y}, point{b.x - p.x, b.y - p.y}); sure {
		return area
	}
	return orientExactly(a, b, p)
}

// orientRoughly is orient for a and b as seen from p. It says whether rounding has surely left the sign alone.
func orientRoughly(a, b point) (area float64, sure bool) {
	// Rounding errs by under 3.4e-16 of the sum of the two products, which are about equal whenever that matters.
	const relativeError = 7e-16
	product := a.x * b.y
	area = product - a.y*b.x
	return area, area*area > relativeError*relativeError*product*product
}

// orientExactly sums the determinant's six products without rounding, as floats whose bits do not overlap.
// The largest of those has the sign of the whole.
func orientExactly(a, b, p point) float64 {
	var sum [12]float64 // smallest first
	n := 0
	for _, f := range [...][2]float64{{a.x, b.y}, {-a.y, b.x}, {b.x, p.y}, {-b.y, p.x}, {p.x, a.y}, {-p.y, a.x}} {
		product := float64(f[0] * f[1]) // the conversion forbids fusing it with a later addition
		for _, carry := range [...]float64{math.FMA(f[0], f[1], -product), product} {
			for i := range n {
				carry, sum[i] = addExactly(carry, sum[i])
			}
			sum[n] = carry
			n++
		}
	}
	for n > 1 && sum[n-1] == 0 {
		n--
	}
	return sum[n-1]
}

// addExactly returns the rounded sum and what the rounding lost.
func addExactly(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}
