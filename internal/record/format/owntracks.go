package format

import (
	"math"
	"net/http"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// ownTracksUser is the user that every gateway belongs to; the gateway is the device.
const ownTracksUser = "gnssd"

// OwnTracks speaks as the OwnTracks apps do, to their Recorder or to Home Assistant.
const OwnTracks Name = "owntracks"

var ownTracksFormat = Format{
	Name:        OwnTracks,
	Carries:     record.TypesOf(record.TypeFix, record.TypeEnter, record.TypeExit) | alerts,
	encode:      appendOwnTracks,
	ContentType: "application/json", Single: true, Path: "/pub",
	Header: func(gateway string) http.Header {
		return http.Header{"X-Limit-U": {ownTracksUser}, "X-Limit-D": {gateway}}
	},
	Topic: func(gateway string) string { return "owntracks/" + ownTracksUser + "/" + gateway },
	Subtopic: func(t record.Type) string {
		if t == record.TypeEnter || t == record.TypeExit {
			return "/event"
		}
		return ""
	},
	Presence: func(_ string, online bool) []byte {
		if online { // OwnTracks has no such message, so nothing would ever replace a retained will.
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
	Label     string   `json:"poi,omitempty"`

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
		m.Lat = new(math.Round(p.lat*1e9) / 1e9)
		m.Lon = new(math.Round(p.lon*1e9) / 1e9)
	}
	if e := line.Event; e != nil && !alerts.Has(e.Type) {
		m.Type = "transition"
		m.Time = e.Time.Round(time.Second).Unix()
		m.Region = e.Zone
		m.RegionMade = m.Time // required, and not known
		m.Trigger = "c"       // a geofence, as opposed to a beacon
		m.Event = "enter"
		if e.Type == record.TypeExit {
			m.Event = "leave"
		}
		return appendJSON(dst, m)
	}
	m.Type = "location"
	m.Time = p.time.Round(time.Second).Unix()
	if line.Event != nil {
		m.Label = line.Sentence(gateway)
	}
	m.InRegions = p.zones
	m.AltM = rounded(p.altM, 1)
	m.SpeedKMH = rounded(p.speedMPS, 3.6)
	m.CourseDeg = rounded(p.courseDeg, 1)
	return appendJSON(dst, m)
}

func rounded(n gnss.Optional, scale float64) *int {
	if !n.Valid {
		return nil
	}
	return new(int(math.Round(n.Value * scale)))
}
