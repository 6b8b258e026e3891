package figures

// GPSD is the server for gpsd's clients.
type GPSD struct {
	Clients int    `json:"clients"`
	Refused uint64 `json:"refused"` // connections past the limit
	Skipped uint64 `json:"skipped"` // reports that a stalled client did not get
}
