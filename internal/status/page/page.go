// Package page shows where the gateway is and has been: the status page, GET /state, and the report of a replay.
//
// It draws the judged track and the tracker's events, and judges nothing itself. Nothing runs while nobody asks, and
// every buffer is bounded. Package health decides who may ask.
package page

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/status"
)

// maxInside bounds the list of zones that hold the position.
const maxInside = 50

// Page serves the status page and its data. The functions are called from many goroutines.
type Page struct {
	Gateway  string // its name
	View     *View
	Snapshot func() status.Health
	Index    func() *spatial.Index
	State    func() geofence.State
	// ExpectWithin is the age at which a fix is stale.
	ExpectWithin time.Duration
}

// Routes returns the handlers by their patterns. All of them need a guard, since they tell the position.
func (p *Page) Routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /{$}":           servePage,
		"GET /live":          p.serveLive,
		"GET /zones":         p.serveZones,
		"GET /zones/corners": func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, corners(p.Index())) },
		"GET /state":         func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, p.state()) },
	}
}

func (p *Page) state() State { return newState(p.State(), time.Now(), p.ExpectWithin) }

func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	// This is the one directive that the page cannot carry itself.
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
	_ = writeDocument(w, "live.html", liveScripts, "'self'", nil) // an error means that the client has gone
}

// live is what the page asks for once a second.
type live struct {
	update
	Gateway    string        `json:"gateway"`
	Health     status.Health `json:"health"`
	State      State         `json:"state"`
	MoreInside int           `json:"more_inside"` // the visits past maxInside
}

func (p *Page) serveLive(w http.ResponseWriter, r *http.Request) {
	var seen cursor
	if text := r.URL.Query().Get("seen"); text != "" {
		if err := json.Unmarshal([]byte(text), &seen); err != nil {
			http.Error(w, "seen must be the cursor of an earlier answer", http.StatusBadRequest)
			return
		}
	}
	answer := live{update: p.View.since(time.Now(), seen), Gateway: p.Gateway, Health: p.Snapshot(), State: p.state()}
	inside := answer.State.Inside
	answer.State.Inside = inside[:min(len(inside), maxInside)]
	answer.MoreInside = len(inside) - len(answer.State.Inside)
	for i, visit := range answer.State.Inside {
		answer.State.Inside[i].Zone = shortName(visit.Zone)
	}
	for i, alarm := range answer.State.Alarms {
		answer.State.Alarms[i].Zone = shortName(alarm.Zone)
	}
	writeJSON(w, answer)
}

// serveZones draws the zones in bbox=WEST,SOUTH,EAST,NORTH. The longitudes may pass 180.
func (p *Page) serveZones(w http.ResponseWriter, r *http.Request) {
	var b orb.Bound
	_, err := fmt.Sscanf(r.URL.Query().Get("bbox"), "%g,%g,%g,%g", &b.Min[0], &b.Min[1], &b.Max[0], &b.Max[1])
	if err != nil || !isDrawable(b) {
		http.Error(w, "bbox must be WEST,SOUTH,EAST,NORTH in degrees, at most 360 wide", http.StatusBadRequest)
		return
	}
	writeJSON(w, drawView(p.Index(), b))
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // an error means that the client has gone
}
