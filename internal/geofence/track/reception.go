package track

import "github.com/gnssd/gnssd/internal/gnss"

// Fixes whose stated accuracy is poorTimes worse than usual are poor, until they have lasted for poorSeconds.
const (
	poorTimes   = 3
	poorSeconds = 10
)

// reception notices when the stated accuracy suddenly worsens, as under a bridge, or when RTK falls to float.
type reception struct {
	poor    bool
	usualM  float64
	seconds float64 // for which it has been poor
}

func (r *reception) follow(previous, next *sample) {
	seconds := max(0, float64(next.unixMilli-previous.unixMilli)/1000)
	r.seconds += seconds
	worse := next.accuracyM > poorTimes*r.usualM
	r.poor = worse && r.seconds <= poorSeconds && r.usualM > 0
	switch {
	case r.poor:
	case worse || next.accuracyM < r.usualM:
		r.usualM = next.accuracyM
		r.seconds = 0
	default:
		r.usualM = next.accuracyM + (r.usualM-next.accuracyM)*fade(seconds, poorSeconds)
		r.seconds = 0
	}
}

// lost withholds belief while a receiver has lost its way. The judge goes on following it, to learn when that ends.
type lost struct {
	withholding bool
	sinceMilli  int64
}

func (l *lost) withhold(v gnss.Judgement, isLost bool, nowMilli, maxGapMilli int64) gnss.Judgement {
	switch {
	case isLost:
		if !l.withholding {
			*l = lost{true, nowMilli}
		}
		return gnss.Judgement{Doubted: true, GroundSpeedMPS: v.GroundSpeedMPS}
	case !l.withholding:
	case v.Doubted:
		v.AtRest = false // not at the last believed fix
	default:
		l.withholding = false
		v.Confirms = false
		v.Way = gnss.Jumped
		if elapsed := nowMilli - l.sinceMilli; elapsed < 0 || elapsed > maxGapMilli {
			v.Way = gnss.AfterGap
		}
	}
	return v
}
