package format

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// eachItem reads an array. For each item it calls read, which must read it.
func eachItem(d *jsontext.Decoder, read func() error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for d.PeekKind() != ']' {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	return err
}

// eachMember reads an object. For each key it calls readValue, which must read the value.
func eachMember(d *jsontext.Decoder, readValue func(key string) error) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	for {
		key, err := d.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		if err := readValue(key.String()); err != nil {
			return err
		}
	}
}

// checkNesting refuses a value that is nested too deep, using scanner as scratch space.
func checkNesting(scanner *jsontext.Decoder, value jsontext.Value) error {
	scanner.Reset(bytes.NewBuffer(value))
	for {
		if _, err := scanner.ReadToken(); err != nil || scanner.StackDepth() == 0 {
			return err
		}
		if scanner.StackDepth() > maxNesting {
			return errNesting
		}
	}
}

// scalarText gives a string or a number as a person would write it, and "" for any other value.
func scalarText(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // the decoder has validated it
		return string(bytes.TrimSpace(text))
	case '0':
		// Whole numbers stay as written, since ids outgrow a float64; a column of reals writes 7 as 7.0.
		if number, err := strconv.ParseFloat(string(value), 64); err == nil && bytes.ContainsAny(value, ".eE") {
			return strconv.FormatFloat(number, 'f', -1, 64)
		}
		return string(value)
	}
	return ""
}
