package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/page"
)

func whereCommand() *cobra.Command {
	var address string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "where",
		Short: "Show the position, and the zones that hold it",
		Long: `Show where a running gnssd is: the position and its age, the speed, and each zone with the time spent in it.

Exit status: 0 if the position is current, 1 if no fix has come within receiver.expect_within or
gnssd does not answer, 2 on bad usage. Another machine's gnssd needs its token in GNSSD_HTTP_TOKEN.`,
		Example: "  gnssd where\n  gnssd where --json | jq -r '.inside[].zone'",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	cmd.Flags().StringVarP(&address, "address", "a", "", "`host:port` or URL of the daemon, in place of the configured http.listen")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as /state gives it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, err := findDaemon(address, flags)
		if err != nil {
			return err
		}
		state, body, err := askState(cmd.Context(), daemon)
		if err != nil {
			return err
		}
		if !asJSON {
			body = []byte(state.Text())
		}
		if _, err := cmd.OutOrStdout().Write(body); err != nil || !state.Stale {
			return err
		}
		return errors.New("no fix has come within receiver.expect_within; 'gnssd status' says why")
	}
	return cmd
}

func askState(ctx context.Context, daemon daemonClient) (state page.State, body []byte, err error) {
	code, body, err := daemon.get(ctx, "state")
	switch host := daemon.base.Host; {
	case err != nil:
	case code == http.StatusUnauthorized:
		err = fmt.Errorf("%s asks for its http.token; put that in GNSSD_HTTP_TOKEN", host)
	case code == http.StatusForbidden:
		err = fmt.Errorf("%s does not tell its position here; set http.token there, and give --address its IP address or own host name", host)
	case json.Unmarshal(body, &state) != nil || state.Inside == nil:
		err = fmt.Errorf("what answers at %s does not know /state (HTTP %d); restart gnssd if it was upgraded, or check http.listen or --address", host, code)
	}
	return state, body, err
}

// daemonClient asks a running gnssd.
type daemonClient struct {
	base  *url.URL
	token string
}

// findDaemon gives the configured token only to the configured address.
func findDaemon(address string, flags *configFlags) (daemonClient, error) {
	base, err := daemonURL(address, flags)
	if err != nil || address != "" {
		return daemonClient{base, os.Getenv("GNSSD_HTTP_TOKEN")}, err
	}
	cfg, err := flags.load()
	if err != nil {
		return daemonClient{}, err
	}
	return daemonClient{base, cfg.HTTP.Token.Reveal()}, nil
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
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: statusTimeout}
	response, err := client.Do(request)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return 0, nil, fmt.Errorf("nothing listens at %s; start gnssd, or say where it is with --config or --address", d.base.Host)
	} else if err != nil {
		return 0, nil, fmt.Errorf("no answer from %s: %w", d.base.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(response.Body, maxSnapshotBytes)); err != nil {
		return 0, nil, fmt.Errorf("no whole answer from %s: %w", d.base.Host, err)
	}
	return response.StatusCode, body, nil
}
