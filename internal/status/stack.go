package status

// ChronyState says whether chronyd is being given the time.
type ChronyState string

// The states of the feed to chronyd.
const (
	ChronyWaiting ChronyState = "waiting" // for a fix with a time that can be trusted
	ChronyOK      ChronyState = "ok"
	ChronyDown    ChronyState = "down" // the socket takes no samples; Detail says why
)

// Chrony is the feed to chronyd's SOCK refclock.
type Chrony struct {
	State    ChronyState `json:"state"`
	Detail   string      `json:"detail,omitempty"`
	Samples  uint64      `json:"samples"`
	Failures uint64      `json:"failures"` // samples that the socket did not take
	OffsetS  float64     `json:"offset_s"` // the receiver's time less the host's, at the last sample
}

// Trouble says whether health should warn.
func (c *Chrony) Trouble() bool { return c.State == ChronyDown }

// CorrectionsState says whether corrections reach the receiver.
type CorrectionsState string

// The states of the NTRIP client. Detail explains all but the first two.
const (
	CorrectionsConnecting CorrectionsState = "connecting" // the first attempt has no outcome yet
	CorrectionsOK         CorrectionsState = "ok"
	CorrectionsSilent     CorrectionsState = "silent"  // connected, and no corrections come
	CorrectionsRefused    CorrectionsState = "refused" // the caster turned down the user or the mount
	CorrectionsDown       CorrectionsState = "down"    // the caster cannot be reached, or hung up
	CorrectionsBlocked    CorrectionsState = "blocked" // they come, and the receiver's port does not take them all
)

// Corrections is the stream from an NTRIP caster to the receiver.
type Corrections struct {
	State       CorrectionsState `json:"state"`
	Detail      string           `json:"detail,omitempty"`
	BytesPerS   float64          `json:"bytes_per_s"`
	AgeS        *float64         `json:"age_s,omitempty"` // since the receiver was last given a message
	Messages    uint64           `json:"messages"`        // given to the receiver
	Bytes       uint64           `json:"bytes"`
	Dropped     uint64           `json:"dropped"` // messages that the port could not take in time
	Connections uint64           `json:"connections"`
}

// Trouble says whether health should warn.
func (c *Corrections) Trouble() bool {
	return c.State != CorrectionsOK && c.State != CorrectionsConnecting
}
