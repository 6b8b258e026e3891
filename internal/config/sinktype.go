package config

import (
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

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

// Presence is how a broker is told that gnssd has come or gone.
type Presence string

// The values of a sink's presence.
const (
	PresenceRetained Presence = "retained"
	PresencePlain    Presence = "plain"
	PresenceOff      Presence = "off"
)

// MQTTVersion is a version of the protocol. Empty is auto.
type MQTTVersion string

// The values of a sink's version.
const (
	MQTT5   MQTTVersion = "5"
	MQTT311 MQTTVersion = "3.1.1"
)

// Sink is one destination. Keys that do not belong to its type are refused.
type Sink struct {
	Type SinkType
	Name string // unique within its consumer; by default the type, then "file-2" and so on

	DefaultName bool // the user typed no name, so it changes with the sink's place in the list

	Path     string // file
	MaxBytes int64  // file: rotate past this size
	Keep     int    // file: rotated files to keep

	Command  []string      // exec
	Attempts int           // exec: runs of one record before it is set aside
	Timeout  time.Duration // exec, webhook, mqtt

	URL      Secret      // webhook, mqtt; a URL may carry a token
	Format   format.Name // webhook, mqtt
	CAFile   string      // webhook, mqtt
	CertFile string      // webhook, mqtt
	KeyFile  string      // webhook, mqtt

	Headers []Header      // webhook
	Body    *format.Body  // webhook: posted in place of the record; may be nil
	HMACKey Secret        // webhook
	Batch   int           // webhook: most records in one request
	Gzip    bool          // webhook
	Linger  time.Duration // webhook: how long a spool's fixes gather; 0 is not at all

	AnswersHTML bool // webhook: a web page is the server's own answer, and no login portal's

	Topic      string        // mqtt; empty is the format's own
	ExactTopic bool          // mqtt: everything goes to Topic itself
	Presence   Presence      // mqtt
	Retain     bool          // mqtt: the broker keeps the latest fix and health
	MaxRate    float64       // mqtt: messages a second; 0 is no limit
	Version    MQTTVersion   // mqtt
	KeepAlive  time.Duration // mqtt
	ALPN       []string      // mqtt
	ClientID   string        // mqtt; empty derives one from the gateway's id
	Username   string        // mqtt
	Password   Secret        // mqtt

	source *value // the sink's section, kept only if it names a secret in a file
}

// Header is one HTTP header of a webhook.
type Header struct {
	Name  string
	Value Secret
}

// presences lists the values of presence that make sense for a format, the default first.
func presences(f *format.Format) []Presence {
	switch {
	case f.Presence == nil:
		return []Presence{PresenceOff}
	case !f.RetainsPresence:
		return []Presence{PresencePlain, PresenceOff}
	}
	return []Presence{PresenceRetained, PresencePlain, PresenceOff}
}

// Carries reports whether the sink's format has a way to say a record of this type. It must be given no other.
func (s Sink) Carries(t record.Type) bool { return format.Named(s.Format).Carries.Has(t) }

// MergesByTime reports whether a spool's fixes and the events must reach the sink in the order of their times.
func (s Sink) MergesByTime() bool { return format.Named(s.Format).ByTime }

// Reread returns the settings with the secrets that their files hold now. On an error it returns s.
func (s Sink) Reread() (Sink, error) {
	if s.source == nil {
		return s, nil
	}
	source := *s.source
	source.secrets = &secrets{}
	now, err := readSink(source)
	if err != nil {
		return s, err
	}
	s.URL = now.URL
	s.Password = now.Password
	s.HMACKey = now.HMACKey
	s.Headers = now.Headers
	s.Body = now.Body
	return s, nil
}
