package sink

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

const (
	maxRequestBytes = 1 << 20
	maxReplyBytes   = 64 << 10
	maxRetryAfter   = 5 * time.Minute
	idleConnection  = time.Minute // shorter than mobile networks remember one
)

// errRefused marks an answer that blames what was sent, rather than the server or the credentials.
var errRefused = errors.New("refused")

// webhook posts batches of records.
type webhook struct {
	settings config.Sink
	url      *url.URL
	header   http.Header

	// Not an http.Client, which follows redirects and quotes the URL in its errors.
	transport *http.Transport

	limit    int // records in the next request: halved when they may have been too many, doubled when taken
	refusals refusals
}

func openWebhook(c config.Sink, env Environment) (Sink, error) {
	u, secure, err := parseURL(c, "http")
	if err != nil {
		return nil, err
	}
	header := http.Header{
		"Content-Type":    {"application/x-ndjson"},
		"User-Agent":      {"gnssd"},
		"X-Gnssd-Gateway": {env.GatewayID},
		"Idempotency-Key": nil, // not sent; lets net/http try again if the server had just closed an idle connection
	}
	for _, h := range c.Headers {
		header.Del(h.Name)
	}
	for _, h := range c.Headers {
		header.Add(h.Name, h.Value.Reveal())
	}
	return &webhook{settings: c, url: u, header: header, limit: c.Batch, transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            newDialer(c.Timeout).DialContext,
		TLSClientConfig:        secure,
		TLSHandshakeTimeout:    c.Timeout,
		IdleConnTimeout:        idleConnection,
		MaxResponseHeaderBytes: maxReplyBytes,
		DisableCompression:     true,
	}}, nil
}

func (w *webhook) Batch() int { return w.settings.Batch }

// Ready has nothing to ask: only a request shows whether the server takes one.
func (w *webhook) Ready(ctx context.Context) error { return ctx.Err() }

// Write narrows a refused batch from its end, so that what comes before the record at fault is delivered first.
func (w *webhook) Write(ctx context.Context, lines []record.Line) (int, error) {
	for {
		lines = leading(lines[:min(len(lines), w.limit)], maxRequestBytes)
		err := w.post(ctx, appendLines(nil, lines)) // a body of its own, since net/http may read it after returning
		switch {
		case err == nil:
			w.limit = min(2*w.limit, w.settings.Batch)
			w.refusals = refusals{}
			return len(lines), nil
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case errors.Is(err, context.DeadlineExceeded):
			w.limit = max(1, len(lines)/2) // the link may be too slow for so many
			return 0, fmt.Errorf("%s did not answer within %v", w.url.Host, w.settings.Timeout)
		case !errors.Is(err, errRefused):
			return 0, err
		case len(lines) > 1:
			w.limit = len(lines) / 2
		case w.refusals.blameRecord(time.Now()):
			return 0, &RejectedError{Reason: err.Error()}
		default:
			return 0, fmt.Errorf("%w, like all those before it; check that it takes application/x-ndjson", err)
		}
	}
}

func (w *webhook) post(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, w.settings.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(body))
	if err != nil {
		return errors.New("the url cannot be requested")
	}
	request.Header = w.header.Clone()
	if host := w.header.Get("Host"); host != "" {
		request.Host = host
	}
	if user := w.url.User; user != nil && w.header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if key := w.settings.HMACKey.Reveal(); key != "" {
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write(body)
		request.Header.Set("X-Gnssd-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}

	reply, err := w.transport.RoundTrip(request)
	if err != nil {
		return w.unreachable(err)
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes) // only so that the connection can be used again
	return w.judge(reply)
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
		return fmt.Errorf("%s %w the record with %s", w.url.Host, errRefused, status)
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
