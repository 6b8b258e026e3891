package sink

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
	"github.com/gnssd/gnssd/internal/system/web"
)

const (
	maxRequestBytes = 1 << 20
	maxReplyBytes   = 64 << 10
	maxRetryAfter   = 5 * time.Minute

	// rememberedIdle is how long every mobile network remembers an idle connection.
	rememberedIdle = time.Minute
)

// errForgotten says that a connection which had long been idle gave no answer.
var errForgotten = errors.New("the connection is gone")

// webhook posts batches of records.
type webhook struct {
	remote
	encoder *format.Encoder
	before  format.Encoder // as it was before the last Write

	// An http.Client would follow redirects, and quote the URL in its errors.
	transport  *http.Transport
	compressor *gzip.Writer  // nil without gzip
	trustIdle  time.Duration // If a connection was idle for longer, its silence is no outage.
}

func openWebhook(c config.Sink, env Environment) (Sink, error) {
	w := &webhook{encoder: format.NewEncoder(c.Format, env.gateway()), trustIdle: rememberedIdle}
	if err := w.open(c, "http"); err != nil {
		return nil, err
	}
	w.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return w.dial(ctx, address)
		},
		TLSClientConfig:        w.tls,
		TLSHandshakeTimeout:    c.Timeout,
		IdleConnTimeout:        rememberedIdle + 2*c.Linger, // Lingering begins only with the next fix.
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}
	if c.Gzip {
		w.compressor = gzip.NewWriter(nil)
	}
	return w, nil
}

func (w *webhook) Batch() int {
	if w.encoder.Single {
		return 1
	}
	return w.settings.Batch
}

// Ready has nothing to ask: only a request shows whether the server takes one.
func (w *webhook) Ready(ctx context.Context) error { return ctx.Err() }

// Write makes one request, and a second only if the first met a connection that was no longer there.
func (w *webhook) Write(ctx context.Context, lines []record.Line) (int, error) {
	w.rereadSecrets()
	lines = leading(lines[:min(len(lines), w.Batch())], maxRequestBytes)
	w.before = *w.encoder
	body := w.body(lines)
	var trip trip
	err := w.post(ctx, body, &trip)
	if errors.Is(err, errForgotten) && ctx.Err() == nil {
		w.transport.CloseIdleConnections()
		err = w.post(ctx, body, &trip)
	}
	if err == nil {
		return len(lines), nil
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}

	failure, known := errors.AsType[*WriteError](err)
	if !known {
		failure = &WriteError{}
	}
	failure.Reason = w.withStaleSecret(err).Error()
	failure.Among = len(lines)
	failure.Unanswered = trip.unanswered.Load() > 0
	if !failure.Unanswered {
		w.retract()
	}
	return 0, failure
}

func (w *webhook) retract() { *w.encoder = w.before }

// trip follows the requests of one Write. net/http may send one again by itself, on another connection.
type trip struct {
	unanswered atomic.Int32 // requests that were given a connection, and have had no answer
	connected  atomic.Bool  // the latest request has a connection
	longIdle   atomic.Bool  // that connection had long been idle
}

// body returns memory of its own, since net/http may read it after returning.
func (w *webhook) body(lines []record.Line) []byte {
	var body []byte
	if own := w.settings.Body; own != nil {
		body = own.Fill(&lines[0], w.encoder.Gateway)
	} else {
		body = w.encoder.AppendBody(nil, lines)
	}
	if w.compressor == nil {
		return body
	}
	var compressed bytes.Buffer // It takes every write, so compressing cannot fail.
	w.compressor.Reset(&compressed)
	_, _ = w.compressor.Write(body)
	_ = w.compressor.Close()
	return compressed.Bytes()
}

func (w *webhook) post(ctx context.Context, body []byte, trip *trip) error {
	ctx, cancel := context.WithTimeout(ctx, w.settings.Timeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) {
			trip.connected.Store(false)
			trip.longIdle.Store(false)
		},
		GotConn: func(c httptrace.GotConnInfo) {
			trip.unanswered.Add(1)
			trip.connected.Store(true)
			trip.longIdle.Store(c.IdleTime > w.trustIdle)
		},
	})
	request, err := w.request(ctx, body)
	if err != nil {
		return err
	}

	reply, err := w.transport.RoundTrip(request)
	switch {
	case err == nil:
		defer reply.Body.Close()
		if !leavesOutcomeOpen(reply.StatusCode) {
			trip.unanswered.Add(-1)
		}
		return w.receive(reply)
	case trip.longIdle.Load():
		return errForgotten
	case os.IsTimeout(err):
		return fmt.Errorf("%s did not answer within %v", w.url.Host, w.settings.Timeout)
	case trip.connected.Load() && web.IsHangUp(err):
		return &WriteError{Reason: w.url.Host + " hung up without an answer", Blame: MayBlame}
	}
	return w.unreachable(err)
}

func (w *webhook) request(ctx context.Context, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the url cannot be requested")
	}
	if strings.Trim(request.URL.Path, "/") == "" {
		request.URL.Path = cmp.Or(w.encoder.Path, request.URL.Path)
	}
	request.Header = http.Header{
		"Content-Type":    {w.encoder.ContentType},
		"User-Agent":      {"gnssd"},
		"X-Gnssd-Gateway": {w.encoder.Gateway},
		"Idempotency-Key": nil, // This is not sent. It lets net/http try again if the server had just closed an idle connection.
	}
	header := request.Header
	if w.encoder.Header != nil {
		maps.Copy(header, w.encoder.Header(w.encoder.Gateway))
	}
	if w.compressor != nil {
		header.Set("Content-Encoding", "gzip")
	}
	if user := w.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for _, h := range w.settings.Headers {
		header.Del(h.Name)
	}
	for _, h := range w.settings.Headers {
		header.Add(h.Name, h.Value.Reveal())
	}
	request.Host = cmp.Or(header.Get("Host"), request.Host)
	if key := w.settings.HMACKey.Reveal(); key != "" {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write(body)
		header.Set("X-Gnssd-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	return request, nil
}

// unreachable words a failure to get an answer. net/http quotes an answer that it cannot parse, which may echo
// the request, and gives that error no type.
func (w *webhook) unreachable(err error) error {
	_, network := errors.AsType[net.Error](err)
	garbled := strings.Contains(err.Error(), "transport connection broken") ||
		strings.Contains(err.Error(), "malformed") // by a proxy, when asked for a tunnel
	if garbled && !network {
		return fmt.Errorf("%s did not answer in HTTP; check the url's scheme and port", w.url.Host)
	}
	return fmt.Errorf("%s: %w", w.url.Host, web.WithAdvice(err, web.TrustByCAFile))
}

// statusBlame holds the HTTP statuses that can be about a record. Any other is about the server or the sink's settings.
var statusBlame = map[int]Blame{
	http.StatusBadRequest:            Blames,
	http.StatusConflict:              Conflicts,
	http.StatusRequestEntityTooLarge: Blames,
	http.StatusUnsupportedMediaType:  Blames,
	http.StatusUnprocessableEntity:   Blames,
	http.StatusInternalServerError:   MayBlame,
}

// leavesOutcomeOpen reports whether the server may have stored what it was sent: it broke off midway, or a proxy had no
// answer from it.
func leavesOutcomeOpen(code int) bool {
	return code == http.StatusInternalServerError || code == http.StatusBadGateway || code == http.StatusGatewayTimeout
}

// receive reads an answer, and keeps its connection only if the next request can trust that.
func (w *webhook) receive(reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes)) // The status stands even if the body breaks off.
	err := w.interpret(reply, body)
	maybeCaught := err != nil && portalMayAnswer(w.url) // A portal holds on to a connection after the login.
	if maybeCaught || leavesBodyUnread(reply) {
		w.transport.CloseIdleConnections()
	}
	return err
}

// leavesBodyUnread reports whether a 204 announces a body, which net/http would take for the next answer.
func leavesBodyUnread(reply *http.Response) bool {
	length := cmp.Or(reply.Header.Get("Content-Length"), "0")
	return reply.StatusCode == http.StatusNoContent && (length != "0" || len(reply.TransferEncoding) > 0)
}

// interpret says what an answer means. It repeats none of the server's words, which may hold the URL or a header.
func (w *webhook) interpret(reply *http.Response, body []byte) error {
	code := reply.StatusCode
	if code/100 == 2 {
		if !w.settings.AnswersHTML && portalMayAnswer(w.url) && webPage.Match(body) {
			return fmt.Errorf("%s answered with a web page, as a login portal or the wrong server does; "+
				"log in to the network or check the url, or set answers_html: true if the server really answers so", w.url.Host)
		}
		return nil
	}
	status := strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
	blame := statusBlame[code]
	if blame == Blames || blame == Conflicts {
		reason := w.url.Host + " refused the record with " + status
		if w.encoder.RefusalHint != nil {
			reason += "; " + w.encoder.RefusalHint(w.encoder.Gateway)
		}
		return &WriteError{Reason: reason, Blame: blame}
	}
	reason := w.url.Host + " answered " + status
	if code/100 == 3 {
		reason += "; redirects are not followed, so set url to the final address"
	}
	if wait := web.RetryAfter(reply.Header, time.Now(), maxRetryAfter); wait > 0 {
		return &WriteError{Reason: reason, RetryAfter: wait} // A server that names a time to come back blames no record.
	}
	return &WriteError{Reason: reason, Blame: blame}
}

func (w *webhook) Close() error {
	w.transport.CloseIdleConnections()
	return nil
}
