// Package page shows where the gateway is and has been: the status page, GET /state, and the report of a replay.
//
// It draws the judged track and the tracker's events, and judges nothing itself. Nothing runs while nobody asks, and
// every buffer is bounded. Package health decides who may ask.
package page

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// maxInside bounds the list of zones that hold the position.
const maxInside = 50

// Page serves the status page and its data. The functions are called from many goroutines.
type Page struct {
	View     *View
	Snapshot func() figures.Health
	Index    func() *spatial.Index
}

// Routes returns the handlers by their patterns. All of them need a guard, since they tell the position.
func (p *Page) Routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /{$}":   servePage,
		"GET /live":  p.serveLive,
		"GET /zones": p.serveZones,
	}
}

var livePage = sync.OnceValue(func() string { return document("live.html", liveScripts, "'self'", nil) })

func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	// This is the one directive that the page cannot carry itself.
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
	_, _ = io.WriteString(w, livePage()) // an error means that the client has gone
}

// live is what the page asks for once a second.
type live struct {
	update
	Health figures.Health `json:"health"`
	Inside []string       `json:"inside"`
}

func (p *Page) serveLive(w http.ResponseWriter, r *http.Request) {
	var seen cursor
	if text := r.URL.Query().Get("seen"); text != "" && json.Unmarshal([]byte(text), &seen) != nil {
		http.Error(w, "seen must be the cursor of an earlier answer", http.StatusBadRequest)
		return
	}
	answer := live{update: p.View.since(time.Now(), seen), Health: p.Snapshot(), Inside: []string{}}
	if answer.Fix != nil {
		var verdict record.Verdict
		p.Index().Exact(answer.Fix.Lon, answer.Fix.Lat, &verdict)
		for _, name := range verdict.Zones[:min(len(verdict.Zones), maxInside)] {
			answer.Inside = append(answer.Inside, shortName(name))
		}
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
