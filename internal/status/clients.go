package status

// Clients is a server for gpsd's or NMEA clients.
type Clients struct {
	Clients int    `json:"clients"`
	Refused uint64 `json:"refused"` // connections past the limit
	Skipped uint64 `json:"skipped"` // reports that a stalled client did not get
}
