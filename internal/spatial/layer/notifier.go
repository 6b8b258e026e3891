package layer

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

// maxLinks is the kernel's own limit on the symlinks in one path.
const maxLinks = 40

// A role says why a path matters. One path may have several.
type role uint8

const (
	onTheWay role = 1 << iota // an event that names it may have changed a layer
	watched                   // the kernel reports on it and, if it is a folder, on what it holds
	ofLayers                  // a folder in which any map file is a layer
)

// A plan is the paths on which the layers depend, free of symlinks but for their last part.
//
// A watch on a folder wakes the daemon for each write to any file in it, and logs often lie beside layers. So a plan
// watches each layer's own file, which also tells of being replaced, and a folder only where there is no other way.
type plan map[string]role

func makePlan(paths []string) plan {
	p := plan{}
	for _, path := range paths {
		p.add(path)
		files, _ := layerFiles(path) // the load that follows says what is wrong
		for _, file := range files {
			if file != path {
				p.add(file)
			}
		}
	}
	return p
}

// add walks a path as the kernel would, to learn which symlinks it passes and where it ends.
func (p plan) add(path string) {
	at := "/"
	if !filepath.IsAbs(path) {
		dir, _ := syscall.Getwd() // unlike $PWD, free of symlinks; without one, the load fails too
		path = dir + "/" + path
	}
	for links := 0; path != "" && links <= maxLinks; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(at, name)
		p[next] |= onTheWay
		target, err := os.Readlink(next)
		switch {
		case err == nil: // only its folder tells when a symlink is replaced
			p[at] |= watched
			links++
			path = target + "/" + path
			if filepath.IsAbs(target) {
				at = "/"
			}
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission): // only its folder tells when it appears
			p[at] |= watched
			return
		default:
			at = next
		}
	}
	p[at] |= watched
	if info, err := os.Stat(at); err == nil && info.IsDir() {
		p[at] |= ofLayers
	} else if folder := filepath.Dir(at); p[folder]&watched == 0 {
		p[filepath.Dir(folder)] |= watched // to see the file's folder replaced
	}
}

// concerns reports whether an event may have changed a layer.
func (p plan) concerns(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	if p[path]&onTheWay != 0 {
		return true
	}
	return p[filepath.Dir(path)]&ofLayers != 0 && format.IsMapFile(filepath.Base(path))
}

// A notifier tells of changes to the files as they were when it was made. Its zero value tells of none.
type notifier struct {
	plan    plan
	watcher *fsnotify.Watcher
	events  <-chan fsnotify.Event
	errors  <-chan error
	missed  bool // something changed while it was being set up
}

// newNotifier gives a usable notifier even with an error, which then says what goes unseen.
func newNotifier(paths []string) (notifier, error) {
	if len(paths) == 0 {
		return notifier{}, nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return notifier{}, cannotWatch(paths[0], err)
	}
	n := notifier{plan: makePlan(paths), watcher: watcher, events: watcher.Events, errors: watcher.Errors}
	for path, role := range n.plan {
		if role&watched == 0 {
			continue
		}
		addErr := watcher.Add(path)
		switch {
		case addErr == nil, errors.Is(addErr, fs.ErrNotExist):
		case errors.Is(addErr, fs.ErrPermission):
			_ = watcher.Add(filepath.Dir(path)) // to hear of the chmod that cures it, if that folder may be read
		default:
			err = cannotWatch(path, addErr)
		}
	}
	n.missed = !maps.Equal(n.plan, makePlan(paths))
	return n, err
}

func cannotWatch(path string, err error) error {
	return fmt.Errorf("%s: cannot watch for changes (%w); raise the fs.inotify limits, or send SIGHUP after each change", path, err)
}

func (n notifier) close() {
	if n.watcher != nil {
		n.watcher.Close()
	}
}
