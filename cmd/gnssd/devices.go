package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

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
			return printDevices(cmd.OutOrStdout(), ports)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func printDevices(out io.Writer, ports []source.Candidate) error {
	if len(ports) == 0 {
		_, err := fmt.Fprintln(out, "No serial ports found. Plug the receiver in, or enable the board's UART; `gnssd demo` needs neither.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tPORT\tHARDWARE\tNOTES")
	for _, p := range ports {
		// A USB device chooses its own label, which must not reach the terminal as escape codes.
		label := strings.Map(func(r rune) rune {
			if !unicode.IsPrint(r) {
				return ' '
			}
			return r
		}, p.Label)
		hardware := strings.TrimSpace(cmp.Or(label, p.Driver) + " " + p.USBID)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.Stable, p.Path, cmp.Or(hardware, "-"), cmp.Or(deviceNotes(p), "-"))
	}
	return table.Flush()
}

// deviceNotes says what would keep gnssd from using a port.
func deviceNotes(p source.Candidate) string {
	var notes []string
	if p.HeldBy != "" {
		notes = append(notes, "held by "+p.HeldBy)
	}
	if p.NeedsGroup != "" {
		notes = append(notes, "needs group "+p.NeedsGroup)
	}
	if p.Console {
		notes = append(notes, "kernel console")
	}
	return strings.Join(notes, "; ")
}
