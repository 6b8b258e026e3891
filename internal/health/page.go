package health

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/record"
)

//go:embed web
var web embed.FS

// maxInside bounds the list of zones that hold the position.
const maxInside = 50

// The scripts share one scope, in this order.
var (
	sharedScripts = []string{"dom.js", "format.js", "camera.js", "paint.js", "map.js", "events.js"}
	liveScripts   = []string{"summary.js", "sky.js", "chart.js", "consumers.js", "live.js"}
	replayScripts = []string{"replay.js"}
)

// document puts a page together as one file, under a policy that lets only its own style and script run, and lets
// them connect only to connectTo. The data must come from encoding/json, which escapes <, > and &.
func document(body string, scripts []string, connectTo string, data []byte) string {
	style, script := assets("theme.css", "layout.css"), "'use strict';\n"+assets(sharedScripts...)+assets(scripts...)
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; connect-src " + connectTo +
		"; style-src " + sourceHash(style) + "; script-src " + sourceHash(script)
	// A Replacer never looks into what it has put in, so nothing in the data is taken for a marker.
	return strings.NewReplacer(
		"{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{data}}", string(data),
		"{{body}}", strings.Replace(assets(body), "{{map}}", assets("map.html"), 1),
	).Replace(assets("frame.html"))
}

func assets(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		content, err := web.ReadFile("web/" + name)
		if err != nil {
			panic(err) // the names are constants, and the files are part of the binary
		}
		text.Write(content)
	}
	return text.String()
}

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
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

func (s *Server) serveLive(w http.ResponseWriter, r *http.Request) {
	var seen cursor
	if text := r.URL.Query().Get("seen"); text != "" && json.Unmarshal([]byte(text), &seen) != nil {
		http.Error(w, "seen must be the cursor of an earlier answer", http.StatusBadRequest)
		return
	}
	answer := live{update: s.options.View.look(time.Now(), seen), Health: s.options.Snapshot(), Inside: []string{}}
	if answer.Fix != nil {
		var verdict record.Verdict
		s.options.Index().Exact(answer.Fix.Lon, answer.Fix.Lat, &verdict)
		for _, name := range verdict.Zones[:min(len(verdict.Zones), maxInside)] {
			answer.Inside = append(answer.Inside, shortName(name))
		}
	}
	writeJSON(w, http.StatusOK, answer)
}

// serveZones draws the zones in bbox=WEST,SOUTH,EAST,NORTH. The longitudes may pass 180.
func (s *Server) serveZones(w http.ResponseWriter, r *http.Request) {
	var b orb.Bound
	_, err := fmt.Sscanf(r.URL.Query().Get("bbox"), "%g,%g,%g,%g", &b.Min[0], &b.Min[1], &b.Max[0], &b.Max[1])
	if err != nil || !isDrawable(b) {
		http.Error(w, "bbox must be WEST,SOUTH,EAST,NORTH in degrees, at most 360 wide", http.StatusBadRequest)
		return
	}
	writeJSON(w, http.StatusOK, drawView(s.options.Index(), b))
}
