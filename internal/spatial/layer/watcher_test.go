package layer

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// watching is a Watcher and what it has handed over.
type watching struct {
	*Watcher
	t     *testing.T
	index atomic.Pointer[spatial.Index]
	stop  func()

	statusMu sync.Mutex
	states   []string
}

func newWatching(t *testing.T, o Options) *watching {
	t.Helper()
	w := &watching{t: t}
	var err error
	w.Watcher, err = NewWatcher(t.Context(), o, w.index.Store, func(s record.Status) {
		w.statusMu.Lock()
		defer w.statusMu.Unlock()
		w.states = append(w.states, s.State)
	})
	must(t, err)
	w.catalog.grace = 20 * time.Millisecond
	return w
}

func (w *watching) run() *watching {
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	w.stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(w.stop)
	return w
}

func (w *watching) zones() string { return zonesHere(w.index.Load()) }

func (w *watching) until(what string, holds func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("waited in vain for %s: zones %q, report %+v", what, w.zones(), w.Report())
		}
	}
}

func (w *watching) untilZones(want string) {
	w.t.Helper()
	w.until(want, func() bool { return w.zones() == want && w.Report().Error == "" })
}

func (w *watching) untilError(part string) {
	w.t.Helper()
	w.until(part, func() bool { return strings.Contains(w.Report().Error, part) })
}

func (w *watching) untilStates(want ...string) {
	w.t.Helper()
	w.until(strings.Join(want, ", "), func() bool {
		w.statusMu.Lock()
		defer w.statusMu.Unlock()
		return slices.Equal(w.states, want)
	})
}

func relink(t *testing.T, target, link string) {
	t.Helper()
	must(t, os.Symlink(target, link+".new"))
	must(t, os.Rename(link+".new", link))
}

func TestWatcherSeesEveryWayOfSaving(t *testing.T) {
	// Each way makes DIR/conf/site.json a layer with one zone of the given name.
	for name, save := range map[string]func(t *testing.T, dir, zone string){
		"in place": func(t *testing.T, dir, zone string) { write(t, dir+"/conf/site.json", squares(zone)) },
		"rename over": func(t *testing.T, dir, zone string) {
			write(t, dir+"/conf/.draft", squares(zone))
			must(t, os.Rename(dir+"/conf/.draft", dir+"/conf/site.json"))
		},
		"rename away": func(t *testing.T, dir, zone string) {
			_ = os.Rename(dir+"/conf/site.json", dir+"/conf/site.json~") // there is none at first
			write(t, dir+"/conf/site.json", squares(zone))
		},
		"file link": func(t *testing.T, dir, zone string) {
			write(t, dir+"/store/"+zone, squares(zone))
			must(t, os.MkdirAll(dir+"/conf", 0o755))
			relink(t, dir+"/store/"+zone, dir+"/conf/site.json")
		},
		"behind a link": func(t *testing.T, dir, zone string) {
			write(t, dir+"/store/text", squares(zone))
			if os.Mkdir(dir+"/conf", 0o755) == nil {
				relink(t, "../store/text", dir+"/conf/site.json")
			}
		},
		"Kubernetes": func(t *testing.T, dir, zone string) {
			write(t, dir+"/conf/.."+zone+"/site.json", squares(zone))
			relink(t, ".."+zone, dir+"/conf/..data")
			_ = os.Symlink("..data/site.json", dir+"/conf/site.json") // made once
		},
		"release link": func(t *testing.T, dir, zone string) {
			write(t, dir+"/releases/"+zone+"/site.json", squares(zone))
			relink(t, "releases/"+zone, dir+"/conf")
		},
		"folder renamed": func(t *testing.T, dir, zone string) {
			write(t, dir+"/new/site.json", squares(zone))
			_ = os.Rename(dir+"/conf", dir+"/before-"+zone) // there is none at first
			must(t, os.Rename(dir+"/new", dir+"/conf"))
		},
		"folder made again": func(t *testing.T, dir, zone string) {
			must(t, os.RemoveAll(dir+"/conf"))
			write(t, dir+"/conf/site.json", squares(zone))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			save(t, dir, "a")
			file := newWatching(t, Options{Layers: sources(dir + "/conf/site.json")}).run()
			folder := newWatching(t, Options{Layers: sources(dir + "/conf")}).run()
			for _, zone := range []string{"b", "c"} {
				save(t, dir, zone)
				file.untilZones("site/" + zone)
				folder.untilZones("site/" + zone)
			}
		})
	}
}

func TestWatcherFollowsAFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newWatching(t, Options{Layers: sources(dir)}).run()
	write(t, dir+"/a.json", squares("x"))
	write(t, dir+"/b.kml", kmlYard)
	w.untilZones("a/x b/Süd")
	must(t, os.Remove(dir+"/a.json"))
	w.untilZones("b/Süd")
}

func TestBrokenOrMissingFileChangesNothing(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/site.json"
	write(t, path, squares("a"))
	w := newWatching(t, Options{Layers: sources(path)}).run()
	first := w.index.Load()

	write(t, path, squares("b")[:40])
	w.untilError("site.json: the file ends too soon")
	must(t, os.Remove(path))
	w.untilError("no such file")
	write(t, path, squares("a"))
	w.untilStates("failed", "ok")
	if report := w.Report(); w.index.Load() != first || report.Reloads != 0 || report.Count != 1 || report.Error != "" {
		t.Errorf("the index was swapped, or the report is wrong: %+v", report)
	}

	write(t, path, squares("b", "c"))
	w.until("one reload", func() bool { return w.Report().Reloads == 1 && w.Report().Count == 2 })
}

func TestReloadNeedsNoEventAndNoGraceTime(t *testing.T) {
	t.Parallel()
	path := t.TempDir() + "/site.json"
	write(t, path, squares("a"))
	w := newWatching(t, Options{Layers: sources(path)})
	w.catalog.grace = time.Hour
	w.notifier.close()
	w.notifier = notifier{} // as on a network file system
	write(t, path, squares("b"))
	w.Reload()
	w.Reload()
	w.run().untilZones("site/b")
}

func TestOnlyAMissingPathStopsTheStart(t *testing.T) {
	path := t.TempDir() + "/site.json"
	_, err := NewWatcher(t.Context(), Options{Layers: sources(path)}, nil, nil)
	wantError(t, err, "site.json: no such file")
	write(t, path, "{")
	w := newWatching(t, Options{Layers: sources(path)}).run()
	if w.untilError("site.json"); !w.index.Load().Awaits("site/a") {
		t.Error("its visits would end")
	}
	if r := w.Report(); len(r.Broken) != 1 || r.Broken[0].Name != "site" || r.Broken[0].Error != r.Error {
		t.Errorf("the broken layers are %+v", r.Broken)
	}
}

func TestOtherFilesAreOfNoConcern(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/conf/site.json", squares("a"))
	write(t, dir+"/zones/more.json", squares("a"))
	p := makePlan([]string{dir + "/conf/site.json", dir + "/zones"})
	if p[dir+"/conf"]&watched != 0 {
		t.Error("a log beside a layer would wake the daemon")
	}
	for name, want := range map[string]bool{
		"/conf/site.json": true, "/conf": true, "/zones/new.kmz": true,
		"/conf/other.json": false, "/state.db": false, "/zones/events.jsonl": false, "/zones/.more.json.swp": false,
	} {
		if got := p.concerns(fsnotify.Event{Name: dir + name}); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestLoopOfLinksIsAnError(t *testing.T) {
	path := t.TempDir() + "/site.json"
	must(t, os.Symlink("site.json", path))
	_, err := NewWatcher(t.Context(), Options{Layers: sources(path)}, nil, nil)
	wantError(t, err, "site.json: too many levels")
}
