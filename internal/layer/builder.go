package layer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/figures"
	"github.com/gnssd/gnssd/internal/spatial"
)

// A feature is what a format knows of one GeoJSON feature or KML placemark.
type feature struct {
	id         string
	properties jsontext.Value // the feature's own memory; empty for none
	geometry   orb.Geometry   // nil for none
	fault      error          // held back until the name is known, which may stand after it in the file
}

// A builder turns the features of one layer into zones: it names, checks, merges and counts them.
type builder struct {
	ctx      context.Context
	draft    *draft
	layer    figures.Layer
	position int            // of the latest feature, from 1
	byName   map[string]int // into draft.zones
	scanner  jsontext.Decoder
}

// text gives what a format parses, and adds it to the draft's digest on the way.
func (b *builder) text(r io.Reader) io.Reader {
	return asText(io.TeeReader(r, &b.draft.digest))
}

func (b *builder) verticesLeft() int { return maxVertices - b.draft.vertices }

func (b *builder) add(f feature) error {
	if err := b.ctx.Err(); err != nil {
		return err
	}
	b.position++
	if b.draft.features++; b.draft.features > maxFeatures {
		return errFeatures
	}
	props, err := readProperties(&b.scanner, f.properties)
	name := f.id
	if name == "" {
		name = props.name()
	}
	if name == "" {
		name = strconv.Itoa(b.position)
	}
	if f.fault != nil {
		err = f.fault
	}
	if err == nil {
		err = b.addZone(name, f.geometry, &props)
	}
	if err != nil {
		return fmt.Errorf("zone %.80q: %w", name, err)
	}
	return nil
}

func (b *builder) addZone(name string, geometry orb.Geometry, props *properties) (err error) {
	area := area{radiusM: props.radiusM, verticesLeft: b.verticesLeft()}
	if err := area.add(geometry); err != nil {
		return err
	}
	b.draft.vertices = maxVertices - area.verticesLeft
	if len(area.polygons) == 0 {
		b.layer.Skipped++
		return nil
	}
	if len(name) > maxNameBytes {
		return fmt.Errorf("the name is longer than %d bytes; give the feature a short id", maxNameBytes)
	}

	zone := spatial.Zone{Name: b.layer.Name + "/" + name, Properties: []byte(props.compact), Polygons: area.polygons}
	if zone.MarginM, err = props.marginM(); err != nil {
		return err
	}
	if zone.Dwell, err = props.dwell(); err != nil {
		return err
	}
	if i, seen := b.byName[zone.Name]; seen {
		return merge(&b.draft.zones[i], zone)
	}
	b.byName[zone.Name] = len(b.draft.zones)
	b.draft.zones = append(b.draft.zones, zone)
	b.layer.Zones++
	return nil
}

// merge adds a later feature of the same name to a zone, which keeps the properties of its first.
func merge(zone *spatial.Zone, more spatial.Zone) error {
	switch {
	case zone.MarginM == nil:
		zone.MarginM = more.MarginM
	case more.MarginM != nil && *more.MarginM != *zone.MarginM:
		return errors.New("features of this name disagree on margin_m; give them one value, or different names")
	}
	switch {
	case zone.Dwell == 0:
		zone.Dwell = more.Dwell
	case more.Dwell != 0 && more.Dwell != zone.Dwell:
		return errors.New("features of this name disagree on dwell; give them one value, or different names")
	}
	zone.Polygons = append(zone.Polygons, more.Polygons...)
	return nil
}
