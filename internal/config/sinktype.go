package config

import (
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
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

// Format is the shape in which a webhook or a broker gets records.
type Format string

// The values of a sink's format.
const (
	NDJSON      Format = "ndjson"
	JSON        Format = "json"
	Traccar     Format = "traccar"
	OwnTracks   Format = "owntracks"
	ThingsBoard Format = "thingsboard"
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

	URL      Secret // webhook, mqtt; a URL may carry a token
	Format   Format // webhook, mqtt
	CAFile   string // webhook, mqtt
	CertFile string // webhook, mqtt
	KeyFile  string // webhook, mqtt

	Headers []Header      // webhook
	HMACKey Secret        // webhook
	Batch   int           // webhook: most records in one request
	Gzip    bool          // webhook
	Linger  time.Duration // webhook: how long a spool's fixes gather; 0 is not at all

	AnswersHTML bool // webhook: a web page is the server's own answer, and no login portal's

	Topic      string        // mqtt; empty is the format's own
	ExactTopic bool          // mqtt: everything goes to Topic itself
	Presence   Presence      // mqtt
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

// formatRules is what configuration and delivery must know of a format. Package sink encodes it.
type formatRules struct {
	name     Format
	sinks    []SinkType
	carries  record.Types
	presence []Presence // those that make sense, the default first
	gzip     bool       // its servers may take a compressed request
	byTime   bool       // its servers ignore what is older than the latest position
}

var everyType = record.TypesOf(record.AllTypes...)

var formats = []formatRules{
	{name: NDJSON, sinks: []SinkType{Webhook}, carries: everyType, gzip: true},
	{
		name: JSON, sinks: []SinkType{Webhook, MQTT}, carries: everyType, gzip: true,
		presence: []Presence{PresenceRetained, PresencePlain, PresenceOff},
	},
	{
		name: Traccar, sinks: []SinkType{Webhook}, byTime: true,
		carries: record.TypesOf(record.TypeFix, record.TypeEnter, record.TypeExit, record.TypeOverspeed),
	},
	{
		name: OwnTracks, sinks: []SinkType{Webhook, MQTT}, carries: record.TypesOf(record.TypeFix, record.TypeEnter, record.TypeExit),
		presence: []Presence{PresencePlain, PresenceOff}, // nothing would ever replace a retained will
	},
	{
		name: ThingsBoard, sinks: []SinkType{Webhook, MQTT}, carries: everyType &^ record.TypesOf(record.TypeStatus),
		presence: []Presence{PresenceOff},
	},
}

// rules are NDJSON's for the sinks that have no format key.
func (f Format) rules() *formatRules {
	return &formats[max(0, slices.IndexFunc(formats, func(r formatRules) bool { return r.name == f }))]
}

// Carries reports whether the sink's format has a way to say a record of this type. It must be given no other.
func (s Sink) Carries(t record.Type) bool { return s.Format.rules().carries.Has(t) }

// MergesByTime reports whether a spool's fixes and the events must reach the sink in the order of their times.
func (s Sink) MergesByTime() bool { return s.Format.rules().byTime }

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
	s.URL, s.Password, s.HMACKey, s.Headers = now.URL, now.Password, now.HMACKey, now.Headers
	return s, nil
}
