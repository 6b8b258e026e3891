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
)

const (
	answerTimeout   = 30 * time.Second // for the handshake, and again for the headers
	downloadTimeout = 10 * time.Minute
	maxRedirects    = 10
)

// A remote is a layer at an https URL. One goroutine at a time refreshes it; any may read its last good copy.
type remote struct {
	url      string // may carry secrets
	input    input  // without an opener
	cache    cache
	good     atomic.Pointer[download]
	uncached bool // the good copy has yet to reach the cache
}

// A download is one version of a remote layer.
type download struct {
	etag string
	text []byte
}

// A badLayer is an answer that arrived and was refused. Asking again soon would only spend the link.
type badLayer struct{ error }

func (b badLayer) Unwrap() error { return b.error }

func newRemote(source, cacheDir string) (*remote, error) {
	u, err := url.Parse(source)
	if err != nil || u.Host == "" {
		return nil, errors.New("a URL among the zones is malformed; write it as https://HOST/PATH/LAYER.geojson")
	}
	// A token may stand in the user, the query or any part of the path but a layer's file name.
	label := u.Scheme + "://" + u.Host + "/"
	file := path.Base(cmp.Or(u.Fragment, u.Path))
	switch {
	case u.Scheme != "https":
		return nil, fmt.Errorf("%s...: a layer's URL must be https, since whoever can alter a layer decides what the events are", label)
	case formatOf(file) == nil && foreignFormat(file) == "":
		return nil, fmt.Errorf("%s...: the URL does not end in a file name such as site.geojson; "+
			"give the layer's name and format by adding #site.geojson, #site.kml or #site.kmz", label)
	case u.Path != "/"+file:
		label += ".../"
	}
	in, err := newInput(label+file, file, nil)
	return &remote{url: source, input: in, cache: newCache(cacheDir, source)}, err
}

// lastGood gives the layer to load, without an opener if there is no copy of it yet.
func (r *remote) lastGood() input {
	in := r.input
	if good := r.good.Load(); good != nil {
		in.open = inMemory(good.text)
	}
	return in
}

// refresh asks the server for the layer, and keeps the answer if it is good. The layer may have changed even when
// there is an error, since one that cannot be cached is still used.
func (r *remote) refresh(ctx context.Context) (changed bool, err error) {
	held := r.good.Load()
	got, err := r.get(ctx, held)
	if err != nil {
		return false, fmt.Errorf("%s: %w", r.input.label, err)
	}
	if changed = held == nil || !bytes.Equal(got.text, held.text); changed {
		in := r.input
		in.open = inMemory(got.text)
		if _, err := readDraft(ctx, []input{in}); err != nil {
			return false, badLayer{err}
		}
	}
	r.good.Store(got)
	// A new ETag on the same text is not worth a write to flash: it costs one download after a restart.
	if changed || r.uncached {
		err = r.cache.save(got)
		if r.uncached = err != nil; r.uncached {
			return changed, fmt.Errorf("%s: in force, but it will be missing after a start offline: %w", r.input.label, err)
		}
	}
	return changed, nil
}

// get downloads the layer, or gives held back if the server says that it is current.
func (r *remote) get(ctx context.Context, held *download) (*download, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header.Set("User-Agent", "gnssd")
	if held != nil && held.etag != "" {
		request.Header.Set("If-None-Match", held.etag)
	}
	client := http.Client{Timeout: downloadTimeout, CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DisableKeepAlives:     true,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer response.Body.Close()

	tooLarge := badLayer{fmt.Errorf("the download is larger than the limit of %d MiB; %s", maxDownloadBytes>>20, cureSize)}
	switch code := response.StatusCode; {
	case code == http.StatusNotModified && held != nil:
		return held, nil
	case code != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d %s; check the URL and its token", code, http.StatusText(code))
	case response.ContentLength > maxDownloadBytes:
		return nil, tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxDownloadBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the download broke off: %w", err)
	case len(text) > maxDownloadBytes:
		return nil, tooLarge
	}
	return &download{etag: response.Header.Get("ETag"), text: text}, nil
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	switch {
	case next.URL.Scheme != "https":
		return errors.New("the server redirects to plain http; serve the layer over https")
	case len(earlier) > maxRedirects:
		return errors.New("the server redirects without end; check the URL")
	}
	next.Header.Del("Referer") // it would hand the token to the next host
	return nil
}

// withoutURL takes out of an error what net/http quotes in it: the URL, and a redirect that it cannot parse.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the server did not answer in time; check the network")
	case strings.Contains(err.Error(), "Location header"):
		return errors.New("the server redirects to a malformed URL")
	}
	return err
}
