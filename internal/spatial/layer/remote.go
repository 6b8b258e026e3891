package layer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
	"github.com/gnssd/gnssd/internal/system/web"
)

const (
	maxDownloadBytes = 64 << 20         // all pages together
	answerTimeout    = 30 * time.Second // for the handshake, and again for the headers
	downloadTimeout  = 10 * time.Minute
	maxRetryAfter    = 24 * time.Hour
	maxRedirects     = 10
)

// A remote is a layer at an https URL. One goroutine at a time refreshes it; any may read its latest download.
type remote struct {
	input  input // without an opener; its source may carry secrets
	latest atomic.Pointer[download]
}

// A download is one version of a remote layer.
type download struct {
	validators string // the ETag, a tab and Last-Modified; any may be missing
	text       []byte
}

// A badLayer is an answer that arrived and was refused. Asking again soon would only spend the link.
type badLayer struct{ error }

func (b badLayer) Unwrap() error { return b.error }

// A busy is an answer that says when to ask again.
type busy struct {
	error
	retryAfter time.Duration
}

func newRemote(source config.ZoneSource) (*remote, error) {
	if source.OutOfReach() {
		return nil, errors.New("a layer's secret is out of reach here; run as the service does, or name the layers with --zones")
	}
	u, err := url.Parse(source.Path)
	if err != nil || u.Host == "" {
		return nil, errors.New("a URL among the zones is malformed; write it as https://HOST/PATH/LAYER.geojson")
	}
	// A token may stand in the user, the query or any part of the path but a layer's file name.
	label := u.Scheme + "://" + u.Host + "/"
	file := path.Base(cmp.Or(u.Fragment, u.Path))
	switch {
	case u.Scheme != "https":
		return nil, fmt.Errorf("%s...: a layer's URL must be https, since whoever can alter a layer decides what the events are", label)
	case format.KindOf(file) == format.Unknown:
		return nil, fmt.Errorf("%s...: the URL does not end in a file name such as site.geojson; "+
			"give the layer's name and format by adding #site.geojson, #site.kml, #site.kmz or #site.csv", label)
	case u.Path != "/"+file:
		label += ".../"
	}
	return &remote{input: newInput(source, label+file, file, nil)}, nil
}

// latestInput gives the layer to load, without an opener if there is no download yet.
func (r *remote) latestInput() input {
	in := r.input
	if latest := r.latest.Load(); latest != nil {
		in.open = inMemory(latest.text)
		in.validators = latest.validators
	}
	return in
}

// refresh asks the server for the layer, and keeps the answer if it is whole.
func (r *remote) refresh(ctx context.Context) (changed bool, err error) {
	held := r.latest.Load()
	got, err := r.download(ctx, held)
	if err != nil {
		return false, fmt.Errorf("%s: %w", r.input.label, err)
	}
	r.latest.Store(got)
	return held == nil || !bytes.Equal(got.text, held.text), nil
}

// download reads the secrets and the authority afresh, so that a renewed token needs no restart.
func (r *remote) download(ctx context.Context, held *download) (*download, error) {
	source, err := r.input.source.Reread()
	if err != nil {
		return nil, err
	}
	settings, err := web.Certificates{CAFile: source.CAFile}.TLS()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSClientConfig:       settings,
		ForceAttemptHTTP2:     true, // net/http turns it off for a transport with TLS settings of its own
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
	}
	defer transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	origin, _ := url.Parse(source.Path) // newRemote or Reread has checked it
	f := &fetch{ctx: ctx, origin: origin, headers: source.Headers, room: maxDownloadBytes}
	f.client = http.Client{CheckRedirect: f.checkRedirect, Transport: transport}

	got, at, err := f.get(source.Path, held)
	if err != nil || got == held || r.input.kind() != format.GeoJSON {
		return got, err
	}
	return f.allPages(got, at)
}

// A fetch is the requests for one version of a layer.
type fetch struct {
	ctx     context.Context
	client  http.Client
	origin  *url.URL        // as configured
	headers []config.Header // for the origin's host alone
	room    int64           // how many more bytes may be downloaded
}

// get downloads one answer, or gives held back if the server says that it is current. It says where redirects led.
func (f *fetch) get(address string, held *download) (*download, *url.URL, error) {
	request, err := http.NewRequestWithContext(f.ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, nil, withoutURL(err)
	}
	request.Header.Set("User-Agent", "gnssd")
	f.setHeaders(request)
	if held != nil {
		etag, modified, _ := strings.Cut(held.validators, "\t")
		if etag != "" {
			request.Header.Set("If-None-Match", etag)
		}
		if modified != "" {
			request.Header.Set("If-Modified-Since", modified)
		}
	}
	response, err := f.client.Do(request)
	if err != nil {
		return nil, nil, web.WithAdvice(withoutURL(err), web.TrustByCAFile)
	}
	defer response.Body.Close()

	tooLarge := badLayer{fmt.Errorf("the download is larger than the limit of %d MiB; %s", maxDownloadBytes>>20, format.CureSize)}
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && held != nil:
		return held, response.Request.URL, nil
	case code != http.StatusOK:
		return nil, nil, refusal(response)
	case response.ContentLength > f.room:
		return nil, nil, tooLarge
	}
	if err := format.CheckContentCRS(response.Header.Get("Content-Crs")); err != nil {
		return nil, nil, badLayer{err}
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, f.room+1))
	f.room -= int64(len(text))
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("the download broke off: %w", withoutURL(err))
	case f.room < 0:
		return nil, nil, tooLarge
	}
	return &download{validators: validatorsOf(response.Header), text: text}, response.Request.URL, nil
}

// setHeaders gives the configured headers to the configured host, and takes them from a request to any other.
func (f *fetch) setHeaders(request *http.Request) {
	for _, header := range f.headers {
		request.Header.Del(header.Name)
	}
	if hostOf(request.URL) != hostOf(f.origin) {
		return
	}
	for _, header := range f.headers {
		request.Header.Add(header.Name, header.Value.Reveal())
	}
}

func validatorsOf(header http.Header) string {
	modified := header.Get("Last-Modified")
	if modified == header.Get("Date") { // it could change again within that second, unseen
		modified = ""
	}
	return header.Get("ETag") + "\t" + modified
}

func refusal(response *http.Response) error {
	answer := fmt.Sprintf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if wait := web.RetryAfter(response.Header, time.Now(), maxRetryAfter); wait > 0 {
		return busy{fmt.Errorf("%s; ask again in %v", answer, wait), wait}
	}
	return errors.New(answer + "; check the URL and its token")
}

func (f *fetch) checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case next.URL.Scheme != "https":
		return errors.New("the server redirects to plain http; serve the layer over https")
	case len(earlier) > maxRedirects:
		return errors.New("the server redirects without end; check the URL")
	}
	next.Header.Del("Referer") // it would hand the token to the next host
	f.setHeaders(next)
	return nil
}

// withoutURL takes out of an error what net/http quotes in it: the URL, and an answer that it cannot parse.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the server did not answer in time; check the network")
	case strings.Contains(err.Error(), "Location header"):
		return errors.New("the server redirects to a malformed URL")
	case strings.Contains(err.Error(), "transport connection broken"), strings.Contains(err.Error(), "malformed"):
		return errors.New("the server's answer is cut short or is not HTTP")
	}
	return err
}
