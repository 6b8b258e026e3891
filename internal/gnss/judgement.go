package gnss

// Judgement is what the track so far says of a fix. The reader leaves it zero.
type Judgement struct {
	Doubted bool // not borne out by the fixes before it
	AtRest  bool
}

// Point is the part of a fix that zone events depend on, small enough to keep thousands of.
type Point struct {
	UnixMilli   int64
	Lat, Lon    float64
	SpeedMPS    float32 // negative when the receiver sent none
	AccuracyM   float32
	DateAssumed bool
}

// Point returns what the tracker needs of f.
func (f *Fix) Point() Point {
	speed := float32(-1)
	if f.SpeedMPS.Valid {
		speed = float32(f.SpeedMPS.Value)
	}
	return Point{f.Time.UnixMilli(), f.Lat, f.Lon, speed, float32(f.AccuracyM), f.DateAssumed}
}
