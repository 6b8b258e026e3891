package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// The body comes unannounced, so net/http finds it on an idle connection, and quotes it to Go's own logger.
func TestBodyOfA204IsNotLogged(t *testing.T) {
	var answered atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 204 No Content\r\n\r\n%s %s", r.URL.RawQuery, body)
		_, _ = io.Copy(io.Discard, conn) // until gnssd has seen the body and hangs up
		answered.Add(1)
	}))
	t.Cleanup(server.Close)
	yaml := fmt.Sprintf("log_level: debug\nconsumers: [{sinks: [{type: webhook, url: '%s/in?token=hunter2'}]}]", server.URL)
	d, driveUntil := runConfiguration(t, []byte(yaml))
	driveUntil("three answers", func() bool { return answered.Load() >= 3 })
	d.Stop()
	if log := d.Log(); strings.Contains(log, "hunter2") || strings.Contains(log, "Unsolicited") {
		t.Error(log)
	}
}
