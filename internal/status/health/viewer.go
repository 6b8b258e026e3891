package health

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

const watchEvery = time.Second

// Viewer prints the health of a running gnssd, for `gnssd status`.
type Viewer struct {
	Daemon           Remote
	AsJSON           bool
	Stdout, Stderr   io.Writer
	StdoutIsTerminal bool
}

// Once prints one snapshot, and returns its overall status.
func (v Viewer) Once(ctx context.Context) (status.Status, error) {
	text, overall, err := v.ask(ctx)
	if err != nil {
		return "", err
	}
	_, err = io.WriteString(v.Stdout, text)
	return overall, err
}

// Watch prints a snapshot every second until ctx ends, and outlives restarts of the daemon.
func (v Viewer) Watch(ctx context.Context) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		text, _, askErr := v.ask(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if _, err := io.WriteString(v.Stdout, v.setApart(text)); err != nil {
			return err
		}
		if askErr != nil {
			fmt.Fprintf(v.Stderr, "gnssd: %v\n", askErr)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// setApart separates one snapshot from the next. On a terminal each replaces the last.
func (v Viewer) setApart(text string) string {
	const clearScreen = "\x1b[H\x1b[J"
	switch {
	case v.AsJSON:
		return text
	case v.StdoutIsTerminal:
		return clearScreen + text
	default:
		return text + "\n"
	}
}

// ask fetches a snapshot, and returns it as it is to be printed.
func (v Viewer) ask(ctx context.Context) (string, status.Status, error) {
	code, body, err := v.Daemon.Get(ctx, "healthz")
	if err != nil {
		return "", "", err
	}
	var h status.Health
	err = json.Unmarshal(body, &h)
	if err != nil || h.Status == "" || h.Receiver.State == "" {
		return "", "", fmt.Errorf("what answers at %s is not gnssd's health endpoint (HTTP %d); check http.listen or --address",
			v.Daemon.Host(), code)
	}
	if v.AsJSON {
		return string(body), h.Status, nil
	}
	return Text(&h), h.Status, nil
}
