package record

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/gnss"
)

// ErrUnknownType is for a JSON object that is no record of this version.
var ErrUnknownType = errors.New("not a record: its type is missing or unknown")

// Parser reads gnssd's own records, with their fields in any order. It passes over fields that it does not know.
// The zero value is ready, and saves allocations when used again.
type Parser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	pairs   []pair
}

type pair struct{ quotedName, value []byte }

// Parse reads one record. The result's JSON is line itself; the typed record has memory of its own.
func (p *Parser) Parse(line []byte) (Line, error) {
	l, err := p.parseType(line)
	if err != nil {
		return Line{}, err
	}
	switch l.Type {
	case TypeFix:
		l.Fix = &Fix{Fix: new(gnss.Fix), Verdict: new(Verdict)}
		return l, parseRecord(p.pairs, fixMembers, l.Fix)
	case TypeStatus:
		l.Status = new(Status)
		return l, parseRecord(p.pairs, statusMembers, l.Status)
	default:
		l.Event = new(Event)
		return l, parseRecord(p.pairs, eventMembers, l.Event)
	}
}

const quotedType = `"type"`

func (p *Parser) parseType(line []byte) (Line, error) {
	if err := p.split(line); err != nil {
		return Line{}, err
	}
	l := Line{JSON: line}
	for _, pair := range p.pairs {
		if string(pair.quotedName) == quotedType {
			name, _ := parseString(pair.value) // A value that is not a string gives no name, and so is refused below.
			l.Type = Type(name)
		}
	}
	if !slices.Contains(AllTypes, l.Type) {
		return Line{}, ErrUnknownType
	}
	return l, nil
}

// Has says whether the record last parsed had the named field.
func (p *Parser) Has(name string) bool {
	return slices.ContainsFunc(p.pairs, func(p pair) bool { return string(p.quotedName[1:len(p.quotedName)-1]) == name })
}

// split finds the members of a JSON object, but for those that are null.
func (p *Parser) split(line []byte) error {
	p.input = *bytes.NewBuffer(line)
	p.pairs = p.pairs[:0]
	d := &p.decoder
	d.Reset(&p.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return errors.New("not a JSON object")
	}
	// The decoder's values last only until its next call, so they are taken from the line.
	next := func() ([]byte, error) {
		value, err := d.ReadValue()
		if err != nil {
			return nil, err
		}
		end := int(d.InputOffset())
		return line[end-len(value) : end], nil
	}
	for d.PeekKind() != '}' {
		name, err := next()
		if err != nil {
			return err
		}
		value, err := next()
		if err != nil {
			return err
		}
		if string(value) != "null" {
			p.pairs = append(p.pairs, pair{name, value})
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	if len(bytes.TrimSpace(line[d.InputOffset():])) > 0 {
		return errors.New("more than one JSON value on a line")
	}
	return nil
}

func parseRecord[R kind](pairs []pair, members []member[R], r *R) error {
	for _, p := range pairs {
		for i := range members {
			m := &members[i]
			if m.parse == nil || m.key[1:len(m.key)-1] != string(p.quotedName) {
				continue
			}
			if err := m.parse(p.value, r); err != nil {
				return fmt.Errorf("the field %s cannot be %.40s", p.quotedName, p.value)
			}
			break
		}
	}
	return nil
}
