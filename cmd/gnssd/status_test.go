package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

// serveStatus runs a real health endpoint until the test ends, and returns its host and port.
func serveStatus(t *testing.T, state status.ReceiverState) string {
	t.Helper()
	server, err := health.Listen(health.Options{Listen: "127.0.0.1:0", Snapshot: func() status.Health {
		h := status.Health{Receiver: status.Receiver{State: state}}
		health.Diagnose(&h)
		return h
	}})
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { server.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return strings.TrimPrefix(server.URL(), "http://")
}

func runStatus(ctx context.Context, args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	root := &cobra.Command{Use: "gnssd", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(statusCommand())
	root.SetOut(&out)
	root.SetErr(&errOut)
	root.SetArgs(append([]string{"status"}, args...))
	return execute(ctx, root), out.String(), errOut.String()
}

func TestStatusExitCodes(t *testing.T) {
	for state, want := range map[status.ReceiverState]struct {
		code   int
		status status.Status
		text   string
	}{
		status.ReceiverOK:     {0, status.OK, "OK: gnssd"},
		status.ReceiverNoFix:  {3, status.Warn, "- the receiver has no fix"},
		status.ReceiverSilent: {1, status.Fail, "- the receiver is silent"},
	} {
		address := serveStatus(t, state)
		if code, out, errOut := runStatus(t.Context(), "--address", address); code != want.code || !strings.Contains(out, want.text) || errOut != "" {
			t.Errorf("%s: exit %d, want %d\n%s%s", state, code, want.code, out, errOut)
		}
		var h status.Health
		code, out, _ := runStatus(t.Context(), "--address", address, "--json")
		if err := json.Unmarshal([]byte(out), &h); err != nil || code != want.code || h.Status != want.status {
			t.Errorf("%s as JSON: exit %d, %v\n%s", state, code, err, out)
		}
	}
}

func TestStatusFindsTheDaemon(t *testing.T) {
	address := serveStatus(t, status.ReceiverOK)
	_, port, _ := strings.Cut(address, ":")
	configured := func(listen string) string {
		path := filepath.Join(t.TempDir(), "gnssd.yaml")
		if err := os.WriteFile(path, fmt.Appendf(nil, "http: {listen: %q}\n", listen), 0o600); err != nil {
			t.Fatal(err)
		}
		return "--config=" + path
	}
	stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"status":"ok"}`) }))
	defer stranger.Close()
	stopped := httptest.NewServer(nil)
	stopped.Close()

	for _, test := range []struct {
		arg     string
		code    int
		message string
	}{
		{configured(address), 0, ""},
		{configured("0.0.0.0:" + port), 0, ""},
		{"--address=:" + port, 0, ""},
		{"--address=http://" + address + "/", 0, ""},
		{"--address=http://" + address + "/healthz", 0, ""},
		{configured("off"), 1, "http.listen names no port"},
		{"--address=" + stopped.URL, 1, "nothing listens at"},
		{"--address=" + stranger.URL, 1, "is not gnssd's health endpoint"},
		{"--address=" + port, 2, "--address must be like"},
		{"--address=ftp://" + address, 2, "--address must be like"},
		{"--address=a b:1", 2, "--address must be like"},
	} {
		code, out, errOut := runStatus(t.Context(), test.arg)
		if code != test.code || !strings.Contains(errOut, test.message) || (out == "") != (test.code != 0) {
			t.Errorf("%s: exit %d, want %d and %q\n%s%s", test.arg, code, test.code, test.message, out, errOut)
		}
	}
}

func TestStatusWatchOutlivesAnOutage(t *testing.T) {
	const snapshot = `{"status":"warn","receiver":{"state":"no_fix"}}` + "\n"
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var asked atomic.Int64
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		switch asked.Add(1) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			_, _ = io.WriteString(w, snapshot)
		default:
			interrupt()
		}
	}))
	defer flaky.Close()
	code, out, errOut := runStatus(ctx, "--address", flaky.URL, "--watch", "--json")
	if code != 0 || out != snapshot || strings.Count(errOut, "\n") != 1 || !strings.Contains(errOut, "502") {
		t.Errorf("exit %d\n%s%s", code, out, errOut)
	}
}
