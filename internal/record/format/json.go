package format

import (
	"bytes"

	"github.com/gnssd/gnssd/internal/record"
)

// These formats hold gnssd's own records, unchanged.
const (
	NDJSON Name = "ndjson"
	JSON   Name = "json"
)

var ndjsonFormat = Format{
	Name: NDJSON, Carries: everyType, Verbatim: true, encode: appendOwnJSON,
	ContentType: "application/x-ndjson", between: "\n", close: "\n", Gzip: true,
}

var jsonFormat = Format{
	Name: JSON, Carries: everyType, Verbatim: true, encode: appendOwnJSON,
	ContentType: "application/json", open: "[", between: ",", close: "]", Gzip: true,
	Topic:    func(gateway string) string { return "gnssd/" + gateway },
	Subtopic: func(t record.Type) string { return "/" + string(t) },
	Presence: func(gateway string, online bool) []byte {
		return appendJSON(nil, struct {
			Type    record.Type `json:"type"`
			Gateway string      `json:"gateway"`
			Online  bool        `json:"online"`
		}{TypeOnline, gateway, online})
	},
	RetainsPresence: true,
}

func appendOwnJSON(dst []byte, line *record.Line, _ *position, _ string) []byte {
	return append(dst, bytes.TrimSuffix(line.JSON, []byte("\n"))...)
}
