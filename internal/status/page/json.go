package page

import (
	"math"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/visits"
)

// This file has events, visits and satellites in the form that the scripts read. Times are Unix milliseconds.

// maxNameBytes keeps a layer with whole documents for names from swelling the page.
const maxNameBytes = 200

type eventJSON struct {
	Type        record.Type  `json:"type"`
	Zone        string       `json:"zone,omitempty"`
	Cause       record.Cause `json:"cause,omitempty"`
	Time        int64        `json:"time"`
	DateAssumed bool         `json:"date_assumed,omitempty"`
	Since       *int64       `json:"since,omitempty"`
	Lon         *float64     `json:"lon,omitempty"`
	Lat         *float64     `json:"lat,omitempty"`
	State       string       `json:"state,omitempty"`
	Side        record.Side  `json:"side,omitempty"`
	DistanceM   *float64     `json:"distance_m,omitempty"`

	// RanS is how long gnssd had been running when a restart's gap ended. Only the live page knows it.
	RanS float64 `json:"ran_s,omitempty"`

	// An overspeed's figures are in the unit of its limit.
	Limit    *float64 `json:"limit,omitempty"`
	MaxSpeed *float64 `json:"max_speed,omitempty"`
	Unit     string   `json:"unit,omitempty"`
}

func newEventJSON(e *record.Event) eventJSON {
	j := eventJSON{
		Type: e.Type, Zone: shortName(e.Zone), Cause: e.Cause, State: e.State, Side: e.Side, DistanceM: orNull(e.DistanceM),
		Time: e.Time.UnixMilli(), DateAssumed: e.DateAssumed, Since: milliOrNull(e.Since),
	}
	if e.LimitMPS.Valid {
		unit, mps := record.LimitUnit(e.LimitMPS.Value)
		j.Unit = unit
		j.Limit = new(rounded(e.LimitMPS.Value/mps, 3))
		j.MaxSpeed = orNull(gnss.Optional{Value: e.MaxSpeedMPS.Value / mps, Valid: e.MaxSpeedMPS.Valid})
	}
	if e.HasPosition() {
		j.Lon, j.Lat = new(rounded(e.Lon, 8)), new(rounded(e.Lat, 8))
	}
	return j
}

type visitJSON struct {
	Zone    string `json:"zone"`
	Entered *int64 `json:"entered"`
	Left    *int64 `json:"left"`
	Certain bool   `json:"certain"`
}

func newVisitJSON(v visits.Visit) visitJSON {
	return visitJSON{Zone: shortName(v.Zone), Entered: milliOrNull(v.Entered), Left: milliOrNull(v.Left), Certain: v.Certain}
}

type tripJSON struct {
	Began     *int64   `json:"began"`
	Ended     *int64   `json:"ended"`
	DistanceM *float64 `json:"distance_m"`
	From      string   `json:"from"`
	To        string   `json:"to"`
	Certain   bool     `json:"certain"`
}

func newTripJSON(t visits.Trip) tripJSON {
	j := tripJSON{
		Began: milliOrNull(t.Began), Ended: milliOrNull(t.Ended), Certain: t.Certain,
		From: shortName(strings.Join(t.From, "; ")), To: shortName(strings.Join(t.To, "; ")),
	}
	if t.DistanceM.Valid {
		j.DistanceM = new(t.DistanceM.Value)
	}
	return j
}

type satelliteJSON struct {
	System       gnss.System `json:"system"`
	PRN          int         `json:"prn"`
	ElevationDeg *float64    `json:"elevation_deg"`
	AzimuthDeg   *float64    `json:"azimuth_deg"`
	SignalDBHz   *float64    `json:"signal_dbhz"`
	Used         bool        `json:"used"`
}

func newSatelliteJSON(s gnss.Satellite) satelliteJSON {
	return satelliteJSON{s.System, s.PRN, orNull(s.ElevationDeg), orNull(s.AzimuthDeg), orNull(s.SignalDBHz), s.Used}
}

func rounded(value float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(value*scale) / scale
}

func orNull(o gnss.Optional) *float64 {
	if !o.Valid {
		return nil
	}
	return new(rounded(o.Value, 3))
}

func milliOrNull(t time.Time) *int64 {
	if t.IsZero() {
		return nil
	}
	return new(t.UnixMilli())
}

func shortName(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	return strings.ToValidUTF8(name[:maxNameBytes], "") + "…"
}
