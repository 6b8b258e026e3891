package gnss

// Judgement is what the track so far says of a fix. The reader leaves it zero, and package track fills it in.
type Judgement struct {
	Belief     Belief
	Impossible bool // it is doubted, and part of a jump that nothing could have made
	Challenges bool // it begins a rival track, so any fixes that were doubted before it were wrong
	Prevails   bool // it is believed, and so now are the doubted fixes of its rival track

	// The rest describes the fix as part of its own track, whether or not that is believed yet.
	Way    Way // from the fix before it
	Stance Stance
	// StepMilli is time that did not pass, though the receiver's clock went forward by it. Where the fix prevails, that
	// was before the first fix of its rival track.
	StepMilli   int64
	RestedMilli int64 // how long the receiver has been at rest
	// SetOffMilli is for a fix that ends a rest mostly by its reported speed. It says how long ago that speed rose.
	SetOffMilli int64

	Gauge
}

// Gauge says how good a fix is.
type Gauge struct {
	StatedAccuracyM float32 // by the receiver's own figures
	ShownAccuracyM  float32 // widened by what its track has shown, but not by any doubt of that track
	JitterM         float32 // by how much each step has lately missed the one before
	RestRadiusM     float32 // how far the receiver could go and not be told from one that stands still

	// GroundSpeedMPS is the reported speed or, where that is missing or the positions deny it, theirs.
	GroundSpeedMPS float32
	SpeedErrorMPS  float32 // of the positions' speed
	SpeedReported  bool
}

// Belief says whether a fix is part of the believed track.
type Belief uint8

// A doubted fix is held as part of a rival track, which may yet prevail.
const (
	Believed Belief = iota
	Doubted
)

// Way says how the receiver came to a fix from the one before it on its track.
type Way uint8

// A line may be drawn only for Travelled. The map's scripts know these by number.
const (
	Travelled  Way = iota // along the line between them
	Jumped                // by no way that it could have gone, so one of the two is wrong
	AfterGap              // unseen: the first fix of a run, or the first after a loss of signal
	Redated               // its clock stepped, so the time between did not pass
	AfterDoubt            // unseen, though fixes kept coming: they were frozen or not believed
)

// Stance says whether the receiver is going anywhere.
type Stance uint8

// In all but UnderWay the receiver counts as at rest.
const (
	UnderWay  Stance = iota
	Standing         // the fix is at the place of rest
	Wandering        // it is away from there, and gets no further
	Leaving          // it is making way from there, and is held until it has left or turns out to wander
)
