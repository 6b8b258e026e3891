package main

import (
	"errors"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/status/health"
)

func addAddressFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("address", "a", "", "`host:port` or URL of the daemon, in place of the configured http.listen")
}

// findDaemon goes by the configuration unless it is given an address. The configured token goes to no other address.
func findDaemon(address string, flags *configFlags) (health.Remote, error) {
	token := os.Getenv("GNSSD_HTTP_TOKEN")
	if address == "" {
		flags.useInstalled()
		cfg, err := flags.load()
		if err != nil {
			return health.Remote{}, err
		}
		_, port, _ := net.SplitHostPort(cfg.HTTP.Listen) // Text that is no address has no port.
		if port == "" || port == "0" {
			return health.Remote{}, errors.New("http.listen names no port to ask; set one, or give the daemon's with --address")
		}
		address = cfg.HTTP.Listen
		token = cfg.HTTP.Token.Reveal()
	}
	daemon, ok := health.NewRemote(address, token)
	if !ok {
		return health.Remote{}, usagef("--address must be like 127.0.0.1:2948 or http://gateway:2948")
	}
	return daemon, nil
}
