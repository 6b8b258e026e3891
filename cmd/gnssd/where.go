package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/status/page"
)

func whereCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "where",
		Short: "Show the position, and the zones that hold it",
		Long: `Show where a running gnssd is: the signal, the position and its age, the speed, and each zone with the time spent in it.

Exit status: 0 if the position is current, 1 if it is stale or gnssd does not answer, 2 on bad usage.
It is stale after receiver.expect_within, or three periods of a slow receiver.
Another machine's gnssd needs its token in GNSSD_HTTP_TOKEN.`,
		Example: "  gnssd where\n  gnssd where --json | jq -r '.inside[].zone'",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	address := addAddressFlag(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as /state gives it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		daemon, err := findDaemon(*address, flags)
		if err != nil {
			return err
		}
		state, body, err := page.AskState(cmd.Context(), daemon)
		if err != nil {
			return err
		}
		if !asJSON {
			body = []byte(state.Text())
		}
		if _, err := cmd.OutOrStdout().Write(body); err != nil {
			return err
		}
		if state.Stale {
			return errors.New("no fix has come lately that can be believed; 'gnssd status' says why")
		}
		return nil
	}
	return cmd
}
