package config

import "time"

// SinkType is a kind of destination.
type SinkType string

// The values of a sink's type.
const (
	Stdout  SinkType = "stdout"
	File    SinkType = "file"
	Exec    SinkType = "exec"
	Webhook SinkType = "webhook"
	MQTT    SinkType = "mqtt"
)

// Sink is one destination. Keys that do not belong to its type are refused.
type Sink struct {
	Type SinkType
	Name string // unique within its consumer; by default the type, then "file-2" and so on

	Path     string // file
	MaxBytes int64  // file: rotate past this size
	Keep     int    // file: rotated files to keep

	Command  []string      // exec
	Attempts int           // exec: runs of one record before it is set aside
	Timeout  time.Duration // exec, webhook, mqtt

	URL      Secret // webhook, mqtt; a URL may carry a token
	CAFile   string // webhook, mqtt
	CertFile string // webhook, mqtt
	KeyFile  string // webhook, mqtt

	Headers []Header // webhook
	HMACKey Secret   // webhook
	Batch   int      // webhook: most records in one request

	Topic    string // mqtt; empty is gnssd/GATEWAY-ID
	ClientID string // mqtt; empty derives one from the gateway's id
	Username string // mqtt
	Password Secret // mqtt
}

// Header is one HTTP header of a webhook.
type Header struct {
	Name  string
	Value Secret
}
