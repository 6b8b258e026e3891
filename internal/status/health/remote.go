package health

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
)

const (
	answerTimeout = 5 * time.Second
	// maxAnswerBytes is far above a real snapshot, and stops some other server's endless answer.
	maxAnswerBytes = 4 << 20
)

// Remote is a running gnssd, as another process asks it.
type Remote struct {
	base  *url.URL
	token string
}

// NewRemote takes a host and port, or a URL, and reports whether the address is either. The token may be empty.
func NewRemote(address, token string) (Remote, bool) {
	isURL := strings.Contains(address, "://")
	if !isURL {
		address = LocalURL(address)
	}
	base, err := url.Parse(strings.TrimSuffix(address, "/healthz"))
	switch {
	case err != nil, base.Hostname() == "":
		return Remote{}, false
	case base.Scheme != "http" && base.Scheme != "https":
		return Remote{}, false
	case !isURL && base.Port() == "":
		return Remote{}, false
	}
	return Remote{base: base, token: token}, true
}

// Host returns what messages call the daemon.
func (r Remote) Host() string { return r.base.Host }

// Get returns the daemon's answer for a path, whatever its status code.
func (r Remote) Get(ctx context.Context, path string) (code int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.base.JoinPath(path).String(), nil)
	if err != nil {
		return 0, nil, err
	}
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	// It has its own transport, because a proxy named in the environment is no way to reach the gateway itself.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: answerTimeout}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return 0, nil, fmt.Errorf("nothing listens at %s; start gnssd, or say where it is with --config or --address", r.Host())
	}
	if err != nil {
		return 0, nil, fmt.Errorf("no answer from %s: %w", r.Host(), errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return 0, nil, fmt.Errorf("no whole answer from %s: %w", r.Host(), err)
	}
	return response.StatusCode, body, nil
}
