package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// crossOf returns which passages count, if the feature is a line to be crossed. That does not depend on emit, since
// such a line is never an area. Other data has a "cross" of its own, so only those who ask for the event hear of a fault.
func (b *builder) crossOf(f *feature, props *properties) (spatial.Cross, error) {
	value := props.known[keyCross]
	cross := spatial.Cross(strings.ToLower(scalarText(value)))
	var fault error
	switch {
	case value == nil || cross == "none" || f.isEmpty():
	case cross != spatial.CrossAny && cross != spatial.CrossLeft && cross != spatial.CrossRight:
		fault = fmt.Errorf(`cross is %.40s; write "any", "left", "right" or "none"`, []byte(value))
	case len(f.polygons)+len(f.pins) > 0 || slices.ContainsFunc(f.lines, endsWhereItBegan):
		fault = errors.New("cross needs an open line; draw one across the way, or remove that property and use enter and exit")
	default:
		return cross, nil
	}
	if !b.Emit.Has(record.TypeCross) {
		return "", nil
	}
	return "", fault
}

func endsWhereItBegan(line orb.LineString) bool { return len(line) > 0 && line[0] == line[len(line)-1] }

// addCrossLines makes a zone of lines that are there to be crossed. It has no inside, so of all settings only the
// margin applies.
func (b *builder) addCrossLines(l label, f *feature, props *properties, cross spatial.Cross) error {
	if f.looseFault != nil {
		return f.looseFault
	}
	for _, line := range f.lines {
		if err := checkPositions(line); err != nil {
			return err
		}
		if err := checkEdges(line); err != nil {
			return err
		}
		b.used.Vertices += 2 * len(line) // The index holds each vertex twice.
	}
	if b.verticesLeft() < 0 {
		return errVertices
	}
	marginM, err := props.metres(keyMargin, 0, maxMarginM)
	if err != nil {
		return err
	}
	b.zones = append(b.zones, spatial.Zone{Properties: []byte(props.compact), MarginM: marginM, Cross: cross, Lines: f.lines})
	b.labels = append(b.labels, l)
	return nil
}
