package format

import (
	"cmp"
	"errors"
	"slices"

	"github.com/paulmach/orb"
)

// A shape is a feature's geometry as it was drawn.
type shape struct {
	polygons []orb.Polygon
	lines    []orb.LineString
	pins     []pin

	// Faults are held back until the name is known, which may stand after them in the file.
	fault      error
	looseFault error // of a point or a line, which matters only if that has a radius
}

// A pin is a point on the map, which becomes a circle if it has a radius.
type pin struct {
	orb.Point
	extentM float64 // the radius that an ED-318 geometry gives it; 0 for none
}

// addGeometry adds what orb has decoded.
func (s *shape) addGeometry(geometry orb.Geometry, extentM float64) {
	switch g := geometry.(type) {
	case orb.Point:
		s.addPins([]orb.Point{g}, extentM, nil)
	case orb.MultiPoint:
		s.addPins(g, extentM, nil)
	case orb.LineString:
		s.addLine(g, nil)
	case orb.MultiLineString:
		for _, line := range g {
			s.addLine(line, nil)
		}
	case orb.Polygon:
		s.addPolygon(g, nil)
	case orb.MultiPolygon:
		for _, polygon := range g {
			s.addPolygon(polygon, nil)
		}
	case orb.Collection:
		for _, member := range g {
			s.addGeometry(member, extentM)
		}
	}
}

// addPins adds points or, given a fault, one that cannot be placed.
func (s *shape) addPins(points []orb.Point, extentM float64, fault error) {
	if fault != nil {
		points = make([]orb.Point, 1)
	}
	for _, p := range points {
		s.pins = append(s.pins, pin{p, extentM})
	}
	s.noteLoose(fault)
}

func (s *shape) addLine(line []orb.Point, fault error) {
	if len(line) > 0 || fault != nil {
		s.lines = append(s.lines, line)
	}
	s.noteLoose(fault)
}

// noteLoose keeps the first fault of a point or a line. Running out of room is a fault even if it has no radius.
func (s *shape) noteLoose(fault error) {
	if errors.Is(fault, errVertices) {
		s.fault = fault
	}
	s.looseFault = cmp.Or(s.looseFault, fault)
}

func (s *shape) addPolygon(polygon orb.Polygon, fault error) {
	if slices.ContainsFunc(polygon, func(ring orb.Ring) bool { return len(ring) > 0 }) {
		s.polygons = append(s.polygons, polygon)
	}
	s.fault = cmp.Or(s.fault, fault)
}

func (s *shape) addShape(more *shape) {
	s.polygons = append(s.polygons, more.polygons...)
	s.lines = append(s.lines, more.lines...)
	s.pins = append(s.pins, more.pins...)
	s.fault = cmp.Or(s.fault, more.fault)
	s.looseFault = cmp.Or(s.looseFault, more.looseFault)
}

func (s *shape) isEmpty() bool { return len(s.polygons)+len(s.lines)+len(s.pins) == 0 }

// isClosedLines reports whether the shape is nothing but lines that end where they began.
func (s *shape) isClosedLines() bool {
	isOpen := func(line orb.LineString) bool { return !orb.Ring(line).Closed() }
	return len(s.lines) > 0 && len(s.polygons)+len(s.pins) == 0 && s.looseFault == nil && !slices.ContainsFunc(s.lines, isOpen)
}

// linesAsPolygon makes one polygon of all the lines, so that one within another is a hole.
func (s *shape) linesAsPolygon() (polygon orb.Polygon) {
	for _, line := range s.lines {
		polygon = append(polygon, orb.Ring(line))
	}
	return polygon
}
