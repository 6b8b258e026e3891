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

	limit int // records in the next request: halved when they may have been too many, doubled when taken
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
	w.limit = w.Batch()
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

// Write narrows a refused batch from its end, so that what comes before the record at fault is delivered first.
func (w *webhook) Write(ctx context.Context, lines []record.Line) (int, error) {
	w.rereadSecrets()
	for {
		lines = leading(lines[:min(len(lines), w.limit)], maxRequestBytes)
		before := w.encoder.latest
		mayHaveArrived, err := w.post(ctx, w.body(lines))
		if !mayHaveArrived {
			w.encoder.latest = before // or a backlog would be stamped with the time of a later record that was tried
		}
		_, refused := errors.AsType[*RefusedError](err)
		switch {
		case err == nil:
			w.limit = min(2*w.limit, w.Batch())
			return len(lines), nil
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case errors.Is(err, errForgotten):
			w.transport.CloseIdleConnections()
		case os.IsTimeout(err):
			w.limit = max(1, len(lines)/2) // the link may be too slow for so many
			return 0, fmt.Errorf("%s did not answer within %v", w.url.Host, w.settings.Timeout)
		case refused && len(lines) > 1:
			w.limit = len(lines) / 2
		default:
			return 0, w.withStaleSecret(err)
		}
	}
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

func (w *webhook) post(ctx context.Context, body []byte) (mayHaveArrived bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, w.settings.Timeout)
	defer cancel()
	var connected, longIdle atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) {
			connected.Store(false)
			longIdle.Store(false)
		},
		GotConn: func(c httptrace.GotConnInfo) {
			connected.Store(true)
			longIdle.Store(c.IdleTime > w.trustIdle)
		},
	})
	request, err := w.request(ctx, body)
	if err != nil {
		return false, err
	}

	reply, err := w.transport.RoundTrip(request)
	switch {
	case err == nil:
		defer reply.Body.Close()
		_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes) // only so that the connection can be used again
		err = w.judge(reply)
		return err == nil, err
	case longIdle.Load():
		return false, errForgotten // it is sent again at once
	case os.IsTimeout(err):
		return connected.Load(), err
	case connected.Load() && isHangUp(err):
		return false, &RefusedError{Reason: w.url.Host + " hung up without an answer"}
	}
	return false, w.unreachable(err)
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
	if _, network := errors.AsType[net.Error](err); !network && strings.Contains(err.Error(), "transport connection broken") {
		return fmt.Errorf("%s did not answer in HTTP; check the url's scheme and port", w.url.Host)
	}
	return fmt.Errorf("%s: %w", w.url.Host, withCure(err))
}

// judge says what an answer means. It repeats none of the server's words, which may hold the URL or a header.
func (w *webhook) judge(reply *http.Response) error {
	code := reply.StatusCode
	if code/100 == 2 {
		return nil
	}
	status := strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
	switch code {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		reason := w.url.Host + " refused the record with " + status
		if w.encoder.refusalHint != nil {
			reason += "; " + w.encoder.refusalHint(w.encoder.gateway)
		}
		return &RefusedError{Reason: reason}
	}
	reason := w.url.Host + " answered " + status
	if code/100 == 3 {
		reason += "; redirects are not followed, so set url to the final address"
	}
	if wait := retryAfter(reply.Header, time.Now()); wait > 0 {
		return &BusyError{Reason: reason, RetryAfter: wait}
	}
	return errors.New(reason)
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
