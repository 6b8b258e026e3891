package sink

import (
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
)

func hook(t *testing.T, handler http.HandlerFunc) config.Sink {
	return webhookSettings("http://me:" + secret + "@" + serve(t, handler) + "/in/" + secret + "?key=" + secret)
}

func TestWebhookRequest(t *testing.T) {
	t.Parallel()
	requests := make(chan string, 1)
	settings := hook(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		requests <- fmt.Sprintln(r.Method, r.Host, r.RequestURI, user, password, r.Header["Content-Type"], r.Header["User-Agent"],
			r.Header["X-Api-Key"], r.Header["X-Gnssd-Gateway"], r.Header["Idempotency-Key"], r.Header["X-Gnssd-Signature"], string(body))
	})
	settings.HMACKey = "key"
	settings.Headers = []config.Header{{Name: "x-api-key", Value: "k1"}, {Name: "user-agent", Value: "truck"}, {Name: "host", Value: "fleet.test"}}
	deliver(t, open(t, settings), eventLines(3)...)

	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(text(eventLines(3)...)))
	want := fmt.Sprintf("POST fleet.test /in/hunter2?key=hunter2 me hunter2 [application/x-ndjson] [truck] [k1] [gw1] [] [sha256=%x] %s\n",
		mac.Sum(nil), text(eventLines(3)...))
	if got := <-requests; got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestWebhookAnswers(t *testing.T) {
	t.Parallel()
	blames := map[int]Blame{400: Blames, 409: Conflicts, 413: Blames, 415: Blames, 422: Blames, 500: MayBlame}
	mayHaveStored := map[int]bool{500: true, 502: true, 504: true}
	for _, code := range []int{301, 302, 307, 400, 401, 403, 404, 405, 408, 409, 413, 415, 422, 429, 500, 502, 503, 504} {
		var requests atomic.Int32
		s := open(t, hook(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			w.Header().Set("Location", r.RequestURI)
			http.Error(w, r.RequestURI, code)
		}))
		taken, err := attempt(t.Context(), s, fixLine(1))
		wantError(t, err, strconv.Itoa(code)+" "+http.StatusText(code))
		if taken != 0 || requests.Load() != 1 || failureOf(err).Blame != blames[code] || failureOf(err).Unanswered != mayHaveStored[code] {
			t.Errorf("%d: took %d in %d requests, with %#v", code, taken, requests.Load(), err)
		}
	}
}

func TestRequestThatNetHTTPSendsAgainWentUnanswered(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	s := open(t, hook(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch requests.Add(1) {
		case 2:
			panic(http.ErrAbortHandler)
		case 3:
			w.WriteHeader(http.StatusConflict)
		}
	}))
	deliver(t, s, fixLine(1))
	_, err := attempt(t.Context(), s, eventLines(3)...)
	if failure := failureOf(err); !failure.Unanswered || failure.Among != 3 || failure.Blame == NoBlame {
		t.Fatalf("got %#v", err)
	}
}

func TestBodyIsCompressedAndThenSigned(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	settings := hook(t, func(w http.ResponseWriter, r *http.Request) {
		mac := hmac.New(sha256.New, []byte("key"))
		body, err := gzip.NewReader(io.TeeReader(r.Body, mac))
		if err == nil {
			_, err = io.Copy(c, body)
		}
		if err != nil || r.Header.Get("Content-Encoding") != "gzip" || r.Header.Get("X-Gnssd-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	settings.Gzip, settings.HMACKey = true, "key"
	s, lines := open(t, settings), eventLines(250)
	deliver(t, s, lines...)
	link := LinkOf(s.Sink)
	if c.String() != text(lines...) || link.BytesSent > uint64(len(text(lines...))/10) || link.BytesSent == 0 || link.BytesReceived == 0 {
		t.Fatalf("%d bytes arrived of %d, by %+v", len(c.String()), len(text(lines...)), link)
	}
}

func TestConnectionThatTheNetworkForgotIsNoOutage(t *testing.T) {
	slow(t)
	t.Parallel()
	var first atomic.Value
	settings := hook(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if !first.CompareAndSwap(nil, r.RemoteAddr) && first.Load() == r.RemoteAddr {
			<-r.Context().Done()
		}
	})
	settings.Timeout = time.Second
	s := open(t, settings)
	s.Sink.(*webhook).trustIdle = 0
	deliver(t, s, fixLine(1))
	time.Sleep(50 * time.Millisecond) // for the connection to be idle
	deliver(t, s, fixLine(2))
}

func TestRenewedHeaderIsSent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "second" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	write(t, dir+"/token", secret)
	s := open(t, configured(t, dir, "{type: webhook, url: 'http://"+address+"', headers: [{name: Authorization, value: {file: token}}]}"))
	write(t, dir+"/token", "")
	_, err := attempt(t.Context(), s, fixLine(1))
	wantError(t, err, "401 Unauthorized; an old secret is in use")
	write(t, dir+"/token", "second\n")
	deliver(t, s, fixLine(1))
	check(t, os.Remove(dir+"/token"))
	deliver(t, s, fixLine(2))
}

func TestRetryAfter(t *testing.T) {
	_, err := attempt(t.Context(), open(t, hook(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	})), fixLine(1))
	if failureOf(err).RetryAfter != 7*time.Second {
		t.Fatalf("got %#v", err)
	}
}

func TestTimeoutBlamesNoRecord(t *testing.T) {
	slow(t)
	t.Parallel()
	settings := hook(t, func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Count(string(body), "\n") > 2 {
			<-r.Context().Done()
		}
	})
	settings.Timeout = time.Second
	s := open(t, settings)
	_, err := attempt(t.Context(), s, eventLines(4)...)
	wantError(t, err, "did not answer within 1s")
	if failure := failureOf(err); !failure.Unanswered || failure.Among != 4 || failure.Blame != NoBlame {
		t.Fatalf("got %#v", err)
	}
}

// answering returns the address of a server that sends a text that need not be HTTP, and hangs up.
func answering(t *testing.T, answer string) string {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(conn, answer)
			_ = conn.Close()
		}
	})
}

func TestGarbledAnswerIsNotRepeated(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{
		"POST /hunter2 HTTP/1.1\r\n\r\n",
		"HTTP/1.1 200 OK\r\nhunter2\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Length: hunter2\r\n\r\n",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: hunter2\r\n\r\n",
	} {
		_, err := attempt(t.Context(), open(t, webhookSettings("http://"+answering(t, answer)+"/"+secret)), fixLine(1))
		wantError(t, err, "did not answer in HTTP")
	}
}
