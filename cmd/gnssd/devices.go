package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/reader/source"
)

func devicesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the serial ports that a receiver may be on",
		Long: "List the serial ports that a receiver may be on, without opening any.\n" +
			"The first column is the name to give as --device or receiver.device: it survives a replug where it can.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ports := source.Candidates("/")
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(ports)
			}
			return source.WriteTable(cmd.OutOrStdout(), ports)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}
