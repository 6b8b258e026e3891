package track

import "math"

// vouch adds up the way that the reported speed shows, at rest. Wander moves the positions far more than it does the
// speed, so a way that the speed shows too is soon believed.
type vouch struct {
	metres  float64
	seconds float64 // since it last showed none

	lastMPS, lastChangeMPS float64
	roughnessMPS           float64 // by how much the speed changes from fix to fix, but for a steady acceleration
}

func (v *vouch) follow(speedMPS, seconds, poorM float64) {
	// A speed well above its noise counts in full, and one below it counts against the rest.
	noiseMPS := roughTimes*v.roughnessMPS + poorMPS*poorM
	v.metres += min(speedMPS, 2*(speedMPS-noiseMPS)) * seconds
	if v.metres <= 0 {
		v.seconds = 0
	}

	changeMPS := speedMPS - v.lastMPS
	roughMPS := min(math.Abs(changeMPS), math.Abs(changeMPS-v.lastChangeMPS), restMPS)
	v.roughnessMPS = blend(v.roughnessMPS, roughMPS, min(seconds, 1), roughnessMemory)
	v.lastMPS = speedMPS
	v.lastChangeMPS = changeMPS
}
