package web

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	const limit = 5 * time.Minute
	noon := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for asked, want := range map[string]time.Duration{
		"":                              0,
		"soon":                          0,
		"-5":                            0,
		"7":                             7 * time.Second,
		"86400":                         limit,
		"99999999999999999999999":       limit,
		"Fri, 01 Jan 2027 12:00:30 GMT": 30 * time.Second,
		"Fri, 01 Jan 2027 11:00:00 GMT": 0,
	} {
		header := http.Header{"Retry-After": {asked}}
		if got := RetryAfter(header, noon, limit); got != want {
			t.Errorf("%q gave %v by our clock, want %v", asked, got, want)
		}
		header.Set("Date", noon.Format(http.TimeFormat))
		if got := RetryAfter(header, time.Unix(0, 0), limit); got != want {
			t.Errorf("%q gave %v by the server's clock, want %v", asked, got, want)
		}
	}
}
