package health

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"strings"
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
