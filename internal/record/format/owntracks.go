package sink

import (
	"math"
	"net/http"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// ownTracksUser is the user that every gateway belongs to; the gateway is the device.
const ownTracksUser = "gnssd"

// ownTracksFormat speaks as the OwnTracks apps do, to their Recorder or to Home Assistant.
var ownTracksFormat = format{
	encode:      appendOwnTracks,
	contentType: "application/json", single: true, path: "/pub",
	header: func(gateway string) http.Header {
		return http.Header{"X-Limit-U": {ownTracksUser}, "X-Limit-D": {gateway}}
	},
	topic: func(gateway string) string { return "owntracks/" + ownTracksUser + "/" + gateway },
	subtopic: func(t record.Type) string {
		if t == record.TypeEnter || t == record.TypeExit {
			return "/event"
		}
		return ""
	},
	presence: func(_ string, online bool) []byte {
		if online {
			return nil
		}
		return appendJSON(nil, ownTracksMessage{Type: "lwt", Time: time.Now().Unix()})
	},
}

type ownTracksMessage struct {
	Type      string   `json:"_type"`
	Time      int64    `json:"tst"`
	TrackerID string   `json:"tid,omitempty"`
	Lat       *float64 `json:"lat,omitempty"`
	Lon       *float64 `json:"lon,omitempty"`
	AccuracyM int      `json:"acc,omitempty"`

	AltM      *int     `json:"alt,omitempty"`
	SpeedKMH  *int     `json:"vel,omitempty"`
	CourseDeg *int     `json:"cog,omitempty"`
	InRegions []string `json:"inregions,omitempty"`

	Event      string `json:"event,omitempty"`
	Region     string `json:"desc,omitempty"`
	RegionMade int64  `json:"wtst,omitempty"`
	Trigger    string `json:"t,omitempty"`
}

func appendOwnTracks(dst []byte, line *record.Line, p *position, gateway string) []byte {
	m := ownTracksMessage{
		TrackerID: gateway[max(0, len(gateway)-2):],
		AccuracyM: max(1, int(math.Ceil(p.accuracyM.Value))), // Home Assistant drops what has an accuracy of 0
	}
	if p.known {
		m.Lat, m.Lon = new(math.Round(p.lat*1e9)/1e9), new(math.Round(p.lon*1e9)/1e9)
	}
	if e := line.Event; e != nil {
		m.Type, m.Time, m.Event, m.Region = "transition", e.Time.Round(time.Second).Unix(), "enter", e.Zone
		m.RegionMade = m.Time // required, and not known
		m.Trigger = "c"       // a geofence, as opposed to a beacon
		if e.Type == record.TypeExit {
			m.Event = "leave"
		}
		return appendJSON(dst, m)
	}
	m.Type, m.Time, m.InRegions = "location", p.time.Round(time.Second).Unix(), p.zones
	m.AltM, m.SpeedKMH, m.CourseDeg = rounded(p.altM, 1), rounded(p.speedMPS, 3.6), rounded(p.courseDeg, 1)
	return appendJSON(dst, m)
}

func rounded(n gnss.Optional, scale float64) *int {
	if !n.Valid {
		return nil
	}
	return new(int(math.Round(n.Value * scale)))
}
