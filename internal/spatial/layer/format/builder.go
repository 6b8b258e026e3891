package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/spatial"
)

// A feature is what a format knows of one GeoJSON feature, KML placemark or row of a CSV.
type feature struct {
	id         string
	name       string         // if it has no name property
	properties jsontext.Value // the builder keeps and alters it; empty for none
	radiusM    float64        // from a column of a CSV; 0 for none
	shape
}

// A builder turns the features of one layer into zones. What they are called, and whether closed lines are areas,
// depends on the whole layer, and so waits for finish.
type builder struct {
	Options
	ctx  context.Context
	used Size

	zones   []spatial.Zone // without their names
	labels  []label        // of each zone
	skipped []label

	outlineErr    error // of the first closed line that would make a bad area
	hasOtherShape bool  // some feature has a shape that is not closed lines
	hasLoose      bool  // some points or lines have no radius
	hasNameFrom   bool  // some feature has the property that NameFrom names

	warnings []string
	warnedOf []string // the keys that they concern

	openOptions []string         // what ogr2ogr needs to read the file, should it have to be converted
	scanner     jsontext.Decoder // scratch space for readProperties
}

func (b *builder) verticesLeft() int { return b.Room.Vertices - b.used.Vertices }

// add takes the layer's next feature. An error refuses the whole layer.
func (b *builder) add(f *feature) error {
	if err := b.ctx.Err(); err != nil {
		return err
	}
	b.used.Features++
	if b.used.Features > b.Room.Features {
		return errFeatures
	}
	props, propsErr := readProperties(&b.scanner, f.properties, b.NameFrom)
	l := label{id: cmp.Or(f.id, props.text(keyID)), name: cmp.Or(props.text(keyName), f.name), position: b.used.Features}
	if chosen := props.text(keyNameFrom); chosen != "" {
		l = label{name: chosen, position: l.position}
		b.hasNameFrom = true
	}
	if err := cmp.Or(f.fault, propsErr); err != nil {
		return l.explain(err)
	}
	if b.Proofread {
		b.proofread(l, f, &props)
	}
	return l.explain(b.addShape(l, f, &props))
}

// addShape makes a zone of a feature that encloses something or is to be crossed, and skips any other.
func (b *builder) addShape(l label, f *feature, props *properties) error {
	cross, err := b.crossOf(f, props)
	if err != nil {
		return err
	}
	if cross != "" {
		return b.addCrossLines(l, f, props, cross)
	}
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
	if !closed && !f.isEmpty() {
		b.hasOtherShape = true
	}
	switch {
	case !a.isEmpty():
		return b.addZone(l, &a, props)
	case closed && !b.hasOtherShape:
		err := b.addOutline(l, f, props)
		if err == nil {
			return nil
		}
		b.outlineErr = cmp.Or(b.outlineErr, l.explain(err))
	}
	if !f.isEmpty() {
		b.hasLoose = true
	}
	b.skipped = append(b.skipped, l)
	return nil
}

// addOutline takes closed lines for an area, as they are meant in a layer that has no other shapes.
func (b *builder) addOutline(l label, f *feature, props *properties) error {
	a := area{verticesLeft: b.verticesLeft()}
	if err := a.addPolygon(f.linesAsPolygon()); err != nil {
		return err
	}
	l.outline = true
	return b.addZone(l, &a, props)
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
	ownM := f.radiusM
	if own != nil {
		ownM = *own
	}
	for _, pin := range f.pins {
		radiusM := cmp.Or(ownM, pin.extentM, props.plainRadiusM(), b.RadiusM)
		if radiusM == 0 {
			continue
		}
		if f.looseFault != nil {
			return f.looseFault
		}
		if err := a.addCircle(pin.Point, radiusM); err != nil {
			return err
		}
	}
	radiusM := cmp.Or(ownM, b.RadiusM)
	if radiusM == 0 {
		return nil
	}
	for _, line := range f.lines {
		if f.looseFault != nil {
			return f.looseFault
		}
		if err := a.addCorridor(line, radiusM); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addZone(l label, a *area, props *properties) error {
	zone := spatial.Zone{Properties: []byte(props.compact), Polygons: a.polygons, Circles: a.circles}
	if err := props.readSettings(&zone, b.Emit); err != nil {
		return err
	}
	b.used.Vertices = b.Room.Vertices - a.verticesLeft
	b.zones = append(b.zones, zone)
	b.labels = append(b.labels, l)
	return nil
}

// finish returns the layer, once all its features have been added.
func (b *builder) finish(name string) (*Layer, error) {
	if b.hasOtherShape {
		b.skipOutlines()
	} else if b.outlineErr != nil {
		return nil, b.outlineErr
	}
	if err := b.checkUseful(); err != nil {
		return nil, err
	}
	layer := &Layer{Name: name, Zones: b.zones, Skipped: len(b.skipped), Size: b.used, Warnings: b.warnings}
	layer.noteSkipped(b.skipped)
	if err := layer.nameZones(b.labels); err != nil {
		return nil, err
	}
	return layer, nil
}

// skipOutlines takes back the closed lines that were taken for areas before another shape came.
func (b *builder) skipOutlines() {
	kept := 0
	for i, l := range b.labels {
		if l.outline {
			b.skipped = append(b.skipped, l)
			b.hasLoose = true
			continue
		}
		b.zones[kept] = b.zones[i]
		b.labels[kept] = l
		kept++
	}
	b.zones = b.zones[:kept]
	b.labels = b.labels[:kept]
}

// checkUseful refuses a layer whose features cannot be what the user meant. One with no features at all is fine.
func (b *builder) checkUseful() error {
	switch {
	case b.used.Features == 0:
		return nil
	case len(b.zones) == 0 && b.hasLoose:
		return errors.New("it gives no zone, since its points and lines have no radius; give each a radius_m property, " +
			"or list the layer under zones as {path: FILE, radius_m: 100}, or draw polygons")
	case len(b.zones) == 0:
		return errors.New("it gives no zone, since no feature has coordinates; gnssd does not look up addresses, " +
			"so draw polygons, or points with a radius_m")
	case b.NameFrom != "" && !b.hasNameFrom:
		return fmt.Errorf("no feature has the property %.80q; correct name_from, or give them that property", b.NameFrom)
	}
	return nil
}

// A label is what a feature might be called.
type label struct {
	id, name string
	position int  // in the file, from 1
	outline  bool // it is closed lines, taken for an area
}

// given returns the name that the file gives the feature, or "".
func (l label) given() string { return cmp.Or(l.id, l.name) }

func (l label) String() string {
	if l.id != "" && l.name != "" && l.id != l.name {
		return fmt.Sprintf("%.80q (%.80q)", l.id, l.name)
	}
	return fmt.Sprintf("%.80q", cmp.Or(l.given(), strconv.Itoa(l.position)))
}

// explain puts the feature's name before an error, if there is one.
func (l label) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("zone %v: %w", l, err)
}
