package soak

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

// entry is as much of a record as its format tells.
type entry struct {
	rig.Record
	ahead time.Duration // of the clock that dated it; its times have been put on the host's
	key   string        // tells an event from all others; empty for any other record
	wire  []byte        // as it came
	json  []byte        // gnssd's own, where the format holds that
}

// format reads what gnssd sends as the server for that format would.
type format struct {
	name   string
	read   func(body []byte) ([]entry, error)
	key    func(rig.Record) string
	rounds time.Duration // an event's time
	// restamp takes out of an event what may differ after a crash.
	restamp func(wire []byte) []byte
}

var (
	ndjson      = &format{name: "ndjson", read: readLines, key: byID}
	jsonArray   = &format{name: "json", read: each(readOwn), key: byID}
	thingsBoard = &format{name: "thingsboard", read: each(readThingsBoard), key: byID}
	ownTracks   = &format{name: "owntracks", read: each(readOwnTracks), key: byZoneAndSecond, rounds: time.Second}
	traccar     = &format{name: "traccar", read: readTraccar, key: byID, restamp: withoutTimestamp}
)

func byID(e rig.Record) string { return e.ID }

func byZoneAndSecond(e rig.Record) string {
	return fmt.Sprint(e.Type, " ", e.Zone, " ", clock(e.Time.Round(time.Second)))
}

func readOwn(text []byte) (entry, error) {
	e := entry{wire: text, json: bytes.TrimSpace(text)}
	err := json.Unmarshal(text, &e.Record)
	e.key = e.ID
	return e, err
}

func readLines(body []byte) (entries []entry, err error) {
	for line := range bytes.Lines(body) {
		e, err := readOwn(line)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// each reads a request's array, or a message's one value.
func each(read func([]byte) (entry, error)) func([]byte) ([]entry, error) {
	return func(body []byte) (entries []entry, err error) {
		if !bytes.HasPrefix(body, []byte("[")) {
			body = fmt.Appendf(nil, "[%s]", body)
		}
		var values []json.RawMessage
		if err := json.Unmarshal(body, &values); err != nil {
			return nil, err
		}
		for _, value := range values {
			e, err := read(value)
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
		return entries, nil
	}
}

func readThingsBoard(text []byte) (entry, error) {
	var telemetry struct {
		TS     int64
		Values map[string]json.RawMessage
	}
	if err := json.Unmarshal(text, &telemetry); err != nil {
		return entry{}, err
	}
	if telemetry.Values["latitude"] != nil {
		fix := rig.Record{Type: record.TypeFix, Time: time.UnixMilli(telemetry.TS)}
		fix.Lat = number(string(telemetry.Values["latitude"]))
		fix.Lon = number(string(telemetry.Values["longitude"]))
		return entry{Record: fix}, nil
	}
	for _, value := range telemetry.Values {
		if !bytes.HasPrefix(value, []byte("{")) {
			continue // The signal's state also stands by itself.
		}
		e, err := readOwn(value)
		e.wire = text
		return e, err
	}
	return entry{}, fmt.Errorf("no values in %s", text)
}

// readOwnTracks passes over locations, whose whole seconds do not say which fix they are.
func readOwnTracks(text []byte) (entry, error) {
	var m struct {
		Event, Desc string
		Tst         int64
		Lat, Lon    float64
	}
	if err := json.Unmarshal(text, &m); err != nil || m.Event == "" {
		return entry{}, err
	}
	types := map[string]record.Type{"enter": record.TypeEnter, "leave": record.TypeExit}
	e := rig.Record{Type: types[m.Event], Zone: m.Desc, Time: time.Unix(m.Tst, 0), Lat: m.Lat, Lon: m.Lon}
	return entry{Record: e, key: byZoneAndSecond(e), wire: text}, nil
}

func readTraccar(body []byte) ([]entry, error) {
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, err
	}
	r := rig.Record{
		Type: cmp.Or(record.Type(form.Get("event")), record.TypeFix), ID: form.Get("eventId"), Zone: form.Get("zone"),
		Time: time.UnixMilli(int64(number(form.Get("timestamp")))), Lat: number(form.Get("lat")), Lon: number(form.Get("lon")),
	}
	if r.Type != record.TypeFix {
		r.Time, err = time.Parse(time.RFC3339, form.Get("eventTime"))
	}
	return []entry{{Record: r, key: r.ID, wire: body}}, err
}

func withoutTimestamp(body []byte) []byte {
	form, _ := url.ParseQuery(string(body)) // it has been read before
	form.Del("timestamp")
	return []byte(form.Encode())
}

// number gives 0 for what is none, which no judge accepts as a time or a place.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64)
	return n
}
