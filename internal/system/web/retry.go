// Package web holds what gnssd's network clients have in common: the TLS settings, advice on a certificate that was
// refused, and the reading of Retry-After. It never makes a connection, and never turns verification off.
package web

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// RetryAfter returns the wait that an answer asks for, from 0 up to limit. A date is measured by the server's clock,
// since a gateway's may say 1970. Only if the answer has no Date is it measured from now.
func RetryAfter(header http.Header, now time.Time, limit time.Duration) time.Duration {
	asked := header.Get("Retry-After")
	seconds, err := strconv.ParseUint(asked, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, limit)
	}
	until, err := http.ParseTime(asked)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	wait := until.Sub(now).Round(time.Second)
	return min(max(wait, 0), limit)
}
