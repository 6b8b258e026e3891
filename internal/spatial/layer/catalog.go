package layer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

const (
	// graceTime is how long zones may be missing before that counts. A file may be half written, and sync tools delete
	// one and then write it again.
	graceTime = 5 * time.Second
	// longestGrace ends the wait for a file that is written again and again.
	longestGrace = time.Minute
)

// allTheRoom is what a layer may hold when there is no other.
var allTheRoom = format.Size{Features: format.MaxFeatures, Vertices: format.MaxVertices}

// A catalog knows which version of each layer is in force. Only the index holds the zones, so that they are in memory
// once; a layer that has not changed is taken from there into the next index.
type catalog struct {
	Options
	paths   []config.ZoneSource
	remotes []*remote
	grace   time.Duration // graceTime, unless a test has no time for that

	index   *spatial.Index
	layers  map[string]*state // by name
	listing listing           // the latest
}

// state is what is known of one layer.
type state struct {
	input   input
	inForce version // zero while it has no zones
	summary Summary
	size    format.Size

	err     error   // why the input cannot be used as it is now
	refused version // the version that caused err, if reading it again would cause the same

	inGrace    version   // one that may be incomplete, or zero for a file that is gone
	graceStart time.Time // when the first of such versions came
	graceEnd   time.Time // when the latest will count; zero if no grace time is running
	vouched    bool      // the next update is to take the input as it is

	hasCopy bool  // there was a copy at the start
	unsaved bool  // the version in force has yet to be copied
	saveErr error // why that failed
}

func (s *state) loaded() bool { return s.inForce != version{} }

// holdsBack reports whether a version that may be incomplete has yet to wait. A download proves nothing by lying in
// memory, so it waits for the server to be asked again.
func (c *catalog) holdsBack(s *state, v version, now time.Time) bool {
	if s.vouched {
		return false
	}
	isFirst := s.graceEnd.IsZero()
	if isFirst {
		s.graceStart = now
	}
	if isFirst || s.inGrace != v && s.input.isLocal() && now.Sub(s.graceStart) < longestGrace {
		s.inGrace = v
		s.graceEnd = now.Add(c.grace)
	}
	return now.Before(s.graceEnd) || !s.input.isLocal()
}

func newCatalog(o Options) (*catalog, error) {
	paths, remotes, err := splitSources(o.Layers)
	if err != nil {
		return nil, err
	}
	c := &catalog{Options: o, paths: paths, remotes: remotes, grace: graceTime, layers: map[string]*state{}}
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
	for _, in := range c.listing.inputs {
		if layer := c.updateLayer(ctx, in, now); layer != nil {
			fresh[in.layer] = layer.Zones
		}
	}
	lostZones := c.dropUnlisted(now)
	for _, s := range c.layers {
		s.vouched = false
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if !lostZones && len(fresh) == 0 && c.index != nil && slices.Equal(awaitedBefore, c.awaited()) {
		return false, nil
	}
	return true, c.reindex(ctx, fresh)
}

// dropUnlisted forgets the layers whose files are gone. Those that had zones get the grace time first.
func (c *catalog) dropUnlisted(now time.Time) (lostZones bool) {
	listed := map[string]bool{}
	for _, in := range c.listing.inputs {
		listed[in.layer] = true
	}
	for name, s := range c.layers {
		if listed[name] {
			continue
		}
		if (s.loaded() || s.hasCopy) && c.holdsBack(s, version{}, now) {
			continue
		}
		delete(c.layers, name)
		if s.loaded() {
			lostZones = true
		}
	}
	return lostZones
}

// updateLayer returns the zones that are to replace the layer's, or nil.
func (c *catalog) updateLayer(ctx context.Context, in input, now time.Time) *format.Layer {
	if c.layers[in.layer] == nil {
		c.layers[in.layer] = &state{}
	}
	s := c.layers[in.layer]
	s.input = in
	layer, v := c.readChanged(ctx, s)
	if layer != nil && s.loaded() && c.mayBeIncomplete(layer) && c.holdsBack(s, v, now) {
		return nil
	}
	s.graceEnd = time.Time{}
	if layer != nil {
		s.unsaved = true
	} else if !s.loaded() {
		layer, v = c.readCopy(ctx, s)
	}
	if layer != nil {
		s.inForce = v
		s.summary = summaryOf(layer)
		s.summary.Digest = v.digest
		s.size = layer.Size
	}
	return layer
}

// mayBeIncomplete reports whether a new version of a layer lacks a zone that is in force, or may be cut within one.
func (c *catalog) mayBeIncomplete(layer *format.Layer) bool {
	kept := make(map[string]bool, layer.Names)
	for i := range layer.Zones {
		kept[layer.Zones[i].Name] = true
	}
	prefix := layer.Name + "/"
	isLost := func(name string) bool { return strings.HasPrefix(name, prefix) && !kept[name] }
	return layer.EndsInMidRow || slices.ContainsFunc(c.index.Names(), isLost)
}

// vouchForFiles has the next update take the files as they are, with no grace time.
func (c *catalog) vouchForFiles() {
	for _, s := range c.layers {
		if s.input.isLocal() {
			s.vouched = true
		}
	}
}

// readChanged parses the layer, unless this version of it is known. It leaves in s.err why it cannot be used.
func (c *catalog) readChanged(ctx context.Context, s *state) (*format.Layer, version) {
	if s.input.open == nil {
		return nil, version{}
	}
	content, done, err := s.input.open()
	if err != nil {
		s.refused = version{}
		s.err = unreadable{fmt.Errorf("%s: %w", s.input.label, err)}
		return nil, version{}
	}
	defer done()
	v, err := s.input.version(content)
	if err == nil && v == s.refused {
		return nil, v
	}
	var layer *format.Layer
	if err == nil && v != s.inForce {
		layer, err = c.parse(ctx, s, content)
	}
	s.refused = version{}
	s.err = nil
	if err != nil {
		s.err = fmt.Errorf("%s: %w", s.input.label, err)
		if !format.IsOutOfRoom(err) { // another layer may yet make room
			s.refused = v
		}
	}
	return layer, v
}

// readCopy parses the layer's last good copy, if there is one. It reports no fault, since the one that the user can
// mend is in s.err.
func (c *catalog) readCopy(ctx context.Context, s *state) (layer *format.Layer, v version) {
	c.copyOf(s.input).read(func(_ string, content *io.SectionReader) {
		v, _ = s.input.version(content)
		layer, _ = c.parse(ctx, s, content)
	})
	return layer, v
}

func (c *catalog) parse(ctx context.Context, s *state, content *io.SectionReader) (*format.Layer, error) {
	source := s.input.source
	o := format.Options{NameFrom: source.NameFrom, RadiusM: source.RadiusM, Emit: c.Emit, Room: c.roomFor(s), Proofread: c.Proofread}
	return format.Read(ctx, s.input.asFile(untilDone(ctx, content)), o)
}

// awaitsAnswer reports whether the layer is a download that has had its grace time, and is to be asked for again.
func (s *state) awaitsAnswer(now time.Time) bool {
	return !s.input.isLocal() && !s.graceEnd.IsZero() && !now.Before(s.graceEnd)
}

// firstGraceEnd says when the first grace time ends. It is zero if none is running.
func (c *catalog) firstGraceEnd(now time.Time) (first time.Time) {
	for _, s := range c.layers {
		if s.awaitsAnswer(now) {
			continue
		}
		if !s.graceEnd.IsZero() && (first.IsZero() || s.graceEnd.Before(first)) {
			first = s.graceEnd
		}
	}
	return first
}

// roomFor returns what the other layers leave of the limits.
func (c *catalog) roomFor(s *state) format.Size {
	room := allTheRoom
	for _, other := range c.layers {
		if other != s {
			room.Features -= other.size.Features
			room.Vertices -= other.size.Vertices
		}
	}
	return room
}

// reindex builds an index of the fresh layers and of those in the old index that are still in force.
func (c *catalog) reindex(ctx context.Context, fresh map[string][]spatial.Zone) error {
	var zones []spatial.Zone
	for name, s := range c.layers {
		more, isFresh := fresh[name]
		if !isFresh && s.loaded() {
			more = c.index.Layer(name)
		}
		if len(more) > len(zones) { // appending the shorter to the longer copies less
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
	set.MayGrow = len(c.remotes) > 0 || slices.ContainsFunc(c.paths, isFolder)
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
