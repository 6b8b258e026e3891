package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/gnssd/gnssd/internal/figures"
)

// Text lays a snapshot out for a person at a terminal.
func Text(h *figures.Health) string {
	var out strings.Builder
	t := table{tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)}
	t.row(fmt.Sprintf("%s: gnssd %s, up %v", strings.ToUpper(string(h.Status)), h.Version, seconds(h.UptimeS)))
	for _, reason := range h.Reasons {
		t.row("  - " + reason)
	}
	t.row()
	t.daemon(h)
	names := slices.Sorted(maps.Keys(h.Consumers))
	t.row()
	t.row("CONSUMER", "MODE", "PRESSURE", "QUEUE", "AGE P99", "FULL", "DEGRADED", "SHED", "DECIMATED")
	for _, name := range names {
		c := h.Consumers[name]
		t.row(name, modeText(c), fmt.Sprintf("%.0f%%", c.Pressure*100), fmt.Sprintf("%d/%d", c.Depth, c.Capacity),
			fmt.Sprintf("%.1f ms", c.AgeP99MS), fmt.Sprint(c.Full), fmt.Sprint(c.Degraded), fmt.Sprint(c.Shed), fmt.Sprint(c.Decimated))
	}
	t.row()
	t.row("SINK", "STATE", "DELIVERED", "LOST", "SET ASIDE", "BACKLOG")
	for _, name := range names {
		t.sinks(name, h.Consumers[name])
	}
	_ = t.Flush() // a Builder takes everything
	return out.String()
}

type table struct{ *tabwriter.Writer }

// row blanks control characters: an error may quote a zone's name or a server's answer, which must not drive the terminal.
func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, cell)
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

func (t table) daemon(h *figures.Health) {
	r := h.Receiver
	source := r.Device
	if r.Baud > 0 {
		source += fmt.Sprintf(" at %d baud", r.Baud)
	}
	t.row("Receiver", fmt.Sprintf("%s, %.1f Hz, %s", r.State, r.FixRateHz, source))
	t.row("Read", fmt.Sprintf("fixes %d, bad sentences %d, reconnects %d", r.Fixes, r.BadSentences, r.Reconnects))
	if h.Rate.TargetHz > 0 {
		t.row("Rate", fmt.Sprintf("%s, target %.3g Hz, changes %d", h.Rate.State, h.Rate.TargetHz, h.Rate.Changes))
	}
	t.row("Zones", fmt.Sprintf("%d, layers %d, reloads %d", h.Zones.Count, len(h.Zones.Layers), h.Zones.Reloads))
	t.row("Events", fmt.Sprintf("enter %d, exit %d, dwell %d, gap %d", h.Tracker.Enters, h.Tracker.Exits, h.Tracker.Dwells, h.Tracker.Gaps))
	if h.GPSD != nil {
		t.row("gpsd", fmt.Sprintf("clients %d", h.GPSD.Clients))
	}
}

func (t table) sinks(consumer string, c figures.Consumer) {
	for _, s := range c.Sinks {
		state := "up"
		if s.Down {
			state = "down"
		}
		t.row(consumer+"/"+s.Name, state, fmt.Sprint(s.Delivered), fmt.Sprint(s.Lost), fmt.Sprint(s.SetAside), backlogText(s.Backlog, s.BacklogAgeS))
	}
	if s := c.Spool; s != nil {
		filled := fmt.Sprintf("%.0f%% full", 100*float64(s.Bytes)/float64(max(s.MaxBytes, 1)))
		t.row(consumer+" (spool)", filled, "-", "-", "-", backlogText(s.Backlog, s.BacklogAgeS))
	}
}

func modeText(c figures.Consumer) string {
	text := string(c.Mode)
	if c.Bottleneck != "" {
		text += " (" + string(c.Bottleneck) + ")"
	}
	if c.Late {
		text += ", late"
	}
	return text
}

func backlogText(waiting uint64, ageS float64) string {
	if waiting == 0 {
		return "0"
	}
	return fmt.Sprintf("%d, oldest %v", waiting, seconds(ageS))
}

func seconds(s float64) time.Duration { return time.Duration(s) * time.Second }
