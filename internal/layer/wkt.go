package layer

import (
	"errors"
	"slices"
	"strings"
)

var errWKT = errors.New("its WKT cannot be read; write a point, line or polygon with decimal points, " +
	"such as POLYGON ((13.1 52.5, 13.2 52.5, 13.2 52.6, 13.1 52.5))")

// addWKT adds a geometry in well-known text. It is written out as GeoJSON's coordinates, which have the same nesting.
func (c *coordinates) addWKT(s *shape, text string, depth int) error {
	if depth > maxNesting {
		return errNesting
	}
	head, body, hasBody := strings.Cut(text, "(")
	words := strings.Fields(strings.ToUpper(head))
	if len(words) == 0 {
		return errWKT
	}
	i := slices.IndexFunc(geometryTypes, func(kind string) bool { return strings.EqualFold(kind, strings.TrimRight(words[0], "ZM")) })
	body, closed := strings.CutSuffix(strings.TrimSpace(body), ")")
	switch {
	case i >= 0 && !hasBody && words[len(words)-1] == "EMPTY":
		return nil
	case i < 0 || !closed:
		return errWKT
	}

	switch kind := geometryTypes[i]; kind {
	case "GeometryCollection":
		for _, member := range splitOutsideBrackets(body) {
			if err := c.addWKT(s, member, depth+1); err != nil {
				return err
			}
		}
		return nil
	case "Point", "MultiPoint": // the points may each have brackets of their own
		c.text = bracketed("(" + strings.NewReplacer("(", "", ")", "").Replace(body) + ")")
		c.addTo(s, "MultiPoint", 0)
	default:
		c.text = bracketed("(" + body + ")")
		c.addTo(s, kind, 0)
	}
	switch {
	case errors.Is(c.fault, errVertices):
		return c.fault
	case c.fault != nil || len(c.text) > 0:
		return errWKT
	}
	return nil
}

// bracketed turns "((1 2, 3 4))" into "[[[1 2], [3 4]]]".
func bracketed(text string) []byte {
	out := make([]byte, 0, len(text)+len(text)/4)
	inPosition := false
	for _, char := range []byte(text) {
		isMark := char == '(' || char == ')' || char == ','
		if isMark && inPosition {
			out, inPosition = append(out, ']'), false
		} else if !isMark && !inPosition && char > ' ' {
			out, inPosition = append(out, '['), true
		}
		switch char {
		case '(':
			char = '['
		case ')':
			char = ']'
		}
		out = append(out, char)
	}
	return out
}

func splitOutsideBrackets(text string) (parts []string) {
	depth, start := 0, 0
	for i, char := range text {
		switch {
		case char == '(':
			depth++
		case char == ')':
			depth--
		case char == ',' && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
