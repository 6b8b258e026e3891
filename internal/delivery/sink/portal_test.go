package sink

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

const loginPage = "<!DOCTYPE html>\n<html><body>Log in, " + secret + "</body></html>"

// farHook opens a webhook whose url names a far host, and whose connections all go to the handler.
func farHook(t *testing.T, keys string, handler http.HandlerFunc) closeOnce {
	address := serve(t, handler)
	s := open(t, configured(t, t.TempDir(), "{type: webhook, url: 'http://fleet.invalid/in', "+keys+"}"))
	transport := s.Sink.(*webhook).transport
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return s
}

// A portal keeps the connection that it has caught, even after the login.
func TestLoginPortalTakesNothing(t *testing.T) {
	t.Parallel()
	for _, code := range []int{http.StatusOK, http.StatusFound, http.StatusNetworkAuthenticationRequired} {
		var caught atomic.Value
		c := newCollector(t)
		s := farHook(t, "", func(w http.ResponseWriter, r *http.Request) {
			caught.CompareAndSwap(nil, r.RemoteAddr)
			if caught.Load() == r.RemoteAddr {
				w.WriteHeader(code)
				fmt.Fprint(w, loginPage)
				return
			}
			_, _ = io.Copy(c, r.Body)
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, "OK")
		})
		lines := eventLines(3)
		taken, err := attempt(t.Context(), s, lines...)
		if taken != 0 || err == nil || isRefusal(err) || strings.Contains(err.Error(), secret) {
			t.Fatalf("%d: took %d, with %#v", code, taken, err)
		}
		if code == http.StatusOK {
			wantError(t, err, "answers_html: true")
		}
		deliver(t, s, lines...)
		if c.String() != text(lines...) {
			t.Errorf("%d: the server has %q", code, c.String())
		}
	}
}

func TestServersOwnPageIsADelivery(t *testing.T) {
	t.Parallel()
	page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, loginPage) }
	for name, s := range map[string]Sink{"answers_html": farHook(t, "answers_html: true", page), "loopback": open(t, hook(t, page))} {
		if taken, err := attempt(t.Context(), s, fixLine(1)); taken != 1 || err != nil {
			t.Errorf("%s: took %d, with %v", name, taken, err)
		}
	}
}

func TestWhatIsAWebPage(t *testing.T) {
	for body, want := range map[string]bool{
		loginPage:                          true,
		"\ufeff\r\n <HTML lang=en>":        true,
		"<!doctype  HTML PUBLIC":           true,
		"<!-- WISPr\n<a> -->\n<html>":      true,
		`<?xml version="1.0"?>` + "<html>": true,
		`<?xml version="1.0"?>` + "<ok/>":  false,
		`{"echo":"<html>"}`:                false,
		"<b>Notice</b>: stored":            false,
		"<head><title>Log in":              true,
		`<META http-equiv="refresh">`:      true,
		`<script>location="/in"</script>`:  true,
		"<body\nonload=go()>":              true,
		"<!--portal-->\n<meta/>":           true,
		"<!-- portal --><title>":           true,
		"<!-- portal --><center><p>Log in": true,
		"<!-- stored --><ok/>":             false,
		`<?xml version="1.0"?><body/>`:     false,
		"<header><ok/></header>":           false,
		"<meta-data/>":                     false,
		"<br />\n<b>Warning</b>: stored":   false,
		"":                                 false,
	} {
		if webPage.MatchString(body) != want {
			t.Errorf("%q: want %v", body, want)
		}
	}
}

func TestWhereAPortalMayAnswer(t *testing.T) {
	for address, want := range map[string]bool{
		"http://fleet.example.com":   true,
		"http://203.0.113.7:5055":    true,
		"http://[2001:db8::1]":       true,
		"http://local.example.com":   true,
		"http://10.0.0.1.example":    true,
		"https://fleet.example.com":  false,
		"http://localhost:1880":      false,
		"http://[::1]":               false,
		"http://192.168.1.20/relay":  false,
		"http://[::ffff:172.16.0.1]": false,
		"http://[fd00::1]":           false,
		"http://[fe80::1%25eth0]":    false,
		"http://Relay.LOCAL.:80":     false,
	} {
		u, err := url.Parse(address)
		check(t, err)
		if portalMayAnswer(u) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

// The body comes late here, as it may in a packet of its own, and would pass for the next request's answer.
func TestBodyOfA204SpoilsNoLaterAnswer(t *testing.T) {
	t.Parallel()
	for _, announcement := range []string{"Content-Length: 7", "Transfer-Encoding: chunked"} {
		s := open(t, hook(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, buffered, err := http.NewResponseController(w).Hijack()
			if err != nil {
				return
			}
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.1 204 No Content\r\n%s\r\n\r\n", announcement)
			if _, err := buffered.Peek(1); err == nil {
				fmt.Fprint(conn, "stored\n")
			}
		}))
		for seq := range uint64(3) {
			if taken, err := attempt(t.Context(), s, fixLine(seq)); taken != 1 || err != nil {
				t.Fatalf("%s: took %d, with %v", announcement, taken, err)
			}
		}
	}
}

func TestProxysGarbledAnswerIsNotRepeated(t *testing.T) {
	t.Parallel()
	s := open(t, webhookSettings("https://fleet.invalid/in"))
	s.Sink.(*webhook).transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: answering(t, "<html>"+secret+"\r\n\r\n")})
	_, err := attempt(t.Context(), s, fixLine(1))
	wantError(t, err, "did not answer in HTTP")
}
