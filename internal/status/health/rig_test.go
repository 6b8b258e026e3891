package health

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

var noon = time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)

// rig is a real server on a port of its own, in front of a snapshot that a test can change.
type rig struct {
	*Server
	*statustest.Rig
}

func newRig(t testing.TB, token config.Secret) *rig {
	t.Helper()
	r := &rig{Rig: statustest.NewRig(Diagnose)}
	position := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "52.5, 13.4") }
	guarded := map[string]http.HandlerFunc{"GET /{$}": position, "GET /state": position}
	server, err := Listen(Options{Listen: "127.0.0.1:0", Token: token, Snapshot: r.Snapshot, Guarded: guarded})
	if err != nil {
		t.Fatal(err)
	}
	r.Server = server
	r.Serve(t, server)
	return r
}
