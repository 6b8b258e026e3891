// Package config reads gnssd's YAML strictly, and is the only user of viper.
// A Config that it returns is complete: defaults filled in, paths absolute, every value in range.
// Its errors name the file, line and key, and never hold a secret. It opens no device, zone file or sink.
package config

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Config is a whole configuration.
type Config struct {
	Digest       string // the start of the SHA-256 of the file; empty if there is none
	Gateway      string // empty if unset
	Receiver     Receiver
	Layers       []ZoneSource
	ZonesRefresh time.Duration // how often a URL is polled
	Geofence     Geofence
	Ladder       Ladder
	Consumers    []Consumer
	Outbox       Outbox
	HTTP         HTTP
	GPSD         Server
	NMEA         Server
	Chrony       Chrony
	NTRIP        NTRIP
	Recorder     Recorder
	StateDir     string
	LogLevel     string // debug, info, warn or error

	// UnreadSecrets has a line for each secret that Overrides.SecretsOptional left empty, saying which and why.
	UnreadSecrets []string
}

// Receiver says where the receiver is and how to treat it.
type Receiver struct {
	Device       string
	Baud         int     // 0 is auto
	Protocol     string  // auto, none, ubx, mtk, airoha, casic or sirf
	RateHz       float64 // 0 leaves the receiver's own rate
	ExpectWithin time.Duration
	Start        []string // a command that is run before each attempt to open the device
	Init         [][]byte // whole messages, sent at each connect
}

// Geofence says when events fire.
type Geofence struct {
	MarginM *float64      // nil is auto
	Dwell   time.Duration // 0 is none
	MaxGap  time.Duration

	MinRateHz     float64 // the receiver is not slowed below this while zones make events
	SpeedLimitMPS float64 // 0 is none
	StopAfter     time.Duration

	Signal Signal
}

// Signal says when the signal counts as lost or degraded.
type Signal struct {
	LostAfter  time.Duration
	MinQuality gnss.Quality // QualityGPS, which every fix meets, if unset
}

// DefaultLostAfter is signal.lost_after where it is not set.
const DefaultLostAfter = 30 * time.Second

// Geometry says how zones are checked while a consumer is degraded.
type Geometry string

// The values of ladder.geometry.
const (
	GeometryAuto     Geometry = "auto"
	GeometryEnvelope Geometry = "envelope"
	GeometryExact    Geometry = "exact"
)

// Ladder says when a consumer changes mode.
type Ladder struct {
	DegradeAt    float64
	RecoverAt    float64
	Sustained    time.Duration
	RestoreAfter time.Duration
	Geometry     Geometry
}

// Policy says what a full queue does with another fix.
type Policy string

// The values of a consumer's policy.
const (
	DropOldest Policy = "drop_oldest"
	DropNewest Policy = "drop_newest"
	Spool      Policy = "spool"
)

// Consumer is one stream of records with a budget of its own.
type Consumer struct {
	Name          string
	Gateway       string // the configuration's
	LatencyBudget time.Duration
	Policy        Policy
	Capacity      int
	CapacityWhy   string // the arithmetic behind Capacity, for `gnssd check`
	Workers       int
	Sample        time.Duration // 0 writes every fix
	Burst         int
	MinRateHz     float64
	MinRateSet    bool          // by the user, rather than derived
	PromiseWithin time.Duration // 0 is unset
	TickWithin    time.Duration // 0 is unset
	MaxBytes      int64         // bounds a spool
	Types         record.Types  // emit
	Named         record.Types  // those that emit names one by one or as "event"; none if it is unset
	Zones         []string      // patterns; none lets every zone through
	MaxAge        time.Duration // 0 is unset
	SimplifyM     float64       // 0 is unset
	Heartbeat     time.Duration
	Omit          record.FieldSet // of fix records
	Sinks         []Sink
}

// HandOver is the part of the budget that is set aside for passing a position on to each of several sinks.
func (c Consumer) HandOver() time.Duration {
	if len(c.Sinks) > 1 {
		return c.LatencyBudget / 10
	}
	return 0
}

// Sync says when events are synced to disk, relative to their delivery.
type Sync string

// The values of outbox.sync.
const (
	SyncBefore Sync = "before"
	SyncAfter  Sync = "after"
)

// Outbox bounds the events that wait for each sink.
type Outbox struct {
	MaxBytes int64
	Sync     Sync
}

// HTTP is the health endpoint and the status page.
type HTTP struct {
	Listen string // empty serves nothing
	Token  Secret
}

// Server is the server for gpsd's clients, or for NMEA's.
type Server struct {
	Listen string // empty serves nothing
}

// Chrony is where the receiver's time goes.
type Chrony struct {
	Socket string // empty gives no time
}

// NTRIP is where corrections come from.
type NTRIP struct {
	URL          Secret // ntrip:// or ntrips://; empty takes none
	SendPosition bool
}

// Recorder keeps the receiver's bytes.
type Recorder struct {
	Dir      string // empty records nothing
	MaxBytes int64
}

// Emitted returns the types that any consumer emits.
func (c *Config) Emitted() (types record.Types) {
	for i := range c.Consumers {
		types |= c.Consumers[i].Types
	}
	return types
}
