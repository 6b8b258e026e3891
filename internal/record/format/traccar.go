package format

import (
	"cmp"
	"net/url"
	"strconv"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// Traccar is the OsmAnd protocol: one position a request, as a form. It has no events, but a position may
// raise an alarm. Traccar raises none for a position older than its latest, so an event's own time is an attribute.
const Traccar Name = "traccar"

var traccarFormat = Format{
	Name:        Traccar,
	Carries:     record.TypesOf(record.TypeFix, record.TypeEnter, record.TypeExit, record.TypeOverspeed) | alerts,
	ByTime:      true,
	encode:      appendTraccar,
	ContentType: "application/x-www-form-urlencoded", Single: true,
	WhyNoQuery:  "Traccar reads no position from a request whose url has a query",
	RefusalHint: func(gateway string) string { return "check that Traccar has a device with the identifier " + gateway },
}

// These give Traccar's names of alarms. Trouble with the signal that has no name of its own is a fault.
var (
	traccarAlarms = map[record.Type]string{
		record.TypeEnter: "geofenceEnter", record.TypeExit: "geofenceExit", record.TypeOverspeed: "overspeed",
		record.TypeCross: "geofence", record.TypeAlarm: "general", record.TypeSignal: "fault",
	}
	traccarSignalAlarms = map[record.Cause]string{
		record.CauseAntenna: "gpsAntennaCut", record.CauseJamming: "jamming", record.CauseSpoofing: "tampering",
	}
)

// traccarAlarm is empty where trouble has ended, or the position is merely less precise.
func traccarAlarm(e *record.Event) string {
	if e.State == record.StateOK || e.State == record.StateOff || e.State == record.StateDegraded {
		return ""
	}
	return cmp.Or(traccarSignalAlarms[e.Cause], traccarAlarms[e.Type])
}

func appendTraccar(dst []byte, line *record.Line, p *position, gateway string) []byte {
	const knot = 1852.0 / 3600
	form := url.Values{}
	form.Set("id", gateway)
	form.Set("timestamp", strconv.FormatInt(p.time.UnixMilli(), 10))
	number := func(name string, n gnss.Optional, unit float64, places int) {
		if n.Valid {
			form.Set(name, string(record.AppendDecimal(nil, n.Value/unit, places)))
		}
	}
	text := func(name, value string) {
		if value != "" {
			form.Set(name, value)
		}
	}
	number("lat", gnss.Optional{Value: p.lat, Valid: p.known}, 1, 9)
	number("lon", gnss.Optional{Value: p.lon, Valid: p.known}, 1, 9)
	number("speed", p.speedMPS, knot, 2)
	number("bearing", p.courseDeg, 1, 1)
	number("altitude", p.altM, 1, 2)
	number("accuracy", p.accuracyM, 1, 2)
	number("hdop", p.hdop, 1, 2)
	number("sat", p.satellites, 1, 0)

	if e := line.Event; e != nil {
		form.Set("event", string(e.Type))
		form.Set("eventId", e.ID)
		form.Set("eventTime", string(record.AppendTime(nil, e.Time)))
		text("alarm", traccarAlarm(e))
		text("zone", e.Zone)
		text("cause", string(e.Cause))
		text("state", e.State)
		text("side", string(e.Side))
		number("zoneDistance", e.DistanceM, 1, 1) // Traccar has a "distance" of its own.
	}
	return append(dst, form.Encode()...)
}
