package format

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/gnssd/gnssd/internal/record"
)

// ThingsBoard is ThingsBoard's telemetry. Each record states its time, or a backlog would be stamped on arrival.
const ThingsBoard Name = "thingsboard"

var thingsBoardFormat = Format{
	Name:        ThingsBoard,
	Carries:     everyType &^ record.TypesOf(record.TypeStatus),
	encode:      appendThingsBoard,
	ContentType: "application/json", open: "[", between: ",", close: "]",
	Topic:    func(string) string { return "v1/devices/me/telemetry" }, // It acknowledges and drops any other topic.
	Subtopic: func(record.Type) string { return "" },
}

type telemetry struct {
	UnixMilli int64                      `json:"ts"`
	Values    map[string]json.RawMessage `json:"values"`
}

// notTelemetry is the fields of a fix that ThingsBoard has in another way, or has no use for.
var notTelemetry = record.FieldsOf("type", "consumer", "gateway", "time", "lat", "lon", "age_ms")

func appendThingsBoard(dst []byte, line *record.Line, p *position, _ string) []byte {
	if e := line.Event; e != nil {
		return appendJSON(dst, telemetry{e.Time.UnixMilli(), eventValues(e, line.JSON)})
	}
	if h := line.Health; h != nil {
		return appendJSON(dst, telemetry{h.Time.UnixMilli(), map[string]json.RawMessage{"health": line.JSON}})
	}
	values := map[string]json.RawMessage{ // the names that its maps and geofence rules look for
		"latitude": record.AppendDecimal(nil, p.lat, 9), "longitude": record.AppendDecimal(nil, p.lon, 9),
	}
	for field := range line.Fields(notTelemetry) {
		values[field.Name] = field.AppendJSON(nil, line)
	}
	return appendJSON(dst, telemetry{p.time.UnixMilli(), values})
}

// eventValues stores an event whole. ThingsBoard keeps one value for a key and a time, so events of one moment must
// differ in key. The signal's state also has one key to itself, for a dashboard or an alarm rule to follow.
func eventValues(e *record.Event, whole json.RawMessage) map[string]json.RawMessage {
	key := string(e.Type)
	if e.Type == record.TypeSignal {
		return map[string]json.RawMessage{key: appendJSON(nil, e.State), key + ":" + e.State: whole}
	}
	if subject := cmp.Or(e.Zone, string(e.Cause)); subject != "" {
		key = fmt.Sprintf("%s:%.240s", key, subject) // it stores keys of up to 255 characters
	}
	return map[string]json.RawMessage{key: whole}
}
