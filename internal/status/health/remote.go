package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/status/health"
)

const (
	answerTimeout = 5 * time.Second
	// maxAnswerBytes is far above a real snapshot, and stops some other server's endless answer.
	maxAnswerBytes = 4 << 20
)

// daemonClient asks a running gnssd.
type daemonClient struct {
	base  *url.URL
	token string
}

// findDaemon goes by the configuration unless it is given an address. The configured token goes to no other address.
func findDaemon(address string, flags *configFlags) (daemonClient, error) {
	token := os.Getenv("GNSSD_HTTP_TOKEN")
	if address == "" {
		flags.useInstalled()
		cfg, err := flags.load()
		if err != nil {
			return daemonClient{}, err
		}
		if _, port, _ := net.SplitHostPort(cfg.HTTP.Listen); port == "" || port == "0" {
			return daemonClient{}, errors.New("http.listen names no port to ask; set one, or give the daemon's with --address")
		}
		address, token = cfg.HTTP.Listen, cfg.HTTP.Token.Reveal()
	}
	text := address
	if !strings.Contains(text, "://") {
		text = health.LocalURL(text)
	}
	base, err := url.Parse(strings.TrimSuffix(text, "/healthz"))
	if err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https" || text != address && base.Port() == "" {
		return daemonClient{}, usagef("--address must be like 127.0.0.1:2948 or http://gateway:2948")
	}
	return daemonClient{base, token}, nil
}

func (d daemonClient) get(ctx context.Context, path string) (code int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.base.JoinPath(path).String(), nil)
	if err != nil {
		return 0, nil, err
	}
	if d.token != "" {
		request.Header.Set("Authorization", "Bearer "+d.token)
	}
	// Its own transport, because a proxy named in the environment is no way to reach the gateway itself.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: answerTimeout}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return 0, nil, fmt.Errorf("nothing listens at %s; start gnssd, or say where it is with --config or --address", d.base.Host)
	} else if err != nil {
		return 0, nil, fmt.Errorf("no answer from %s: %w", d.base.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); err != nil {
		return 0, nil, fmt.Errorf("no whole answer from %s: %w", d.base.Host, err)
	}
	return response.StatusCode, body, nil
}
