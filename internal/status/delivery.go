package status

// Sink is one destination and what waits for it.
type Sink struct {
	Name        string  `json:"name"`
	Type        string  `json:"type"`
	Down        bool    `json:"down"` // an attempt failed, or a record has waited 5 s on one
	Error       string  `json:"error,omitempty"`
	Delivered   uint64  `json:"delivered"`
	Failures    uint64  `json:"failures"`
	Backlog     uint64  `json:"backlog"` // events waiting in its outbox
	BacklogAgeS float64 `json:"backlog_age_s"`
	Lost        uint64  `json:"lost"`        // events that passed the outbox's bound, or were damaged on disk
	Expired     uint64  `json:"expired"`     // events that waited longer than max_age
	SetAside    uint64  `json:"set_aside"`   // events and spooled fixes that it would not take
	AlreadyHad  uint64  `json:"already_had"` // repeats that the server answered with 409; they count as delivered too
	Missed      uint64  `json:"missed"`      // live fixes and statuses that it did not get

	SetAsideKept     uint64  `json:"set_aside_kept"` // those that wait for `gnssd resend`, from earlier runs too
	SpoolBacklog     uint64  `json:"spool_backlog"`  // fixes waiting for it in the spool
	SpoolBacklogAgeS float64 `json:"spool_backlog_age_s"`

	BytesSent     uint64 `json:"bytes_sent"` // on the network, TLS included
	BytesReceived uint64 `json:"bytes_received"`
	MQTTVersion   string `json:"mqtt_version,omitempty"`
}

// Spool is a spool consumer's backlog on disk.
type Spool struct {
	Backlog     uint64  `json:"backlog"`
	BacklogAgeS float64 `json:"backlog_age_s"`
	Bytes       int64   `json:"bytes"`
	MaxBytes    int64   `json:"max_bytes"`
}

// Store is the state folder.
type Store struct {
	Error    string   `json:"error,omitempty"`    // why state cannot be stored now
	Warnings []string `json:"warnings,omitempty"` // damage, a slow disk, records set aside, a backlog that no sink owns
	Bytes    int64    `json:"bytes"`
	Commits  uint64   `json:"commits"` // writes to the logs

	Unjournaled     uint64 `json:"unjournaled"`       // events that went out before a slow or failed disk had them
	SetAsideDropped uint64 `json:"set_aside_dropped"` // records set aside that their file had no room for
}
