package layer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// A feature is what a format knows of one GeoJSON feature, KML placemark or row of a CSV.
type feature struct {
	id         string
	name       string         // if it has no name property
	properties jsontext.Value // the feature's own memory; empty for none
	radiusM    float64        // from a column of a CSV; 0 for none
	shape
}

// size is what counts towards the limits.
type size struct{ features, vertices int }

// parsed is a layer that has been read but not yet indexed.
type parsed struct {
	zones   []spatial.Zone
	summary Summary
	size    size
}

// A builder turns the features of one layer into zones. What they are called, and whether closed lines are areas,
// depends on the whole layer, and so waits for finish.
type builder struct {
	ctx        context.Context
	input      input
	emit       record.Types
	room, used size

	zones   []spatial.Zone // without their names
	labels  []label        // of each zone
	skipped []label

	outlineErr    error // of the first closed line that would make a bad area
	hasOtherShape bool  // than closed lines
	hasLoose      bool  // points or lines without a radius
	hasNameFrom   bool
	scanner       jsontext.Decoder
}

func (b *builder) verticesLeft() int { return b.room.vertices - b.used.vertices }

func (b *builder) add(f *feature) error {
	if err := b.ctx.Err(); err != nil {
		return err
	}
	if b.used.features++; b.used.features > b.room.features {
		return errFeatures
	}
	props, err := readProperties(&b.scanner, f.properties, b.input.source.NameFrom)
	l := label{id: cmp.Or(f.id, props.text(keyID)), name: cmp.Or(props.text(keyName), f.name), position: b.used.features}
	if chosen := props.text(keyNameFrom); chosen != "" {
		l.id, l.name, b.hasNameFrom = "", chosen, true
	}
	if err = cmp.Or(f.fault, err); err == nil {
		err = b.addShape(l, f, &props)
	}
	return l.explain(err)
}

func (b *builder) addShape(l label, f *feature, props *properties) error {
	a := area{verticesLeft: b.verticesLeft()}
	for _, polygon := range f.polygons {
		if err := a.addPolygon(polygon); err != nil {
			return err
		}
	}
	if err := b.addAround(&a, f, props); err != nil {
		return err
	}
	closed := f.isClosedLines()
	b.hasOtherShape = b.hasOtherShape || !closed && !f.isEmpty()
	switch {
	case !a.isEmpty():
		return b.addZone(l, &a, props)
	case closed && !b.hasOtherShape:
		l.outline = true
		err := a.addPolygon(f.linesAsPolygon())
		if err == nil {
			err = b.addZone(l, &a, props)
		}
		if err == nil {
			return nil
		}
		b.outlineErr = cmp.Or(b.outlineErr, l.explain(err))
	}
	b.hasLoose = b.hasLoose || !f.isEmpty()
	b.skipped = append(b.skipped, l)
	return nil
}

// addAround adds a circle for each point and a corridor for each line, if they have a radius.
func (b *builder) addAround(a *area, f *feature, props *properties) error {
	if len(f.pins) == 0 && len(f.lines) == 0 && f.looseFault == nil {
		return nil // a polygon stays as drawn, whatever its radius_m says
	}
	own, err := props.metres(keyRadiusM, minRadiusM, maxRadiusM)
	if err != nil {
		return err
	}
	ownM, layerM := f.radiusM, b.input.source.RadiusM
	if own != nil {
		ownM = *own
	}
	for _, pin := range f.pins {
		if radiusM := cmp.Or(ownM, pin.extentM, props.plainRadiusM(), layerM); radiusM > 0 {
			err = cmp.Or(err, f.looseFault, a.addCircle(pin.Point, radiusM))
		}
	}
	for _, line := range f.lines {
		if radiusM := cmp.Or(ownM, layerM); radiusM > 0 {
			err = cmp.Or(err, f.looseFault, a.addCorridor(line, radiusM))
		}
	}
	return err
}

func (b *builder) addZone(l label, a *area, props *properties) (err error) {
	zone := spatial.Zone{Properties: []byte(props.compact), Polygons: a.polygons, Circles: a.circles}
	if err := props.readSettings(&zone, b.emit); err != nil {
		return err
	}
	b.used.vertices = b.room.vertices - a.verticesLeft
	b.zones, b.labels = append(b.zones, zone), append(b.labels, l)
	return nil
}

func (b *builder) finish() (*parsed, error) {
	if b.hasOtherShape {
		b.skipOutlines()
	} else if b.outlineErr != nil {
		return nil, b.outlineErr
	}
	if err := b.checkWhole(); err != nil {
		return nil, err
	}
	layer := &parsed{zones: b.zones, size: b.used}
	layer.summary.Name, layer.summary.Skipped = b.input.layer, len(b.skipped)
	layer.summary.noteSkipped(b.skipped)
	return layer, layer.name(b.labels)
}

// skipOutlines takes back the closed lines that were taken for areas before another shape came.
func (b *builder) skipOutlines() {
	kept := 0
	for i, l := range b.labels {
		if l.outline {
			b.skipped, b.hasLoose = append(b.skipped, l), true
			continue
		}
		b.zones[kept], b.labels[kept] = b.zones[i], l
		kept++
	}
	b.zones, b.labels = b.zones[:kept], b.labels[:kept]
}

func (b *builder) checkWhole() error {
	switch nameFrom := b.input.source.NameFrom; {
	case b.used.features == 0:
		return nil
	case len(b.zones) == 0 && b.hasLoose:
		return errors.New("it gives no zone, since its points and lines have no radius; give each a radius_m property, " +
			"or list the layer under zones as {path: FILE, radius_m: 100}, or draw polygons")
	case len(b.zones) == 0:
		return errors.New("it gives no zone, since no feature has coordinates; gnssd does not look up addresses, " +
			"so draw polygons, or points with a radius_m")
	case nameFrom != "" && !b.hasNameFrom:
		return fmt.Errorf("no feature has the property %.80q; correct name_from, or give them that property", nameFrom)
	}
	return nil
}

// A label is what a feature might be called.
type label struct {
	id, name string
	position int  // in the file, from 1
	outline  bool // it is closed lines, taken for an area
}

func (l label) String() string {
	if l.id != "" && l.name != "" && l.id != l.name {
		return fmt.Sprintf("%.80q (%.80q)", l.id, l.name)
	}
	return fmt.Sprintf("%.80q", cmp.Or(l.id, l.name, strconv.Itoa(l.position)))
}

func (l label) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("zone %v: %w", l, err)
}
