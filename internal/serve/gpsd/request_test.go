package gpsd

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/gnssd/gnssd/internal/status"
)

func requestsIn(r io.Reader) []string {
	var requests []string
	scanner := bufio.NewScanner(r)
	scanner.Split(splitRequests)
	for scanner.Scan() {
		requests = append(requests, scanner.Text())
	}
	return requests
}

var requestSamples = map[string][]string{
	"?POLL;?VERSION\r\n ?DEVICES":           {"?POLL", "?VERSION", "?DEVICES"},
	`?WATCH={"a":{"b":"};"}}?POLL;`:         {`?WATCH={"a":{"b":"};"}}`, "?POLL"},
	"?WATCH= {\"json\":true};\n\x00?POLL;":  {`?WATCH= {"json":true}`, "?POLL"},
	"?WATCH={\"json\":\n?WATCH=5;?DEVICE=;": {`?WATCH={"json":`, "?WATCH=5", "?DEVICE="},
}

func TestSplitRequests(t *testing.T) {
	for text, want := range requestSamples {
		if got := requestsIn(strings.NewReader(text)); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// FuzzRequests wants the same requests however TCP cuts the text, and whole reports in answer to each.
func FuzzRequests(f *testing.F) {
	for text := range requestSamples {
		f.Add(text)
	}
	f.Add(`?WATCH={"enable":true,"nmea":true,"raw":1,"device":"a"};?DEVICE;`)
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), maxRequestBytes)]
		requests := requestsIn(strings.NewReader(text))
		if trickled := requestsIn(iotest.OneByteReader(strings.NewReader(text))); !slices.Equal(requests, trickled) {
			t.Fatalf("at once: %q; a byte at a time: %q", requests, trickled)
		}
		var s session
		d := newDevice("a \"port\"", func() int { return 0 })
		d.change(nil, status.ReceiverNoFix, start)
		for _, request := range requests {
			reply, whole := strings.CutSuffix(string(s.answer(nil, []byte(request), &d, start)), lineEnd)
			for line := range strings.SplitSeq(reply, lineEnd) {
				if !whole || !strings.HasPrefix(line, `{"class":"`) || !json.Valid([]byte(line)) {
					t.Fatalf("%q got %q", request, reply)
				}
			}
		}
	})
}
