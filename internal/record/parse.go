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
	// Skip is the fields of an event that are left unread. They must still be JSON.
	Skip FieldSet

	text    []byte
	input   bytes.Buffer
	decoder jsontext.Decoder
	pairs   []pair
	event   Event
}

type pair struct{ quotedName, value []byte }

// Parse reads one record. The result's JSON is line itself; the typed record has memory of its own.
func (p *Parser) Parse(line []byte) (Line, error) {
	l, length, err := p.ParseFirst(line)
	if length > 0 && len(bytes.TrimSpace(line[length:])) > 0 {
		return Line{}, errors.New("more than one JSON value on a line")
	}
	if err != nil {
		return Line{}, err
	}
	l.JSON = line
	if l.Event != nil {
		l.Event = new(*l.Event)
	}
	return l, nil
}

// ParseFirst reads the record that text begins with. The result's Event lasts only until the next call.
//
// The length is that of the JSON object, even if it is no sound record, and 0 if there is no whole one.
// If text ends within the object, the error is io.ErrUnexpectedEOF.
func (p *Parser) ParseFirst(text []byte) (l Line, length int, err error) {
	l, err = p.ParseType(text)
	if err != nil && !errors.Is(err, ErrUnknownType) {
		return Line{}, 0, err
	}
	if err := p.readRest(); err != nil {
		return Line{}, 0, err
	}
	length = int(p.decoder.InputOffset())
	l.JSON = text[:length]
	switch l.Type {
	case "":
		err = ErrUnknownType
	case TypeFix:
		l.Fix = &Fix{Fix: new(gnss.Fix), Verdict: new(Verdict)}
		err = parseRecord(p, fixMembers, l.Fix, 0)
	case TypeStatus:
		l.Status = new(Status)
		err = parseRecord(p, statusMembers, l.Status, 0)
	case TypeHealth:
		l.Health = new(Health)
		err = parseRecord(p, healthMembers, l.Health, 0)
	default:
		p.event = Event{Type: l.Type}
		l.Event = &p.event
		err = parseRecord(p, eventMembers, l.Event, p.Skip|typeField)
	}
	return l, length, err
}

const quotedType = `"type"`

var typeField = FieldsOf("type")

// ParseType is the first step of Parse: it reads a record as far as its type. The result has no typed record.
func (p *Parser) ParseType(line []byte) (Line, error) {
	p.text = line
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
		if t, known := parseType(member.value); known {
			return Line{Type: t, JSON: line}, nil
		}
	}
	return Line{}, ErrUnknownType
}

func parseType(value []byte) (t Type, known bool) {
	var short [16]byte
	name, _ := jsontext.AppendUnquote(short[:0], value) // A value that is not a string gives no name.
	for _, t := range AllTypes {
		if string(t) == string(name) {
			return t, true
		}
	}
	return "", false
}

// Has says whether the record last parsed had the named field.
func (p *Parser) Has(name string) bool {
	return slices.ContainsFunc(p.pairs, func(member pair) bool {
		return string(member.quotedName[1:len(member.quotedName)-1]) == name
	})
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

// readValue takes the value from the text, since the decoder's own lasts only until its next call.
func (p *Parser) readValue() ([]byte, error) {
	value, err := p.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	return p.text[end-len(value) : end], nil
}

// readRest reads the members that are left, and the end of the object.
func (p *Parser) readRest() error {
	for p.decoder.PeekKind() != '}' {
		if _, err := p.readPair(); err != nil {
			return err
		}
	}
	_, err := p.decoder.ReadToken()
	return err
}

func parseRecord[R kind](p *Parser, members []member[R], r *R, skip FieldSet) error {
	next := 0
	for _, pair := range p.pairs {
		i := findMember(members, pair.quotedName, next)
		if i < 0 {
			continue
		}
		next = i + 1
		m := &members[i]
		if m.parse == nil || skip&m.bit != 0 {
			continue
		}
		if err := m.parse(pair.value, r); err != nil {
			return fmt.Errorf("the field %s cannot be %.40s", pair.quotedName, pair.value)
		}
	}
	return nil
}

// findMember returns the place of the named member, or -1. Fields mostly come in order, so the search begins at from
// and goes round.
func findMember[R kind](members []member[R], quotedName []byte, from int) int {
	i := from
	for range members {
		if i == len(members) {
			i = 0
		}
		if key := members[i].key; key[1:len(key)-1] == string(quotedName) {
			return i
		}
		i++
	}
	return -1
}
