package health

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

func TestHealthzAnswersWithTheStatus(t *testing.T) {
	r := newRig(t, "")
	for state, want := range map[status.ReceiverState]int{status.ReceiverOK: 200, status.ReceiverNoFix: 200, status.ReceiverSilent: 503} {
		r.Set(func(h *status.Health) { h.Receiver.State = state })
		code, body := r.Get(t, "/healthz")
		var h status.Health
		if err := json.Unmarshal([]byte(body), &h); err != nil || code != want || h.Receiver.State != state || h.Reasons == nil {
			t.Errorf("%s: got %d %s (%v), want %d", state, code, body, err, want)
		}
	}
}

func TestWhoMaySeeThePage(t *testing.T) {
	const local, remote, token = "127.0.0.1:5000", "192.0.2.9:5000", "s3cret:é"
	own, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	basic := func(password string) string {
		return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
	}
	for name, test := range map[string]struct {
		token              config.Secret
		from, host, header string
		want               int
	}{
		"loopback":                 {"", local, "127.0.0.1:2948", "", 200},
		"loopback with token set":  {token, local, "LocalHost.:2948", "", 200},
		"IPv6 loopback":            {"", "[::1]:5000", "[::1]:2948", "", 200},
		"no token set":             {"", remote, "192.0.2.1", "", 403},
		"empty password, none set": {"", remote, "192.0.2.1", basic(""), 403},
		"token not given":          {token, remote, "192.0.2.1", "", 401},
		"claims to be localhost":   {token, remote, "localhost", "", 401},
		"part of the token":        {token, remote, "192.0.2.1", basic("s3cret"), 401},
		"password":                 {token, remote, "192.0.2.1:2948", basic(token), 200},
		"bearer":                   {token, remote, own + ":2948", "Authorization: bearer " + token, 200},
		"mDNS name":                {token, remote, own + ".local", basic(token), 200},
		"behind a local proxy":     {token, local, "127.0.0.1", "X-Forwarded-For: 192.0.2.9", 401},
		"foreign host":             {"", local, "example.com:2948", "", 403},
		"foreign host with token":  {token, remote, "example.com", basic(token), 403},
		"own name as a prefix":     {"", local, "localhost.example.com", "", 403},
		"address as a prefix":      {"", local, "127.0.0.1.example.com", "", 403},
		"no host":                  {"", local, "", "", 403},
	} {
		t.Run(name, func(t *testing.T) {
			routes := newRig(t, test.token).routes()
			for path, want := range map[string]int{"/": test.want, "/state": test.want, "/healthz": 200, "/metrics": 200} {
				request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
				request.RemoteAddr, request.Host = test.from, test.host
				if key, value, ok := strings.Cut(test.header, ": "); ok {
					request.Header.Set(key, value)
				}
				if routes.ServeHTTP(answer, request); answer.Code != want {
					t.Errorf("%s: got %d %.200s, want %d", path, answer.Code, answer.Body, want)
				}
			}
		})
	}
}

func TestATokenHoldsBehindABareNginx(t *testing.T) {
	for token, want := range map[config.Secret]int{"s3cret": 401, "": 200} {
		request, answer := httptest.NewRequest(http.MethodGet, "/state", nil), httptest.NewRecorder()
		request.RemoteAddr, request.Host = "127.0.0.1:5000", "127.0.0.1:2948"
		request.Proto, request.ProtoMinor = "HTTP/1.0", 0
		newRig(t, token).routes().ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("with the token %q: got %d, want %d", token.Reveal(), answer.Code, want)
		}
	}
}

func TestAddressInUse(t *testing.T) {
	address := strings.TrimPrefix(newRig(t, "").URL(), "http://")
	_, err := Listen(Options{Listen: address})
	if err == nil || !strings.HasPrefix(err.Error(), "http.listen: "+address+" is already in use") || !strings.Contains(err.Error(), "another port") {
		t.Errorf("got %v", err)
	}
}

func TestLocalURL(t *testing.T) {
	for listen, want := range map[string]string{
		":80": "http://127.0.0.1:80", "0.0.0.0:80": "http://127.0.0.1:80", "[::]:80": "http://127.0.0.1:80",
		"[::1]:80": "http://[::1]:80", "gateway:80": "http://gateway:80",
	} {
		if got := LocalURL(listen); got != want {
			t.Errorf("%s: got %s, want %s", listen, got, want)
		}
	}
}

func TestIdleAndSlowClientsGiveWay(t *testing.T) {
	for name, sent := range map[string]string{
		"silent":      "",
		"half a line": "GET /heal",
		"kept alive":  "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"no body":     "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "")
			const extra = 20
			closed := make(chan error, maxClients+extra)
			for range cap(closed) {
				conn, err := net.Dial("tcp", r.listener.Addr().String())
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				if _, err := io.WriteString(conn, sent); err != nil {
					t.Fatal(err)
				}
				go func() {
					_ = conn.SetDeadline(time.Now().Add(statustest.Patience))
					_, err := io.Copy(io.Discard, conn)
					closed <- err
				}()
			}
			if code, _ := r.Get(t, "/healthz"); code != http.StatusOK {
				t.Errorf("/healthz gave %d", code)
			}
			for i := range cap(closed) {
				if i == extra {
					r.Stop() // the rest are closed by stopping
				}
				if err := <-closed; errors.Is(err, os.ErrDeadlineExceeded) {
					t.Fatalf("only %d connections were closed", i)
				}
			}
		})
	}
}

func TestTheStalestClientGivesWayAfterItsGrace(t *testing.T) {
	c := newClients()
	var idle net.Conn
	for range maxClients {
		if idle != nil {
			c.changed(idle, http.StateActive)
		}
		idle, _ = net.Pipe()
		c.changed(idle, http.StateNew)
	}
	c.safeUntil[idle] = noon
	if c.makeRoom(noon) {
		t.Error("a connection was closed within its grace")
	}
	if !c.makeRoom(time.Now().Add(time.Hour)) || idle.SetDeadline(time.Time{}) == nil || len(c.safeUntil) != maxClients-1 {
		t.Errorf("the idle connection alone should have gone; %d are left", len(c.safeUntil))
	}
}

func TestStalledPagesHoldUpNoOtherPath(t *testing.T) {
	r := newRig(t, "")
	routes, release := r.routes(), make(chan struct{})
	var writing, done sync.WaitGroup
	for range maxAnswers {
		writing.Add(1)
		request := httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
		request.RemoteAddr = "127.0.0.1:5000"
		done.Go(func() { routes.ServeHTTP(stalledWriter{httptest.NewRecorder(), &writing, release}, request) })
	}
	writing.Wait()
	for _, path := range []string{"/healthz", "/state"} {
		request, answer := httptest.NewRequest(http.MethodGet, "http://localhost"+path, nil), httptest.NewRecorder()
		request.RemoteAddr = "127.0.0.1:5000"
		if routes.ServeHTTP(answer, request); answer.Code != http.StatusOK {
			t.Errorf("%s gave %d", path, answer.Code)
		}
	}
	close(release)
	done.Wait()
}

type stalledWriter struct {
	http.ResponseWriter
	writing *sync.WaitGroup
	release <-chan struct{}
}

func (w stalledWriter) Write(p []byte) (int, error) {
	w.writing.Done()
	<-w.release
	return len(p), nil
}
