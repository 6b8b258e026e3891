package figures

// Sink is one destination and its outbox.
type Sink struct {
	Name        string  `json:"name"`
	Type        string  `json:"type"`
	Down        bool    `json:"down"` // it refused a record or left one unanswered for 5 s
	Error       string  `json:"error,omitempty"`
	Delivered   uint64  `json:"delivered"`
	Failures    uint64  `json:"failures"`
	Backlog     uint64  `json:"backlog"` // events waiting in its outbox
	BacklogAgeS float64 `json:"backlog_age_s"`
	Lost        uint64  `json:"lost"`      // events that passed the outbox's bound
	SetAside    uint64  `json:"set_aside"` // records that it will never take
	Missed      uint64  `json:"missed"`    // fix and status records that went by while it was busy or down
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
	Warnings []string `json:"warnings,omitempty"` // a damaged store set aside, a backlog that no sink owns
	Bytes    int64    `json:"bytes"`
	Commits  uint64   `json:"commits"`

	Unjournaled     uint64 `json:"unjournaled"`       // posts of events that the journal could not take
	SetAsideDropped uint64 `json:"set_aside_dropped"` // records set aside faster than their file could be written
}
