package config

import "time"

// key is one setting: its name, its default as a user would type it, and how to read it.
type key struct {
	name      string
	byDefault string // empty if unset or derived
	set       func(value) error
}

// into stores what parse reads.
func into[T any](setting *T, parse parser[T]) func(value) error {
	return func(v value) (err error) {
		*setting, err = parse(v)
		return err
	}
}

func names(keys []key) []string {
	list := make([]string, len(keys))
	for i, k := range keys {
		list[i] = k.name
	}
	return list
}

// Limits, all well above real use.
const (
	day          = 24 * time.Hour
	mostBytes    = 1 << 40
	mostCapacity = 100_000
	mostRateHz   = 1000
	mostEntries  = 64   // consumers, a consumer's sinks, a webhook's headers
	mostWords    = 1024 // sources of zones, a command's arguments
)

// keys lists the settings outside lists. They are read in this order: a consumer needs the receiver's rate.
func (c *Config) keys() []key {
	return []key{
		{"gateway", "", into(&c.Gateway, identifier)},
		{"receiver.device", "", into(&c.Receiver.Device, device)},
		{"receiver.baud", "auto", into(&c.Receiver.Baud, wordOr("auto", integer(300, 4_000_000)))},
		{"receiver.protocol", "auto", into(&c.Receiver.Protocol, oneOf("auto", "none", "ubx", "mtk", "airoha", "casic", "sirf"))},
		{"receiver.rate_hz", "", into(&c.Receiver.RateHz, number(0.01, mostRateHz))},
		{"receiver.expect_within", "3s", into(&c.Receiver.ExpectWithin, duration(10*time.Millisecond, day))},
		{"receiver.start", "", into(&c.Receiver.Start, command)},
		{"receiver.init", "", into(&c.Receiver.Init, listOf(mostWords, receiverMessage))},
		{"zones", "", into(&c.Layers, listOf(mostWords, zoneSource))},
		{"zones_refresh", "5m", into(&c.ZonesRefresh, duration(100*time.Millisecond, 30*day))},
		{"geofence.margin_m", "auto", into(&c.Geofence.MarginM, wordOr("auto", pointerTo(number(0, 100_000))))},
		{"geofence.dwell", "", into(&c.Geofence.Dwell, duration(0, 365*day))},
		{"geofence.max_gap", "15s", into(&c.Geofence.MaxGap, duration(10*time.Millisecond, day))},
		{"geofence.min_rate_hz", "2", into(&c.Geofence.MinRateHz, number(0.01, mostRateHz))},
		{"geofence.speed_limit", "", into(&c.Geofence.SpeedLimitMPS, speed)},
		{"geofence.stop_after", "1m", into(&c.Geofence.StopAfter, duration(time.Second, 365*day))},
		{"signal.lost_after", DefaultLostAfter.String(), into(&c.Geofence.Signal.LostAfter, duration(time.Second, day))},
		{"signal.min_quality", "", into(&c.Geofence.Signal.MinQuality, leastQuality)},
		{"ladder.degrade_at", "0.70", into(&c.Ladder.DegradeAt, number(0.01, 1))},
		{"ladder.recover_at", "0.30", into(&c.Ladder.RecoverAt, number(0.001, 1))},
		{"ladder.sustained", "30s", into(&c.Ladder.Sustained, duration(time.Millisecond, 365*day))},
		{"ladder.restore_after", "1m", into(&c.Ladder.RestoreAfter, duration(time.Millisecond, 365*day))},
		{"ladder.geometry", "auto", into(&c.Ladder.Geometry, oneOf(GeometryAuto, GeometryEnvelope, GeometryExact))},
		{"consumers", "", each(c.addConsumer)},
		{"outbox.max_bytes", "64MiB", into(&c.Outbox.MaxBytes, size(1<<10))},
		{"outbox.sync", "before", into(&c.Outbox.Sync, oneOf(SyncBefore, SyncAfter))},
		{"http.listen", "127.0.0.1:2948", into(&c.HTTP.Listen, wordOr("off", listenAddress))},
		{"http.token", "", into(&c.HTTP.Token, oneLineSecret)},
		{"gpsd.listen", "off", into(&c.GPSD.Listen, wordOr("off", listenAddress))},
		{"nmea.listen", "off", into(&c.NMEA.Listen, wordOr("off", listenAddress))},
		{"chrony.socket", "", into(&c.Chrony.Socket, absolutePath)},
		{"ntrip.url", "", into(&c.NTRIP.URL, secretURL("ntrip", "ntrips"))},
		{"ntrip.send_position", "false", into(&c.NTRIP.SendPosition, yesOrNo)},
		{"recorder.dir", "", into(&c.Recorder.Dir, absolutePath)},
		{"recorder.max_bytes", "256MiB", into(&c.Recorder.MaxBytes, size(64<<10))},
		{"state_dir", "", into(&c.StateDir, absolutePath)},
		{"log_level", "info", into(&c.LogLevel, oneOf("debug", "info", "warn", "error"))},
	}
}

// each calls add for every entry of a list of sections.
func each(add func(value) error) func(value) error {
	return func(v value) error {
		items, err := v.items(mostEntries)
		if err != nil {
			return err
		}
		for _, item := range items {
			if isNull(item.node) {
				return item.errorf(`is empty; fill it in, or remove its "-"`)
			}
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	}
}
