// Package check tells a user what the daemon would make of a configuration: what it would refuse, what each layer holds,
// and what each consumer would get. It never opens the receiver or writes to a sink.
package check

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/daemon"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
)

// Options says what to check, and how much to say.
type Options struct {
	Path    string // of the configuration; empty if it comes from no file
	Verbose bool   // show the figures of every consumer's queue
}

// Run checks a configuration and describes it.
func Run(ctx context.Context, cfg *config.Config, o Options, stdout, stderr io.Writer) error {
	if err := daemon.Check(cfg); err != nil {
		return err
	}
	var layers strings.Builder
	zones, err := checkZones(ctx, &layers, cfg)
	if err != nil {
		fmt.Fprint(stdout, &layers) // These are the layers that did load.
		return err
	}
	if o.Path != "" {
		fmt.Fprintln(stdout, "configuration:", o.Path)
	}
	fmt.Fprintln(stdout, "receiver:", describeReceiver(cfg.Receiver))
	fmt.Fprint(stdout, &layers)
	for i := range cfg.Consumers {
		printConsumer(stdout, &cfg.Consumers[i], o.Verbose)
	}
	if len(cfg.UnreadSecrets) > 0 {
		fmt.Fprintf(stdout, "out of reach here, so webhooks, brokers and layers with such a secret were not checked: %s\n", strings.Join(cfg.UnreadSecrets, "; "))
	}
	warnOfZones(stdout, cfg, zones)
	// A layer that is checked by itself needs no state folder.
	if o.Path != "" || cfg.Receiver.Device != "" {
		printMedium(stderr, cfg.StateDir)
	}
	fmt.Fprintln(stdout, "ok")
	return nil
}

func printConsumer(w io.Writer, c *config.Consumer, verbose bool) {
	var sinks []string
	for _, s := range c.Sinks {
		sinks = append(sinks, describeSink(s))
	}
	fmt.Fprintf(w, "consumer %s: to %s\n", c.Name, strings.Join(sinks, ", "))
	for _, line := range describe(c) {
		fmt.Fprintln(w, " ", line)
	}
	if verbose || queuesEveryFix(c) {
		fmt.Fprintf(w, "  %s, budget %v, capacity %d: %s\n", c.Policy, c.LatencyBudget, c.Capacity, c.CapacityWhy)
		fmt.Fprintf(w, "  its overload never slows the receiver below %.3g Hz\n", c.MinRateHz)
	}
}

// queuesEveryFix reports whether fixes come to the consumer's queue at the receiver's rate, which its figures assume.
func queuesEveryFix(c *config.Consumer) bool {
	return c.Types.Has(record.TypeFix) && c.Policy != config.Spool && c.Sample == 0 && c.SimplifyM == 0
}

// printMedium warns of a state folder that may not outlast a restart.
func printMedium(w io.Writer, stateDir string) {
	switch medium := store.MediumOf(stateDir); medium {
	case store.Memory:
		fmt.Fprintln(w, "warning:", medium.Caution(stateDir))
	case store.Overlay:
		fmt.Fprintln(w, "note:", medium.Caution(stateDir))
	}
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
