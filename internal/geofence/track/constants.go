package track

import "math"

// These are all the figures that the judge goes by. Times are in seconds. An accuracy is a horizontal RMS error, and
// "stated" is the receiver's own. A memory is the time in which two thirds of a running mean are forgotten.
const (
	// plainM is the best accuracy that a fix without corrections has on a road, whatever its HDOP.
	plainM = 3.3
	// restMPS is the speed under which a receiver may be standing.
	restMPS = 0.5
	// coarseMPS is the speed under which many receivers report no course, an old one, or a speed of 0.
	coarseMPS = 1

	// What a step may be and still fit its track (step.go).
	noiseAccuracies  = 3 * math.Sqrt2 // three times the RMS difference between two fixes
	minNoiseM        = 0.5            // some RTK receivers round positions to 0.2 m
	stepShare        = 0.25           // of its own length
	accelerationMPS2 = 3              // brisk, for a road vehicle or a drone
	fastestMPS       = 300            // an airliner
	unknownMPS       = 60             // where nothing is known of the speed
	recentMemory     = 1              // of the velocity that predicts the next step

	// How long a rival must last (rival.go).
	patienceS      = 0.5 // times the square of its excess, in noises
	briefPatienceS = 10  // for a step of the clock; the most for a small jump, or among scattered fixes
	mostPatienceS  = 900
	lineM          = 100 // a jump of more than this is never noise, unless the receiver says so
	provenS        = 60  // a track that has lasted this long is remembered when it loses
	worseTimes     = 3   // the accuracy, as when RTK falls to float
	veryPoorM      = 100 // an accuracy that is this poor, and
	veryPoorTimes  = 10  // so many times the track's, is that of a guess

	// Steps of the clock (clock.go).
	clockJitterMilli = 1000 // a step back that is none: a Magellan eXplorist 210 takes 3 ms, a Telit HE910 300 ms
	sameTimeOfDayS   = 60
	walkingMPS       = 0.4 // a receiver that goes this fast, before and after, did not stand for hours between
	oneFixOnM        = 2

	// Accuracy, jitter and speed (gauge.go).
	straySumMemory  = 10
	strayPeakMemory = 90
	strayShare      = 0.8 // the accuracy that goes with the peak of that sum
	swerveMPS2      = 5   // what a brisk start looks like, against a mean velocity that lags
	swerveTimes     = 3   // with no speed, only the third of an error that is faster than a swerve shows
	reflectionM     = 500 // a longer jump is no reflection, and says nothing of the fixes round it
	reckoningShare  = 0.05
	reckoningMPS    = 0.1 // a gyroscope drifts even at a standstill
	jitterMemory    = 10
	jitterCutM      = 25 // one step counts for this much at most, beyond three times the jitter so far
	speedMemory     = 1.5
	speedBaseS      = 3 // the span of the positions' speed
	deniedShare     = 0.4
	deniedForS      = 5

	// Coming to rest (leash.go).
	leashAccuracies = 2
	minLeashM       = 0.3
	mostLeashM      = 30  // by a widened accuracy
	slowdown        = 3   // a receiver that has slowed by this factor has stopped
	slowingShare    = 0.5 // of a low pace, or else
	slowingMPS      = 0.2 // this, is what the positions must fall to as well
	leastLeashS     = 15  // to find that out from the positions
	mostLeashS      = 95  // which a plain fix takes at 0.07 m/s

	// Leaving a place of rest (rest.go). A unit is the stated accuracy, kept between minUnitM and plainM.
	minUnitM        = 0.1
	playAccuracies  = 1.5 // within the play, fixes are the believed place
	mostPlayM       = 10
	radiusUnits     = 12
	radiusPoors     = 20 // "poor" is the greater of the scatter and the stated accuracy, less plainM
	mostRadiusM     = 150
	stayShare       = 0.4 // of the radius: a receiver that stays beyond this has moved
	leastStayS      = 30
	mostStayS       = 300
	vouchedTimes    = 4    // so often counts each metre that the speed vouches for
	makingWayMPS    = 0.05 // outward, or else it is wander
	stalledS        = 20   // with no new headway, after which fixes that are not sound are wander
	anchorS         = 10   // the weight of the place of arrival
	youngShare      = 0.15 // of poor counts at first, so as not to swallow the way between two traffic lights
	grownS          = 400  // and all of it after this long in one haunt
	speedlessShare  = 0.5  // of the radius counts at first, where no speed says that the receiver stands
	poorMPS         = 0.2  // for each metre of poor, so much of the speed vouches for nothing
	accuracyMemory  = 10   // a position recovers later than its HDOP does
	roughnessMemory = 30
	roughTimes      = 2.5 // the speed vouches for what it reads above so many times its roughness

	// The sky (scatter.go).
	bendS         = 10
	bendCut       = 10  // stated accuracies, for one bend
	scatterTimes  = 2.5 // the RMS bend
	scatterPriorS = 120 // of a sound sky, to begin with
	scatterMemory = 1200
	hauntM        = 300 // a receiver that gets this far is under another sky

	// The margin (moment.go).
	marginAccuracies = 3
	minMarginM       = 0.25
	maxShownMarginM  = 40 // by a widened accuracy; a wider margin delays exits, and saves few

	// How far inside a zone a poor fix must be (moment.go).
	jitterFreeM = plainM // with less, a phone in a city misses more visits than it is spared false ones
	statedFreeM = 6
	mostDepthM  = 20

	// bearsOutMilli is the longest gap after which a departure bears out the fixes that were held before it (track.go).
	bearsOutMilli = 60_000
	// maxHeld bounds each buffer of fixes (held.go).
	maxHeld = 1024
)
