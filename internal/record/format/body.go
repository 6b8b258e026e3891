package format

import (
	"slices"

	"github.com/gnssd/gnssd/internal/record"
)

// textBlank is the blank that stands for the record as a sentence.
const textBlank = "text"

// BlankNames lists what can stand in a body's blanks.
func BlankNames() []string { return append(record.FieldNames(everyType), textBlank) }

// Body is JSON of the user's own, with blanks inside its strings. It may hold secrets, so it prints as a placeholder.
type Body struct {
	json   []byte
	blanks []blank
}

type blank struct {
	at    int           // its place in the JSON
	field *record.Field // nil for the sentence
}

// AddJSON adds JSON, or a piece of it, as it is.
func (b *Body) AddJSON(piece string) { b.json = append(b.json, piece...) }

// AddText adds text to a string that is open.
func (b *Body) AddText(text string) { b.json = appendEscaped(b.json, text) }

// AddBlank adds one of BlankNames to a string that is open.
func (b *Body) AddBlank(name string) {
	added := blank{at: len(b.json)}
	if i := slices.IndexFunc(record.Fields, func(f record.Field) bool { return f.Name == name }); i >= 0 {
		added.field = &record.Fields[i]
	}
	b.blanks = append(b.blanks, added)
}

// Size is the length of the JSON with a byte in each blank.
func (b *Body) Size() int { return len(b.json) + len(b.blanks) }

// Fill returns the JSON with one record in its blanks. What is filled in is escaped, and never read again.
func (b *Body) Fill(line *record.Line, gateway string) []byte {
	carried := slices.Collect(line.Fields(0))
	var filled []byte
	done := 0
	for _, blank := range b.blanks {
		filled = append(filled, b.json[done:blank.at]...)
		done = blank.at
		if blank.field == nil {
			filled = appendEscaped(filled, line.Sentence(gateway))
		} else if slices.Contains(carried, blank.field) {
			text, _ := blank.field.AppendText(nil, line)
			filled = appendEscaped(filled, string(text))
		}
	}
	return append(filled, b.json[done:]...)
}

// appendEscaped appends text as it stands between the quotes of a JSON string.
func appendEscaped(dst []byte, text string) []byte {
	quoted := appendJSON(nil, text)
	return append(dst, quoted[1:len(quoted)-1]...)
}

func (*Body) String() string { return "[hidden]" }

// GoString hides the body from %#v.
func (b *Body) GoString() string { return b.String() }
