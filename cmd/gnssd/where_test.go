package main

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status/health"
	"github.com/gnssd/gnssd/internal/status/page"
)

func TestWhere(t *testing.T) {
	var age atomic.Int64
	pages := page.Page{ExpectWithin: time.Minute, State: func() geofence.State {
		at := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
		read := time.Now().Add(-time.Duration(age.Load()))
		return geofence.State{
			Fix: &gnss.Fix{Time: at, Read: read, Lat: 52.5, Lon: 13.4}, Read: read,
			Inside: []geofence.Visit{{Zone: "site/yard", Since: at.Add(-time.Hour)}},
		}
	}}
	server, err := health.Listen(health.Options{Listen: "127.0.0.1:0", Token: "a-long-random-text", Guarded: pages.Routes()})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { server.Run(ctx) })
	defer running.Wait()
	defer stop()

	// Through a proxy the command counts as another machine.
	direct, _ := url.Parse(server.URL())
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(direct))
	defer proxy.Close()
	config := filepath.Join(t.TempDir(), "gnssd.yaml")
	if err := os.WriteFile(config, []byte("http: {listen: '"+proxy.Listener.Addr().String()+"', token: a-long-random-text}"), 0o600); err != nil {
		t.Fatal(err)
	}

	check := func(wantOut, wantErr string, args ...string) {
		t.Helper()
		var out strings.Builder
		cmd := whereCommand()
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs(args)
		cmd.SetOut(&out)
		err := cmd.Execute()
		if !strings.Contains(out.String(), wantOut) || (err != nil) != (wantErr != "") || err != nil && !strings.Contains(err.Error(), wantErr) {
			t.Errorf("%v: got %q and %v, want %q and %q", args, out.String(), err, wantOut, wantErr)
		}
	}
	check("site/yard  for 1h0m0s", "", "--address", direct.Host)
	check(`"lat":52.5`, "", "--config", config, "--json")
	check("", "put that in GNSSD_HTTP_TOKEN", "--config", config, "--address", proxy.URL)
	check("", "does not know /state (HTTP 404)", "--address", server.URL()+"/elsewhere")
	t.Setenv("GNSSD_HTTP_TOKEN", "a-long-random-text")
	check("52.500000, 13.400000", "", "--address", proxy.URL)
	age.Store(int64(time.Hour))
	check("STALE", "no fix has come", "--address", direct.Host)
}
