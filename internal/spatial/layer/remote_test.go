package layer

import (
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/geofence/tracker"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

const secret = "s3cret"

// TestMain trusts httptest's certificate in the way that a user trusts a private one.
func TestMain(m *testing.M) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	file, err := os.CreateTemp("", "ca")
	if err != nil {
		log.Fatal(err)
	}
	err = pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := errors.Join(err, file.Close(), os.Setenv("SSL_CERT_FILE", file.Name())); err != nil {
		log.Fatal(err)
	}
	defer os.Remove(file.Name())
	m.Run()
}

// fleet serves one layer with an ETag. While the layer is "", it is down.
type fleet struct {
	url         string
	layer       atomic.Value
	notModified atomic.Int64
}

func newFleet(t *testing.T, layer string) *fleet {
	f := &fleet{}
	f.layer.Store(layer)
	f.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		layer := f.layer.Load().(string)
		etag := etagOf(layer)
		switch {
		case layer == "" || r.URL.Query().Get("key") != secret:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.Header.Get("If-None-Match") == etag:
			f.notModified.Add(1)
			w.WriteHeader(http.StatusNotModified)
		default:
			w.Header().Set("ETag", etag)
			fmt.Fprint(w, layer)
		}
	}) + "/" + secret + "/fleet.geojson?key=" + secret
	return f
}

func etagOf(layer string) string { return strconv.Quote(shortHash(layer)) }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a poll that is cancelled breaks off its handshake
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func (f *fleet) options(t *testing.T) Options {
	return Options{Layers: sources(f.url), CacheDir: t.TempDir() + "/layers", Refresh: 50 * time.Millisecond}
}

func TestURLIsPolledAndBootsOffline(t *testing.T) {
	t.Parallel()
	f := newFleet(t, squares("a"))
	o := f.options(t)
	w := newWatching(t, o).run()
	w.untilZones("fleet/a")
	w.until("a 304", func() bool { return f.notModified.Load() > 0 })
	f.layer.Store(squares("b"))
	w.untilZones("fleet/b")
	f.layer.Store("<html>Log in to use this network")
	w.untilError("/.../fleet.geojson: line 1")
	if w.zones() != "fleet/b" {
		t.Errorf("a broken download left %q", w.zones())
	}
	w.stop()

	f.layer.Store("")
	if w = newWatching(t, o); w.zones() != "fleet/b" {
		t.Errorf("booted offline with %q", w.zones())
	}
	w.run().untilError("503")
	seen := f.notModified.Load()
	f.layer.Store(squares("b"))
	w.untilStates("failed", "ok")
	if f.notModified.Load() == seen || w.Report().Reloads != 0 {
		t.Errorf("the ETag was not kept: %+v", w.Report())
	}
}

func TestURLWithNeitherCopyNorServer(t *testing.T) {
	t.Parallel()
	f := newFleet(t, "")
	o := f.options(t)
	local := t.TempDir() + "/site.json"
	write(t, local, squares("a"))
	o.Layers, o.Refresh = append(o.Layers, sources(local)...), time.Hour
	w := newWatching(t, o)
	if w.zones() != "site/a" || !strings.Contains(w.Report().Error, "fleet.geojson") {
		t.Errorf("started with %q and %+v", w.zones(), w.Report())
	}
	w.run()
	f.layer.Store(squares("b"))
	w.untilZones("fleet/b site/a")
	f.layer.Store(squares("c"))
	w.Reload()
	w.untilZones("fleet/c site/a")
}

func TestURLThatIsOutOfReachEndsNoVisit(t *testing.T) {
	t.Parallel()
	here := track.Point{Moment: track.Moment{Place: gnss.Place{Lon: 1, Lat: 1}}}
	visits := tracker.New(parse(t, "fleet.json", squares("a")).Index, tracker.Settings{})
	if events := visits.Step(&here, nil); len(events) != 1 {
		t.Fatalf("got %v, want an enter", events)
	}
	_, err := NewWatcher(t.Context(), newFleet(t, "").options(t), visits.SetIndex, func(record.Status) {})
	must(t, err)
	if events := visits.Step(&here, nil); len(events) > 0 {
		t.Errorf("got %v", events)
	}
}

// The copies here have the name and the form that the first release gave them.
func TestStoredCopyIsUsedOrReplaced(t *testing.T) {
	stored := func(etag, text string) string {
		return fmt.Sprintf("%08x\n%s\n%s", crc32.ChecksumIEEE([]byte(text)), etag, text)
	}
	for name, c := range map[string]struct{ file, atStart string }{
		"sound":               {stored(`"1"`, squares("x")), "fleet/x"},
		"damaged":             {"0\n\n" + squares("x"), "fleet/a"},
		"refused but current": {stored(etagOf(squares("a")), "{}"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, squares("a"))
			o := f.options(t)
			write(t, o.CacheDir+"/layer-0.cache", "of a former URL")
			hash := sha256.Sum256([]byte(f.url))
			path := fmt.Sprintf("%s/layer-%x.cache", o.CacheDir, hash[:12])
			write(t, path, c.file)
			w := newWatching(t, o)
			if w.zones() != c.atStart {
				t.Errorf("started with %q", w.zones())
			}
			w.run().untilZones("fleet/a")
			w.until("the copy", func() bool {
				files, _ := filepath.Glob(o.CacheDir + "/*")
				text, _ := os.ReadFile(path)
				return len(files) == 1 && strings.HasSuffix(string(text), squares("a"))
			})
		})
	}
}

func TestLayerThatCannotBeCachedIsUsed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, squares("a"))
	o := f.options(t)
	write(t, o.CacheDir, "a file in the folder's place")
	w := newWatching(t, o).run()
	w.until("the zones", func() bool { return w.zones() == "fleet/a" })
	w.untilError("no copy of it can be kept")
	must(t, os.Remove(o.CacheDir))
	w.untilZones("fleet/a")
}

func TestURLRefusalsKeepTheSecret(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("plain http was used") }))
	defer plain.Close()
	gone := httptest.NewTLSServer(nil)
	gone.Close()
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/plain.json":
			http.Redirect(w, r, plain.URL+"/"+secret, http.StatusFound)
		case "/loop.json":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/malformed.json":
			w.Header().Set("Location", "%zz"+secret)
			w.WriteHeader(http.StatusFound)
		case "/echo.json":
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprintln(conn, r.URL)
			_ = conn.Close()
		case "/large.json":
			w.Header().Set("Content-Length", strconv.Itoa(maxDownloadBytes+1))
		case "/short.json":
			w.Header().Set("Content-Length", "9")
		case "/" + secret + "/metres.json":
			fmt.Fprint(w, `{"type":"FeatureCollection","crs":"EPSG:3857","features":[]}`)
		default:
			http.NotFound(w, r)
		}
	})
	for source, want := range map[string]string{
		base + "/plain.json":                 "redirects to plain http",
		base + "/loop.json":                  "without end",
		base + "/malformed.json":             "malformed",
		base + "/echo.json":                  "is not HTTP",
		base + "/large.json":                 "64 MiB",
		base + "/short.json":                 "broke off",
		base + "/" + secret + "/metres.json": "download it as metres.json",
		base + "/missing.json":               "404 Not Found",
		base + "/" + secret:                  "#site.geojson",
		base + "/%zz" + secret:               "malformed",
		gone.URL + "/a.json":                 "refused",
		plain.URL + "/a.json":                "must be https",
	} {
		source = strings.Replace(source, "://", "://user:"+secret+"@", 1) + "?key=" + secret
		_, err := Load(t.Context(), Options{Layers: sources(source)})
		if wantError(t, err, want); strings.Contains(err.Error(), secret) {
			t.Errorf("the secret shows: %v", err)
		}
	}
}

func TestFragmentNamesALayer(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/export" {
			http.Redirect(w, r, "/moved", http.StatusFound)
		} else if r.Referer() == "" {
			fmt.Fprint(w, kmlYard)
		}
	})
	set, err := Load(t.Context(), Options{Layers: sources(base + "/export?key=" + secret + "#depots.kml")})
	must(t, err)
	if got := zonesHere(set.Index); got != "depots/Süd" {
		t.Errorf("got %q", got)
	}
}

func TestNextPoll(t *testing.T) {
	var waits []time.Duration
	var wait, retry time.Duration
	offline := io.ErrUnexpectedEOF
	for _, err := range []error{offline, offline, offline, offline, offline, offline, offline, nil, badLayer{offline}, offline} {
		wait, retry = nextPoll(err, retry, time.Hour)
		waits = append(waits, wait)
	}
	if got := fmt.Sprint(waits); got != "[2s 4s 8s 16s 32s 1m0s 1m0s 1h0m0s 1h0m0s 2s]" {
		t.Errorf("got %s", got)
	}
}

func TestLastModifiedSavesTheDownload(t *testing.T) {
	t.Parallel()
	var asked, sent atomic.Int64
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1); r.Header.Get("If-Modified-Since") == "" {
			sent.Add(1)
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(squares("a")))
	})
	w := newWatching(t, Options{Layers: sources(base + "/fleet.json"), Refresh: time.Millisecond}).run()
	w.until("three polls", func() bool { return asked.Load() >= 3 })
	if w.untilZones("fleet/a"); sent.Load() != 1 {
		t.Errorf("downloaded %d times", sent.Load())
	}
}

func TestRetryAfter(t *testing.T) {
	const date = "Mon, 01 Jan 2001 10:00:00 GMT"
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "Mon, 01 Jan 2001 11:00:00 GMT": time.Hour, "999999999": maxRetryAfter, "soon": firstRetry, "0": firstRetry,
	} {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", date)
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		_, err := Load(t.Context(), Options{Layers: sources(base + "/a.json")})
		if wait, _ := nextPoll(err, 0, time.Minute); wait != want {
			t.Errorf("%s: waits %v after %v", header, wait, err)
		}
	}
}

func TestPages(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") })
	names := []string{"a", "b", "c", "d", "e"}
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		from, _ := strconv.Atoi(query.Get("offset") + query.Get("resultOffset"))
		kind, more := strings.TrimSuffix(r.URL.Path[1:], ".json"), ""
		if _, password, _ := r.BasicAuth(); password != secret || kind == "failing" && from > 0 {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		if kind == "stuck" {
			from = 0
		}
		to := min(from+2, len(names))
		switch {
		case to == len(names):
		case kind == "arcgis" || kind == "stuck":
			more = `"properties":{"exceededTransferLimit":true},`
		case kind == "away":
			more = fmt.Sprintf(`"links":[{"rel":"next","href":%q}],`, elsewhere)
		case kind == "unlinked":
			more = `"numberMatched":5,"numberReturned":2,`
		case kind == "short" && from > 0:
		default:
			more = fmt.Sprintf(`"numberMatched":5,"links":[{"rel":"next","href":"https://%s%s?offset=%d"}],`, r.Host, r.URL.Path, to)
		}
		fmt.Fprint(w, strings.Replace(squares(names[from:to]...), "{", "{"+more, 1))
	})
	for kind, want := range map[string]string{
		"ogc": "", "arcgis": "", "failing": "page 2: the server answered 500", "stuck": "same page again",
		"away": "same https host", "short": "only 4 of 5", "unlinked": "2 of 5 features and no link",
	} {
		source := strings.Replace(base, "://", "://user:"+secret+"@", 1) + "/" + kind + ".json?where=1%3D1"
		set, err := Load(t.Context(), Options{Layers: sources(source)})
		if want == "" {
			if must(t, err); namesOf(set) != "a|b|c|d|e" {
				t.Errorf("%s: got %s", kind, namesOf(set))
			}
		} else if wantError(t, err, want); set.Index.Len() > 0 {
			t.Errorf("%s: some pages were used", kind)
		}
	}
}
