package gnss

// Way says how the receiver came to a believed fix from the believed fix before it.
type Way uint8

// A line may be drawn only for Travelled.
const (
	Travelled Way = iota // along the line between them
	Jumped               // by an unknown way, though fixes kept coming
	AfterGap             // unseen: the first fix of a run, or the first after a loss of signal or a step in time
	Redated              // as AfterGap, but only the date stepped, so the days between did not pass
)

// Judgement is what the track so far says of a fix. The reader leaves it zero, and package track fills it in.
type Judgement struct {
	// Doubted says that the fixes before it do not bear out its position. Only the next fix can change that.
	Doubted bool
	// Confirms says that the fix just before this one was doubted, and is now believed, as this one is.
	Confirms     bool
	ConfirmedWay Way // to that fix
	Way          Way // to this fix, unless it is doubted
	// AtRest in a doubted fix means that the receiver still stands at the last believed one.
	AtRest bool
	// GroundSpeedMPS is the reported speed or, where that is missing or stuck at zero, the speed of the positions.
	GroundSpeedMPS float32
	// StatedAccuracyM is the accuracy by the receiver's own figures, before the track widened AccuracyM.
	StatedAccuracyM float32
}

// Point is the part of a fix that events depend on, small enough to keep thousands of.
type Point struct {
	UnixMilli   int64
	Lat, Lon    float64
	SpeedMPS    float32 // negative when the receiver sent none
	CourseDeg   float32 // the same
	AccuracyM   float32
	DateAssumed bool

	Judgement
}

// Point returns what the tracker and the rules need of f.
func (f *Fix) Point() Point {
	return Point{
		UnixMilli: f.Time.UnixMilli(), Lat: f.Lat, Lon: f.Lon,
		SpeedMPS: orNegative(f.SpeedMPS), CourseDeg: orNegative(f.CourseDeg), AccuracyM: float32(f.AccuracyM),
		DateAssumed: f.DateAssumed, Judgement: f.Judgement,
	}
}

func orNegative(o Optional) float32 {
	if !o.Valid {
		return -1
	}
	return float32(o.Value)
}
