package figures

// Tracker is the state of the trail and the events made from it.
type Tracker struct {
	Backlog int    `json:"backlog"` // fixes on the trail
	Lost    uint64 `json:"lost"`    // fixes that overflowed it
	Enters  uint64 `json:"enters"`
	Exits   uint64 `json:"exits"`
	Dwells  uint64 `json:"dwells"`
	Gaps    uint64 `json:"gaps"`
}
