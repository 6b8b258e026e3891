package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/status/page"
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
