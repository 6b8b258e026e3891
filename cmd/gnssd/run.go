package main

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/daemon"
	"github.com/gnssd/gnssd/internal/delivery/sink"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon",
		Long: "Run reads the receiver and writes positions, zone events and status changes to each consumer's sinks; " +
			"without consumers, all of them to stdout. SIGHUP reloads the zones. SIGTERM stops it within 5 s.",
		Example: "  gnssd run --device /dev/ttyUSB0 --zones site.geojson\n  gnssd run --config /etc/gnssd/gnssd.yaml",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	flags.addZones(cmd)
	flags.overrides.SecretsOptional = false
	cmd.Flags().StringVarP(&flags.overrides.Device, "device", "d", "",
		"the receiver: a serial `port`, tcp://host:port, udp://host:port or gpsd://host:port")
	cmd.Flags().StringVar(&flags.overrides.Baud, "baud", "", "the serial port's `speed`, or auto")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// SIGHUP is caught from the start, so that a reload while large zones are loading does not end the process.
		hangups := make(chan os.Signal, 1)
		signal.Notify(hangups, syscall.SIGHUP)
		// A closed stdout is a sink that is down, not a reason to leave the receiver slowed.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

		cfg, err := flags.load()
		if err != nil {
			return err
		}
		log, err := daemon.NewLog(cmd.ErrOrStderr(), cfg.LogLevel)
		if err != nil {
			return err
		}
		defer log.Close()
		ctx := cmd.Context()
		d, err := daemon.New(ctx, daemon.Options{Config: cfg, Version: version, Stdout: os.Stdout, Log: log, OpenSink: sink.Open})
		if ctx.Err() != nil && err != nil {
			return nil // A stop during the start is no failure.
		}
		if err != nil {
			return err
		}
		var reloading sync.WaitGroup
		reloading.Go(func() { reloadOn(ctx, hangups, d) })
		defer reloading.Wait()
		return d.Run(ctx)
	}
	return cmd
}

func reloadOn(ctx context.Context, hangups <-chan os.Signal, d *daemon.Daemon) {
	for {
		select {
		case <-hangups:
			d.ReloadZones()
		case <-ctx.Done():
			return
		}
	}
}
