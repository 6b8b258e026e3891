package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery"
)

func skipCommand() *cobra.Command {
	var sink string
	cmd := &cobra.Command{
		Use:   "skip",
		Short: "Set aside the record that a sink is stuck on",
		Long: `Skip has the running gnssd set aside the record that a sink keeps failing on, so that the rest can follow.
A gap stands for it, and 'gnssd resend' sends it again.`,
		Example: "  gnssd skip --sink webhook\n  gnssd skip --sink main/mqtt",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`, or CONSUMER/NAME")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if sink == "" {
			return usagef("name the sink with --sink; 'gnssd status' lists them")
		}
		dieOnSignal()
		flags.useInstalled()
		cfg, err := flags.load()
		if err != nil {
			return err
		}
		return skip(cmd.OutOrStdout(), cfg, sink)
	}
	return cmd
}

func skip(out io.Writer, cfg *config.Config, sink string) error {
	name, settings, err := findSink(cfg, sink)
	if err != nil {
		return err
	}
	before, _ := delivery.KeptIn(cfg.StateDir) // Skip reports a folder that cannot be used.

	// The daemon answers once an attempt in progress has ended.
	err = delivery.Skip(cfg.StateDir, name, settings.Timeout+answerWithin)
	switch {
	case errors.Is(err, delivery.ErrNotStuck):
		return fmt.Errorf("sink %s is stuck on no record, so nothing was skipped; 'gnssd status' shows how it stands", name)
	case errors.Is(err, delivery.ErrNoAnswer), errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("no gnssd answered in %s, so nothing was skipped; it must be running, with sink %s", cfg.StateDir, name)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; run this as root or as gnssd's user", err)
	case err != nil:
		return err
	}
	after, _ := delivery.KeptIn(cfg.StateDir)
	if after[name] > before[name] {
		fmt.Fprintf(out, "sink %s: 1 record set aside; 'gnssd resend --sink %[1]s' sends it again\n", name)
	} else {
		fmt.Fprintf(out, "sink %s: 1 record skipped and not kept, as it was a status or a gap, or there was no room\n", name)
	}
	return nil
}

// findSink returns the one sink that has a name, given with or without its consumer's.
func findSink(cfg *config.Config, wanted string) (name delivery.SinkName, settings config.Sink, err error) {
	var all, matching []string
	for _, c := range cfg.Consumers {
		for _, s := range c.Sinks {
			each := delivery.SinkName{Consumer: c.Name, Sink: s.Name}
			all = append(all, each.String())
			if wanted == s.Name || wanted == each.String() {
				matching = append(matching, each.String())
				name = each
				settings = s
			}
		}
	}
	switch {
	case len(matching) == 0:
		err = fmt.Errorf("no sink is named %s; choose one of %s", wanted, strings.Join(all, ", "))
	case len(matching) > 1:
		err = fmt.Errorf("several sinks are named %s; choose one of %s", wanted, strings.Join(matching, ", "))
	}
	return name, settings, err
}
