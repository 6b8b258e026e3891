package record

import (
	"bytes"
	"cmp"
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
	line    []byte
	input   bytes.Buffer
	decoder jsontext.Decoder
	pairs   []pair
}

type pair struct{ quotedName, value []byte }

// Parse reads one record. The result's JSON is line itself; the typed record has memory of its own.
func (p *Parser) Parse(line []byte) (Line, error) {
	l, err := p.ParseType(line)
	if err != nil {
		return Line{}, err
	}
	if err := p.readRest(); err != nil {
		return Line{}, err
	}
	switch l.Type {
	case TypeFix:
		l.Fix = &Fix{Fix: new(gnss.Fix), Verdict: new(Verdict)}
		return l, parseRecord(p.pairs, fixMembers, l.Fix)
	case TypeStatus:
		l.Status = new(Status)
		return l, parseRecord(p.pairs, statusMembers, l.Status)
	case TypeHealth:
		l.Health = new(Health)
		return l, parseRecord(p.pairs, healthMembers, l.Health)
	default:
		l.Event = new(Event)
		return l, parseRecord(p.pairs, eventMembers, l.Event)
	}
}

const quotedType = `"type"`

// ParseType is the first step of Parse: it reads a record as far as its type. The result has no typed record.
func (p *Parser) ParseType(line []byte) (Line, error) {
	p.line = line
	p.input = *bytes.NewBuffer(line)
	p.pairs = p.pairs[:0]
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if token, err := p.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return Line{}, errors.New("not a JSON object")
	}
	for p.decoder.PeekKind() != '}' {
		member, err := p.readPair()
		if err != nil {
			return Line{}, err
		}
		if string(member.quotedName) != quotedType {
			continue
		}
		name, _ := parseString(member.value) // A value that is not a string gives no name.
		if slices.Contains(AllTypes, Type(name)) {
			return Line{Type: Type(name), JSON: line}, nil
		}
	}
	return Line{}, cmp.Or(p.readRest(), ErrUnknownType)
}

// Has says whether the record last parsed had the named field.
func (p *Parser) Has(name string) bool {
	return slices.ContainsFunc(p.pairs, func(p pair) bool { return string(p.quotedName[1:len(p.quotedName)-1]) == name })
}

// readPair reads the object's next member, and keeps it unless it is null.
func (p *Parser) readPair() (pair, error) {
	name, err := p.readValue()
	if err != nil {
		return pair{}, err
	}
	value, err := p.readValue()
	if err != nil {
		return pair{}, err
	}
	if string(value) != "null" {
		p.pairs = append(p.pairs, pair{name, value})
	}
	return pair{name, value}, nil
}

// readValue takes the value from the line, since the decoder's own lasts only until its next call.
func (p *Parser) readValue() ([]byte, error) {
	value, err := p.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	return p.line[end-len(value) : end], nil
}

// readRest reads the members that are left, and the end of the line.
func (p *Parser) readRest() error {
	for p.decoder.PeekKind() != '}' {
		if _, err := p.readPair(); err != nil {
			return err
		}
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	if len(bytes.TrimSpace(p.line[p.decoder.InputOffset():])) > 0 {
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
