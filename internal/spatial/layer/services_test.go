package layer

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
)

func withID(id, feature string) string { return strings.Replace(feature, "{", `{"id":`+id+",", 1) }

func TestThinPagesLoseAndRepeatNothing(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		pageSize := 1 + random.IntN(40)
		rows := make([]string, 150) // "" for one that the filter drops
		kept := 0
		for i := range rows {
			if random.IntN(int(seed)+1) == 0 && (i < 50 || i > 90) {
				rows[i] = withID(strconv.Itoa(i), featureOf(""))
				kept++
			}
		}
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			from, _ := strconv.Atoi(r.URL.Query().Get("resultOffset"))
			to := min(from+pageSize, len(rows))
			page := collectionOf(strings.Fields(strings.Join(rows[from:to], " "))...)
			fmt.Fprintf(w, `{"exceededTransferLimit":%t,%s`, to < len(rows), page[1:])
		})
		set, err := Load(t.Context(), Options{Layers: sources(base + "/a.json?resultRecordCount=20")})
		must(t, err)
		if set.Index.Len() != kept || len(set.Layers[0].Notes) > 0 {
			t.Errorf("seed %d: got %+v, want %d zones", seed, set.Layers, kept)
		}
	}
}

func TestAnswerThatDiffersOnlyInPassingIsNoChange(t *testing.T) {
	var asked atomic.Int64
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		n := asked.Add(1)
		yard := withID(fmt.Sprintf(`"site.fid--3a5c9e1f_18c2b7d40a%d_-7ff0"`, n), featureOf(`"name":"yard"`))
		fmt.Fprintf(w, `{"timeStamp":"%d",%s`, n, collectionOf(yard)[1:])
	})
	w := newWatching(t, Options{Layers: sources(base + "/site.json"), Refresh: time.Millisecond}).run()
	w.until("four polls", func() bool { return asked.Load() >= 4 })
	if w.zones() != "site/yard" || w.Report().Reloads > 0 {
		t.Errorf("got %q and %+v", w.zones(), w.Report())
	}
}

func TestAnswerThatLacksAZoneIsAskedForAgain(t *testing.T) {
	answers := []string{squares("a", "b"), squares("b"), squares("a", "b", "c")}
	var asked atomic.Int64
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answers[min(asked.Add(1), 3)-1]) })
	w := newWatching(t, Options{Layers: sources(base + "/site.json"), Refresh: time.Hour})
	w.pollers[0].firstWait = 0
	w.run().untilZones("site/a site/b site/c")
	w.stop()
	if w.Report().Reloads != 1 {
		t.Errorf("the short answer came into force: %+v", w.Report())
	}
}

func TestHeadersGoToTheConfiguredHostAlone(t *testing.T) {
	store := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == "" {
			fmt.Fprint(w, squares("a"))
		}
	})
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Key") != secret:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/site.json":
			http.Redirect(w, r, "/moved", http.StatusFound)
		default:
			http.Redirect(w, r, store, http.StatusFound)
		}
	})
	source := config.ZoneSource{Path: base + "/site.json", Headers: []config.Header{{Name: "x-key", Value: secret}}}
	set, err := Load(t.Context(), Options{Layers: []config.ZoneSource{source}})
	must(t, err)
	if namesOf(set) != "a" {
		t.Errorf("got %s", namesOf(set))
	}
	source.CAFile = t.TempDir() + "/ca.pem"
	_, err = Load(t.Context(), Options{Layers: []config.ZoneSource{source}})
	wantError(t, err, "ca_file")
}

func TestContentCRS(t *testing.T) {
	for system, isLayer := range map[string]bool{"OGC/1.3/CRS84": true, "OGC/0/CRS84h": true, "EPSG/0/4326": false, "EPSG/0/3857": false} {
		base := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Crs", "<http://www.opengis.net/def/crs/"+system+">")
			fmt.Fprint(w, squares("a"))
		})
		_, err := Load(t.Context(), Options{Layers: sources(base + "/a.json")})
		if (err == nil) != isLayer {
			t.Errorf("%s: got %v", system, err)
		}
	}
}
