package status

// SignalState says how far the position can be relied on.
type SignalState string

// The states of the signal, from best to worst.
const (
	SignalOK       SignalState = "ok"
	SignalDegraded SignalState = "degraded" // fixes are below min_quality
	SignalSuspect  SignalState = "suspect"  // fixes come, but their place or their time may be false
	SignalLost     SignalState = "lost"     // there is no fix to believe
)

// SignalCause says why the signal is not ok.
type SignalCause string

// Why the signal is lost.
const (
	CauseNoFix        SignalCause = "no_fix"
	CauseSilent       SignalCause = "silent"
	CauseDisconnected SignalCause = "disconnected"
	CauseAntenna      SignalCause = "antenna"
	CauseJamming      SignalCause = "jamming"
)

// Why it is suspect or degraded.
const (
	CauseJump     SignalCause = "jump"
	CauseSpoofing SignalCause = "spoofing"
	CauseClock    SignalCause = "clock"
	CauseQuality  SignalCause = "quality"
)

// Quality is a fix's, named as in records, or NoQuality.
type Quality string

// NoQuality is the quality while there is no fix.
const NoQuality Quality = "none"

// Signal is the state of the signal, and the figures of the latest epoch. They are null where it gave none.
type Signal struct {
	State      SignalState `json:"state"`
	Cause      SignalCause `json:"cause,omitempty"`
	Quality    Quality     `json:"quality"`
	Satellites *float64    `json:"satellites"` // in use
	HDOP       *float64    `json:"hdop"`
	AccuracyM  *float64    `json:"accuracy_m"`
}

// Trouble says whether the state is any but ok.
func (s Signal) Trouble() bool { return s.State != SignalOK && s.State != "" }

// Blind says whether there is no position to believe. A false clock leaves the position as it is.
func (s Signal) Blind() bool {
	return s.State == SignalLost || s.State == SignalSuspect && s.Cause != CauseClock
}
