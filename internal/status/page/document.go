package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"io"
	"strings"
)

//go:embed web
var web embed.FS

// The scripts share one scope, in this order.
var (
	sharedScripts = []string{"dom.js", "format.js", "camera.js", "track.js", "shapes.js", "labels.js", "paint.js", "markers.js", "gestures.js", "map.js", "events.js", "print.js"}
	liveScripts   = []string{"summary.js", "services.js", "sky.js", "chart.js", "consumers.js", "feed.js", "live.js"}
	reportScripts = []string{"timeline.js", "visits.js", "report.js"}
)

// writeDocument puts a page together as one file, under a policy that lets only its own style and script run, and lets
// them connect only to connectTo. The data must come from encoding/json, which escapes <, > and &.
func writeDocument(w io.Writer, body string, scripts []string, connectTo string, data []byte) error {
	style := assets("theme.css", "layout.css", "live.css", "report.css", "print.css")
	script := "'use strict';\n" + assets(sharedScripts...) + assets(scripts...)
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; connect-src " + connectTo +
		"; style-src " + sourceHash(style) + "; script-src " + sourceHash(script)
	parts := strings.NewReplacer(
		"{{policy}}", policy, "{{style}}", style, "{{script}}", script,
		"{{body}}", strings.Replace(assets(body), "{{map}}", assets("map.html"), 1),
	)
	before, after, _ := strings.Cut(assets("frame.html"), "{{data}}")
	for _, part := range [][]byte{[]byte(parts.Replace(before)), data, []byte(parts.Replace(after))} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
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
