package source

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
)

// WriteTable lists ports for a user who is choosing one.
func WriteTable(out io.Writer, ports []Candidate) error {
	if len(ports) == 0 {
		_, err := fmt.Fprintln(out, "No serial ports found. Plug the receiver in, or enable the board's UART; `gnssd demo` needs neither.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tPORT\tHARDWARE\tNOTES")
	for _, p := range ports {
		hardware := strings.TrimSpace(cmp.Or(printable(p.Label), p.Driver) + " " + p.USBID)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", p.Stable, p.Path, cmp.Or(hardware, "-"), cmp.Or(p.obstacles(), "-"))
	}
	return table.Flush()
}

// printable keeps escape codes from the terminal, since a USB device chooses its own label.
func printable(label string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, label)
}

// obstacles says what would keep gnssd from using a port.
func (c *Candidate) obstacles() string {
	var notes []string
	if c.HeldBy != "" {
		notes = append(notes, "held by "+c.HeldBy)
	}
	if c.NeedsGroup != "" {
		notes = append(notes, "needs group "+c.NeedsGroup)
	}
	if c.Console {
		notes = append(notes, "kernel console")
	}
	return strings.Join(notes, "; ")
}
