// Package status defines the snapshot that /healthz, /metrics, the status page and `gnssd status` all show.
// Each part is filled in by the package that owns it. A snapshot never holds a position or a secret.
package status

// Status says how well the daemon is as a whole.
type Status string

// The values of Status, from best to worst.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

// Health is one snapshot of the daemon.
type Health struct {
	Status      Status              `json:"status"`
	Reasons     []string            `json:"reasons"`
	Version     string              `json:"version"`
	UptimeS     float64             `json:"uptime_s"`
	Signal      Signal              `json:"signal"`
	Receiver    Receiver            `json:"receiver"`
	Rate        Rate                `json:"rate"`
	Zones       Zones               `json:"zones"`
	Tracker     Tracker             `json:"tracker"`
	Consumers   map[string]Consumer `json:"consumers"`
	Store       Store               `json:"store"`
	GPSD        *Clients            `json:"gpsd,omitempty"`
	NMEA        *Clients            `json:"nmea,omitempty"`
	Chrony      *Chrony             `json:"chrony,omitempty"`
	Corrections *Corrections        `json:"corrections,omitempty"`
	Recorder    *Recorder           `json:"recorder,omitempty"`
	LogsDropped uint64              `json:"logs_dropped"`
}
