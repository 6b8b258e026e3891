package layer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial"
)

// graceTime is how long zones may be missing before that counts. Sync tools delete a file and then write it again.
const graceTime = 5 * time.Second

// A catalog knows which version of each layer is in force. Only the index holds the zones, so that they are in memory
// once; a layer that has not changed is taken from there into the next index.
type catalog struct {
	Options
	paths   []config.ZoneSource
	remotes []*remote

	index   *spatial.Index
	layers  map[string]*state // by name
	listing listing           // the latest
}

// state is what is known of one layer.
type state struct {
	input   input
	inForce version // zero while it has no zones
	summary Summary
	size    size

	refused version // the latest that did not load, and why
	err     error

	waiting version   // a CSV that has lost rows, or zero for a file that is gone
	until   time.Time // when that will count; zero if nothing waits

	hasCopy bool
	unsaved bool // the version in force has yet to be copied
	saveErr error
}

func (s *state) loaded() bool { return s.inForce != version{} }

func newCatalog(o Options) (*catalog, error) {
	c := &catalog{Options: o, layers: map[string]*state{}}
	var err error
	if c.paths, c.remotes, err = splitSources(o.Layers); err != nil {
		return nil, err
	}
	for _, source := range c.paths {
		for _, file := range copiedFiles(o.CacheDir, source.Path) {
			in := newInput(source, file, file, nil)
			c.layers[in.layer] = &state{input: in, hasCopy: true}
		}
	}
	return c, nil
}

// update reads the layers that have changed, and makes a new index if any zones have. What is wrong with a layer is
// not an error here; see faults.
func (c *catalog) update(ctx context.Context, now time.Time) (changed bool, err error) {
	awaitedBefore := c.awaited()
	c.listing = c.list()
	fresh := map[string][]spatial.Zone{}
	listed := map[string]bool{}
	for _, in := range c.listing.inputs {
		listed[in.layer] = true
		if c.layers[in.layer] == nil {
			c.layers[in.layer] = &state{}
		}
		if read := c.updateLayer(ctx, in, now); read != nil {
			fresh[in.layer] = read.zones
		}
	}
	for name, s := range c.layers {
		if !listed[name] && (!s.loaded() && !s.hasCopy || s.hasWaited(version{}, now)) {
			delete(c.layers, name)
			changed = changed || s.loaded()
		}
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if !changed && len(fresh) == 0 && c.index != nil && slices.Equal(awaitedBefore, c.awaited()) {
		return false, nil
	}
	return true, c.reindex(ctx, fresh)
}

// updateLayer returns the zones that are to replace the layer's, or nil.
func (c *catalog) updateLayer(ctx context.Context, in input, now time.Time) *parsed {
	s := c.layers[in.layer]
	s.input = in
	read, v := c.readChanged(ctx, s)
	// Nothing marks the end of a CSV, so one that has lost rows may still be being written.
	if read != nil && isCSV(in.file) && in.isLocal() && read.size.features < s.size.features && !s.hasWaited(v, now) {
		return nil
	}
	s.until = time.Time{}
	if read != nil {
		s.unsaved = true
	} else if !s.loaded() {
		read, v = c.readCopy(ctx, s)
	}
	if read != nil {
		s.inForce, s.summary, s.size = v, read.summary, read.size
	}
	return read
}

// readChanged parses the layer, unless this version of it is known. It leaves in s.err why it cannot be used.
func (c *catalog) readChanged(ctx context.Context, s *state) (*parsed, version) {
	if s.input.open == nil {
		return nil, version{}
	}
	content, done, err := s.input.open()
	if err != nil {
		s.refused, s.err = version{}, unreadable{fmt.Errorf("%s: %w", s.input.label, err)}
		return nil, version{}
	}
	defer done()
	v, err := s.input.version(content)
	var read *parsed
	switch {
	case err != nil:
	case v == s.refused:
		return nil, v
	case v != s.inForce:
		read, err = s.input.parse(ctx, content, c.Emit, c.roomFor(s))
	}
	s.refused, s.err = version{}, nil
	if err != nil {
		s.err = fmt.Errorf("%s: %w", s.input.label, err)
		if !errors.Is(err, errFeatures) && !errors.Is(err, errVertices) { // another layer may yet make room
			s.refused = v
		}
	}
	return read, v
}

func (c *catalog) readCopy(ctx context.Context, s *state) (*parsed, version) {
	var read *parsed
	var v version
	c.copyOf(s.input).read(func(_ string, content *io.SectionReader) {
		v, _ = s.input.version(content)                             // it has just been read through
		read, _ = s.input.parse(ctx, content, c.Emit, c.roomFor(s)) // the fault to tell of is the layer's own
	})
	return read, v
}

// hasWaited reports whether the layer has been in this condition for the grace time.
func (s *state) hasWaited(v version, now time.Time) bool {
	if s.until.IsZero() || s.waiting != v {
		s.waiting, s.until = v, now.Add(graceTime)
	}
	return !now.Before(s.until)
}

// nextWait says when the first grace time ends. It is zero if there is none.
func (c *catalog) nextWait() (first time.Time) {
	for _, s := range c.layers {
		if !s.until.IsZero() && (first.IsZero() || s.until.Before(first)) {
			first = s.until
		}
	}
	return first
}

// roomFor returns what the other layers leave of the limits.
func (c *catalog) roomFor(s *state) size {
	room := size{maxFeatures, maxVertices}
	for _, other := range c.layers {
		if other != s {
			room.features -= other.size.features
			room.vertices -= other.size.vertices
		}
	}
	return room
}

func (c *catalog) reindex(ctx context.Context, fresh map[string][]spatial.Zone) error {
	var zones []spatial.Zone
	for name, s := range c.layers {
		more, isFresh := fresh[name]
		if !isFresh && s.loaded() {
			more = c.index.Layer(name)
		}
		if len(more) > len(zones) { // copy the shorter
			zones, more = more, zones
		}
		zones = append(zones, more...)
	}
	index, err := spatial.Build(ctx, zones, c.awaited())
	if err != nil {
		return err
	}
	c.index = index
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		if c.OnLoad != nil {
			c.OnLoad(c.layers[name].summary)
		}
	}
	return nil
}

// awaited names the layers whose zones are not known.
func (c *catalog) awaited() (names []string) {
	for name, s := range c.layers {
		if !s.loaded() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// faults says what is wrong with the layers now.
func (c *catalog) faults() []error {
	faults := slices.Clone(c.listing.faults)
	for _, in := range c.listing.inputs {
		s := c.layers[in.layer]
		faults = append(faults, s.err, s.saveErr)
	}
	return faults
}

// An unreadable is a file or folder that is missing, or that gnssd may not open.
type unreadable struct{ error }

func (u unreadable) Unwrap() error { return u.error }

// startError returns the fault that stops a start: a path in the configuration that cannot be read and has no copy.
func (c *catalog) startError() error {
	faults := slices.Clone(c.listing.faults)
	for _, in := range c.listing.inputs {
		if s := c.layers[in.layer]; !in.inFolder() && !s.loaded() && !s.hasCopy {
			faults = append(faults, s.err)
		}
	}
	for _, err := range faults {
		if _, ok := errors.AsType[unreadable](err); ok {
			return err
		}
	}
	return nil
}

func (c *catalog) set() *Set {
	set := &Set{Index: c.index, Layers: []Summary{}, PassedOver: c.listing.passedOver}
	for _, name := range slices.Sorted(maps.Keys(c.layers)) {
		s := c.layers[name]
		if s.loaded() {
			set.Layers = append(set.Layers, s.summary)
		}
		if s.input.isLocal() {
			set.Files = append(set.Files, s.input.file)
		}
	}
	return set
}
