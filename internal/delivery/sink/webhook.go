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
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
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
	encoder encoder

	// Not an http.Client, which follows redirects and quotes the URL in its errors.
	transport  *http.Transport
	compressor *gzip.Writer  // nil without gzip
	trustIdle  time.Duration // after longer, silence on a kept connection is no outage
}

func openWebhook(c config.Sink, env Environment) (Sink, error) {
	w := &webhook{encoder: newEncoder(c.Format, env), trustIdle: rememberedIdle}
	if err := w.open(c, "http"); err != nil {
		return nil, err
	}
	secure, err := tlsSettings(c)
	if err != nil {
		return nil, err
	}
	w.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return w.dial(ctx, address, c.Timeout)
		},
		TLSClientConfig:        secure,
		TLSHandshakeTimeout:    c.Timeout,
		IdleConnTimeout:        rememberedIdle + 2*c.Linger, // lingering begins only with the next fix
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}
	if c.Gzip {
		w.compressor = gzip.NewWriter(nil)
	}
	return w, nil
}

func (w *webhook) Batch() int {
	if w.encoder.single {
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
	before := w.encoder.latest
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
	if !failure.Unanswered || failure.Blame != NoBlame {
		w.encoder.latest = before // Otherwise a backlog would be stamped with the time of a later record that was tried.
	}
	return 0, failure
}

// trip follows the requests of one Write. net/http may send one again by itself, on another connection.
type trip struct {
	unanswered atomic.Int32 // requests that were given a connection, and have had no answer
	connected  atomic.Bool  // the latest request has a connection
	longIdle   atomic.Bool  // that connection had long been idle
}

// body returns memory of its own, since net/http may read it after returning.
func (w *webhook) body(lines []record.Line) []byte {
	body := w.encoder.appendBody(nil, lines)
	if w.compressor == nil {
		return body
	}
	var compressed bytes.Buffer // which takes every write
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
		trip.unanswered.Add(-1)
		return w.receive(reply)
	case trip.longIdle.Load():
		return errForgotten
	case os.IsTimeout(err):
		return fmt.Errorf("%s did not answer within %v", w.url.Host, w.settings.Timeout)
	case trip.connected.Load() && isHangUp(err):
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
		request.URL.Path = cmp.Or(w.encoder.path, request.URL.Path)
	}
	request.Header = http.Header{
		"Content-Type":    {w.encoder.contentType},
		"User-Agent":      {"gnssd"},
		"X-Gnssd-Gateway": {w.encoder.gateway},
		"Idempotency-Key": nil, // not sent; lets net/http try again if the server had just closed an idle connection
	}
	header := request.Header
	if w.encoder.header != nil {
		maps.Copy(header, w.encoder.header(w.encoder.gateway))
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
	return fmt.Errorf("%s: %w", w.url.Host, withCure(err))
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

// receive reads and judges an answer, and keeps its connection only if the next request can trust that.
func (w *webhook) receive(reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes)) // The status stands even if the body breaks off.
	err := w.judge(reply, body)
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

// judge says what an answer means. It repeats none of the server's words, which may hold the URL or a header.
func (w *webhook) judge(reply *http.Response, body []byte) error {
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
		if w.encoder.refusalHint != nil {
			reason += "; " + w.encoder.refusalHint(w.encoder.gateway)
		}
		return &WriteError{Reason: reason, Blame: blame}
	}
	reason := w.url.Host + " answered " + status
	if code/100 == 3 {
		reason += "; redirects are not followed, so set url to the final address"
	}
	if wait := retryAfter(reply.Header, time.Now()); wait > 0 {
		return &WriteError{Reason: reason, RetryAfter: wait} // A server that names a time to come back blames no record.
	}
	return &WriteError{Reason: reason, Blame: blame}
}

// retryAfter returns the wait that an answer asks for, or 0. A date is read by the server's clock, as ours may say 1970.
func retryAfter(header http.Header, now time.Time) time.Duration {
	asked := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(asked, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(asked)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

func (w *webhook) Close() error {
	w.transport.CloseIdleConnections()
	return nil
}
