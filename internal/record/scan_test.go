package record

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

const everyKindOfValue = `{ "type" : "gap", "a":[true,false,null,-0.5e+3,1E-2,10,{},[ ]],` + "\r\n\t" + `"b\"\\\/\b\f\n\r\t\u00eF":{"c":"é"} }`

// wantSameGrammar holds the scanner to the library's word on what is JSON.
func wantSameGrammar(t *testing.T, text []byte) {
	t.Helper()
	s := scanner{text: text}
	s.value()
	s.skipSpace()
	got := s.err == nil && s.at == len(text)
	want := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if got != want {
		t.Fatalf("%.200q is JSON: got %v, want %v", text, got, want)
	}
}

func TestTheScannerAgreesWithTheLibraryOnAnyChangeOfAByte(t *testing.T) {
	for at := range len(everyKindOfValue) {
		wantSameGrammar(t, []byte(everyKindOfValue[:at]+everyKindOfValue[at+1:]))
		for b := range 256 {
			changed := []byte(everyKindOfValue)
			changed[at] = byte(b)
			wantSameGrammar(t, changed)
		}
	}
}

func TestTheScannerNestsAsDeepAsTheLibrary(t *testing.T) {
	for _, depth := range []int{maxDepth, maxDepth + 1} {
		wantSameGrammar(t, []byte(strings.Repeat("[", depth)+strings.Repeat("]", depth)))
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(everyKindOfValue))
	f.Fuzz(wantSameGrammar)
}

func TestARecordThatIsCutAnywhereWantsMore(t *testing.T) {
	var p Parser
	for cut := 1; cut < len(everyKindOfValue); cut++ {
		_, length, err := p.ParseFirst([]byte(everyKindOfValue[:cut]))
		if length != 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s has length %d: %v", everyKindOfValue[:cut], length, err)
		}
	}
	l, length, err := p.ParseFirst([]byte(everyKindOfValue + ",{"))
	if err != nil || length != len(everyKindOfValue) || l.Type != TypeGap {
		t.Errorf("the whole is a %q of length %d: %v", l.Type, length, err)
	}
}

func TestAParsedEventOutlastsTheNext(t *testing.T) {
	var p Parser
	first, _ := p.Parse([]byte(ownRecords[1]))
	_, _ = p.Parse([]byte(ownRecords[2]))
	if got := encode(first); got != ownRecords[1]+"\n" {
		t.Errorf("it became %s", got)
	}
}

func TestSkippedFieldsAreLeftUnreadButMustBeJSON(t *testing.T) {
	p := Parser{Skip: FieldsOf("lat", "lon")}
	l, err := p.Parse([]byte(`{"type":"stop","lat":1,"lon":2,"odometer_m":7}`))
	if err != nil || encode(l) != `{"type":"stop","odometer_m":7}`+"\n" {
		t.Errorf("%+v, %v", l.Event, err)
	}
	if _, err := p.Parse([]byte(`{"type":"stop","lat":1..2}`)); err == nil {
		t.Error("a damaged record was read")
	}
}
