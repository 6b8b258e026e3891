package status

// RateState says what gnssd has done to the receiver's rate.
type RateState string

// The states of rate control.
const (
	RateUntouched   RateState = "untouched"   // there has been no rate to set
	RateChanging    RateState = "changing"    // probing, commanding or waiting for the fixes to bear it out
	RateNormal      RateState = "normal"      // at rate_hz, or back at the receiver's own rate
	RateLowered     RateState = "lowered"     // slowed by sustained overload
	RateUnsupported RateState = "unsupported" // a change is wanted and could not be made; Detail says why
	RateUnconfirmed RateState = "unconfirmed" // only in status records: a start or a stop may have left the receiver slow
)

// Rate is what rate control is doing.
type Rate struct {
	State    RateState `json:"state"`
	Detail   string    `json:"detail,omitempty"`
	Protocol string    `json:"protocol,omitempty"`  // once known
	NormalHz float64   `json:"normal_hz,omitempty"` // what a restore returns to
	TargetHz float64   `json:"target_hz,omitempty"`
	Changes  uint64    `json:"changes"`
	Failures uint64    `json:"failures"`
}
