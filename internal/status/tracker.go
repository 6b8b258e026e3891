package status

// Tracker is the state of the trail and the events made from it.
type Tracker struct {
	Backlog  int    `json:"backlog"`   // fixes on the trail
	Lost     uint64 `json:"lost"`      // fixes that overflowed it
	Doubted  uint64 `json:"doubted"`   // fixes that were not believed when they came
	BorneOut uint64 `json:"borne_out"` // those of them whose track then prevailed
	Held     int    `json:"held"`      // fixes that wait to be believed, or to turn out as strays or wander
	Thinned  uint64 `json:"thinned"`   // held fixes that were left out, to keep that bounded

	Enters     uint64 `json:"enters"`
	Exits      uint64 `json:"exits"`
	Dwells     uint64 `json:"dwells"`
	Gaps       uint64 `json:"gaps"`
	Approaches uint64 `json:"approaches"`
	Overspeeds uint64 `json:"overspeeds"` // that began
	Stops      uint64 `json:"stops"`
	Moves      uint64 `json:"moves"`
	Crosses    uint64 `json:"crosses"`
	Signals    uint64 `json:"signals"`
	Alarms     uint64 `json:"alarms"` // that were on, repeats included
}
