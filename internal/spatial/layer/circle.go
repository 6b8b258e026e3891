package layer

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geojson"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
	"github.com/gnssd/gnssd/internal/system/durable"
)

// readableByAll lets the service, which runs as a user of its own, read what another user has saved.
const readableByAll = 0o644

// A CircleFile is a layer of one circle that is saved and removed by name, such as the swing of an anchor.
type CircleFile struct {
	Path       string
	WasWatched bool // the file is there, and its circle has a watch

	name   string
	folder config.ZoneSource
	exists bool
}

// IsCircleName reports whether a name can be that of a file that the watcher takes for a layer.
func IsCircleName(name string) bool {
	isPlain := utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) && strings.TrimSpace(name) == name
	return isPlain && !strings.Contains(name, "/") && format.IsMapFile(name+".geojson")
}

// FindCircle returns the file for a name that passes IsCircleName, in the first folder among the sources. The file need
// not exist. It is an error if the name belongs to any other layer, so that nobody's drawing is lost.
func FindCircle(ctx context.Context, sources []config.ZoneSource, name string) (*CircleFile, error) {
	c, err := newCatalog(Options{Layers: sources})
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(c.paths, isFolder)
	if first < 0 {
		return nil, errors.New("zones names no folder that exists; make one, add it to zones, and restart gnssd")
	}
	f := &CircleFile{name: name, folder: c.paths[first]}
	f.Path = filepath.Join(f.folder.Path, name+".geojson")
	for _, in := range c.list().inputs {
		if in.layer == name && absolute(in.label) != absolute(f.Path) {
			return nil, fmt.Errorf("the layer %q is %s; choose another name", name, in.label)
		}
	}
	return f, f.inspect(ctx)
}

func isFolder(source config.ZoneSource) bool {
	info, err := os.Stat(source.Path)
	return err == nil && info.IsDir()
}

// inspect looks at what the file holds now.
func (f *CircleFile) inspect(ctx context.Context) error {
	content, done, err := onDisk(f.Path)()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	defer done()
	layer, err := f.parse(ctx, content)
	if err != nil || !isAtMostACircle(layer) {
		return fmt.Errorf("%s holds something other than one circle; choose another name, or delete the file yourself", f.Path)
	}
	f.exists = true
	f.WasWatched = len(layer.Zones) > 0 && layer.Zones[0].Watch > 0
	return nil
}

// isAtMostACircle also passes the empty layer that a Remove leaves if it is cut short.
func isAtMostACircle(layer *format.Layer) bool {
	if layer.Size.Features != 1 {
		return layer.Size.Features == 0
	}
	return len(layer.Zones) == 1 && len(layer.Zones[0].Circles) == 1 && len(layer.Zones[0].Polygons) == 0
}

func (f *CircleFile) parse(ctx context.Context, content *io.SectionReader) (*format.Layer, error) {
	o := format.Options{RadiusM: f.folder.RadiusM, Emit: record.TypesOf(record.TypeAlarm), Room: allTheRoom}
	return format.Read(ctx, format.File{Name: f.Path, Content: content}, o)
}

// Zone returns the name of the zone that Save makes.
func (f *CircleFile) Zone() string { return f.name + "/" + f.name }

// Save replaces the file with a circle, which is watched unless watch is 0.
func (f *CircleFile) Save(ctx context.Context, centre orb.Point, radiusM float64, watch time.Duration) error {
	circle := geojson.NewFeature(centre)
	circle.Properties[cmp.Or(f.folder.NameFrom, "name")] = f.name
	circle.Properties["radius_m"] = radiusM
	if watch > 0 {
		circle.Properties["watch"] = watch.String()
	}
	text, err := json.Marshal(circle)
	if err != nil {
		return err
	}
	if _, err := f.parse(ctx, sectionOf(text)); err != nil {
		return err
	}
	return f.replace(string(text))
}

// Remove deletes the file. It first empties it for long enough that a watcher has read it, because the zones of a file
// that merely vanishes stay for the grace time.
func (f *CircleFile) Remove() error {
	if !f.exists {
		return fmt.Errorf("there is no %s", f.Path)
	}
	if err := f.replace(`{"type":"FeatureCollection","features":[]}`); err != nil {
		return err
	}
	time.Sleep(3 * settleTime)
	return errors.Join(os.Remove(f.Path), f.disk().Sync())
}

func (f *CircleFile) disk() durable.Folder { return durable.Folder{Path: f.folder.Path} }

// replace writes through a hidden draft, which is no layer, so that a watcher sees one whole change.
func (f *CircleFile) replace(text string) error {
	draft := ".draft-" + rand.Text()
	err := durable.Replace(f.disk(), draft, filepath.Base(f.Path), func(w io.Writer) error {
		if _, err := fmt.Fprintln(w, text); err != nil {
			return err
		}
		return os.Chmod(filepath.Join(f.folder.Path, draft), readableByAll) // whatever the umask
	})
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("you may not write to %s; use sudo, or make that folder writable by your user", f.folder.Path)
	}
	return err
}
