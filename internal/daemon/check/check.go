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
)

// Run checks a configuration and describes it. Its path is empty if it comes from no file.
func Run(ctx context.Context, cfg *config.Config, path string, stdout, stderr io.Writer) error {
	if err := daemon.Check(cfg); err != nil {
		return err
	}
	var layers strings.Builder
	if err := checkZones(ctx, &layers, cfg); err != nil {
		fmt.Fprint(stdout, &layers) // These are the layers that did load.
		return err
	}
	if path != "" {
		fmt.Fprintln(stdout, "configuration:", path)
	}
	fmt.Fprint(stdout, &layers)
	printSettings(stdout, cfg)
	// A layer that is checked by itself needs no state folder.
	if path != "" || cfg.Receiver.Device != "" {
		printMedium(stderr, cfg.StateDir)
	}
	fmt.Fprintln(stdout, "ok")
	return nil
}

func printSettings(w io.Writer, cfg *config.Config) {
	if cfg.Receiver.Device == "" {
		fmt.Fprintln(w, "receiver: none set; 'gnssd run' will need --device")
	} else {
		fmt.Fprintln(w, "receiver:", cfg.Receiver.Device)
	}
	for _, c := range cfg.Consumers {
		var sinks []string
		for _, s := range c.Sinks {
			sinks = append(sinks, s.Name)
		}
		fmt.Fprintf(w, "consumer %s: %s, budget %v, to %s\n", c.Name, c.Policy, c.LatencyBudget, strings.Join(sinks, ", "))
		for _, line := range describe(&c) {
			fmt.Fprintln(w, " ", line)
		}
		fmt.Fprintf(w, "  capacity %d: %s\n", c.Capacity, c.CapacityWhy)
		fmt.Fprintf(w, "  its overload never slows the receiver below %.3g Hz\n", c.MinRateHz)
	}
	if len(cfg.UnreadSecrets) > 0 {
		fmt.Fprintf(w, "out of reach here, so webhooks and brokers were not checked: %s\n", strings.Join(cfg.UnreadSecrets, "; "))
	}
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
