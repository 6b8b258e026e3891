package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manualCommand prints the man page from the commands' own help, so that the two cannot drift apart.
// Cobra's generator would link a Markdown renderer into the daemon.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manual",
		Short:  "Print the man page",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), manual(cmd.Root()))
			return err
		},
	}
}

func manual(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, manualHead, roff(version), roff(root.Short))
	describeCommands(&page, root)
	return page.String() + manualTail
}

func describeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		if cmd.HasSubCommands() {
			describeCommands(page, cmd)
			continue
		}
		fmt.Fprintf(page, ".SS %s\n%s\n", roff(cmd.UseLine()), roff(cmp.Or(cmd.Long, cmd.Short+".")))
		cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) { describeFlag(page, flag) })
		if cmd.Example != "" {
			fmt.Fprintf(page, ".PP\n.EX\n%s\n.EE\n", roff(cmd.Example))
		}
	}
}

func describeFlag(page *strings.Builder, flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	argument, usage := pflag.UnquoteUsage(flag)
	switch flag.DefValue {
	case "", "false", "0", "0s", "[]":
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	fmt.Fprintf(page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(name), roff(argument), roff(usage))
}

// roff escapes text. An empty line starts a paragraph, and a leading dot starts no request.
func roff(text string) string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`)
	lines := strings.Split(escape.Replace(strings.Trim(text, "\n")), "\n")
	for i, line := range lines {
		switch {
		case line == "" && i > 0:
			lines[i] = ".sp"
		case strings.HasPrefix(line, "."):
			lines[i] = `\&` + line
		}
	}
	return strings.Join(lines, "\n")
}

const manualHead = `.TH GNSSD 1 "" "gnssd %s" "User Commands"
.nh
.ad l
.SH NAME
gnssd \- %s
.SH SYNOPSIS
.B gnssd
.I command
.RI [ flags ]
.SH DESCRIPTION
gnssd reads NMEA from a GNSS receiver, checks each fix against zones, and delivers positions and geofence events to
standard output, a file, a command, a webhook or an MQTT broker, within a latency budget.
.PP
Records go to standard output as JSON Lines; logs and progress go to standard error.
.SH COMMANDS
`

const manualTail = `.SH SIGNALS
.TP
.B SIGHUP
Reloads the zones.
.TP
.BR SIGTERM ", " SIGINT
Restores the receiver's rate and stops, within five seconds.
.SH EXIT STATUS
0 on success, 1 on failure, 2 on bad usage.
.SH ENVIRONMENT
.TP
.BI GNSSD_ KEY
Overrides a key outside lists, as GNSSD_RECEIVER_DEVICE does receiver.device.
.TP
.B STATE_DIRECTORY
The default for state_dir.
.TP
.B CREDENTIALS_DIRECTORY
Holds the secrets that are written {credential: NAME}.
.SH FILES
.TP
.I /etc/gnssd/gnssd.yaml
The service's configuration.
.TP
.I /etc/gnssd/zones/
Its zones.
.TP
.I /var/lib/gnssd/
Its state, with the records that wait for a sink.
.SH SEE ALSO
The rest of the manual is in share/doc/gnssd under the prefix, such as
.IR /usr/share/doc/gnssd .
`
