package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery"
)

// answerWithin is how long a running daemon, which looks once a second, is given to meet a request.
const answerWithin = 2500 * time.Millisecond

func resendCommand() *cobra.Command {
	var sink string
	var discard bool
	cmd := &cobra.Command{
		Use:   "resend",
		Short: "Queue again the records that a sink would not take",
		Long: `Resend queues a sink's set-aside records again. They arrive out of order, marked "resent":true, and max_age applies.
If gnssd is not running, that happens when it next starts.`,
		Example: "  gnssd resend\n  gnssd resend --sink main/webhook\n  gnssd resend --sink exec --discard",
		Args:    cobra.NoArgs,
	}
	flags := addConfigFlags(cmd)
	cmd.Flags().StringVar(&sink, "sink", "", "the sink's `name`, or CONSUMER/NAME; needed if several have records set aside")
	cmd.Flags().BoolVar(&discard, "discard", false, "delete the records instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dieOnSignal()
		flags.useInstalled()
		cfg, err := flags.load()
		if err != nil {
			return err
		}
		err = resend(cmd.OutOrStdout(), cfg, sink, discard)
		if errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("%w; run this as root or as gnssd's user", err)
		}
		return err
	}
	return cmd
}

func resend(out io.Writer, cfg *config.Config, sink string, discard bool) error {
	kept, err := delivery.KeptIn(cfg.StateDir)
	if err != nil {
		return err
	}
	// The records keep their sinks' former names until gnssd has started with this configuration.
	renamed := delivery.RenamedIn(cfg.StateDir, cfg.Consumers)
	named := func(name delivery.SinkName) bool { return sink == "" || sink == name.Sink || sink == name.String() }
	chosen := slices.DeleteFunc(kept.Sinks(), func(name delivery.SinkName) bool { return !named(name) })
	if len(chosen) == 0 {
		chosen = slices.DeleteFunc(kept.Sinks(), func(name delivery.SinkName) bool { return !named(renamed[name]) })
	}
	switch {
	case len(chosen) > 1:
		return fmt.Errorf("several sinks have records set aside; choose one of %s", sinkChoices(kept, chosen))
	case len(chosen) == 0 && len(kept) > 0:
		return fmt.Errorf("nothing is set aside for a sink named %s; choose one of %s", sink, sinkChoices(kept, kept.Sinks()))
	case len(chosen) == 0:
		fmt.Fprintln(out, "nothing is set aside in", cfg.StateDir)
		return nil
	}
	name, done := chosen[0], "queued again"
	if discard {
		done = "discarded"
	} else if !hasSink(cfg, cmp.Or(renamed[name], name)) {
		return fmt.Errorf("the configuration no longer has sink %s of consumer %s; "+
			"give a sink those names again, or use --discard", name.Sink, name.Consumer)
	}
	path, err := delivery.Request{SinkName: name, Discard: discard}.Leave(cfg.StateDir)
	if err != nil {
		return err
	}
	if !awaitRemoval(path) {
		done = "will be " + done + " as soon as gnssd runs and can write to " + cfg.StateDir
	} else if left, _ := delivery.KeptIn(cfg.StateDir); left[name] > 0 && !discard { // it was readable just now
		done += fmt.Sprintf(" but for %d: it refuses them, or its emit or policy no longer takes their kind", left[name])
	}
	fmt.Fprintf(out, "sink %s: %d set aside, %s\n", name, kept[name], done)
	return nil
}

func sinkChoices(kept delivery.Kept, names []delivery.SinkName) string {
	var choices []string
	for _, name := range names {
		choices = append(choices, fmt.Sprintf("--sink %s (%d)", name, kept[name]))
	}
	return strings.Join(choices, ", ")
}

func hasSink(cfg *config.Config, name delivery.SinkName) bool {
	return slices.ContainsFunc(cfg.Consumers, func(c config.Consumer) bool {
		return c.Name == name.Consumer && slices.ContainsFunc(c.Sinks, func(s config.Sink) bool { return s.Name == name.Sink })
	})
}

func awaitRemoval(path string) bool {
	for end := time.Now().Add(answerWithin); time.Now().Before(end); time.Sleep(answerWithin / 50) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}
