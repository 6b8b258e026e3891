package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/gnssd/gnssd/internal/status"
)

// Text lays a snapshot out for a person at a terminal.
func Text(h *status.Health) string {
	t := NewTable()
	t.Row(fmt.Sprintf("%s: gnssd %s, up %v", strings.ToUpper(string(h.Status)), h.Version, seconds(h.UptimeS)))
	for _, reason := range h.Reasons {
		t.Row("  - " + reason)
	}
	t.Row()
	t.daemon(h)
	t.services(h)
	t.sinks(h.Consumers)
	t.queues(h.Consumers)
	return t.String()
}

// Table lines up cells of text for a terminal.
type Table struct {
	text    *strings.Builder
	columns *tabwriter.Writer
}

// NewTable returns an empty table.
func NewTable() Table {
	text := new(strings.Builder)
	return Table{text, tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)}
}

func (t Table) String() string {
	_ = t.columns.Flush() // a Builder takes everything
	return t.text.String()
}

// Row blanks control characters: an error may quote a zone's name or a server's answer, which must not drive the terminal.
func (t Table) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, cell)
	}
	fmt.Fprintln(t.columns, strings.Join(cells, "\t"))
}

func (t Table) daemon(h *status.Health) {
	r := h.Receiver
	source := r.Device
	if r.Baud > 0 {
		source += fmt.Sprintf(" at %d baud", r.Baud)
	}
	t.Signal(h.Signal)
	t.Row("Receiver", fmt.Sprintf("%s, %.1f Hz, %s", r.State, r.FixRateHz, source))
	t.Row("Read", fmt.Sprintf("fixes %d, bad sentences %d, reconnects %d", r.Fixes, r.BadSentences, r.Reconnects))
	if h.Rate.TargetHz > 0 {
		t.Row("Rate", fmt.Sprintf("%s, target %.3g Hz, changes %d", h.Rate.State, h.Rate.TargetHz, h.Rate.Changes))
	}
	t.Row("Zones", fmt.Sprintf("%d, layers %d, skipped features %d, reloads %d", h.Zones.Count, len(h.Zones.Layers), h.Zones.Skipped, h.Zones.Reloads))
	e := h.Tracker
	t.Row("Events", fmt.Sprintf("enter %d, exit %d, dwell %d, gap %d, approach %d, overspeed %d, stop %d, move %d, cross %d, signal %d, alarm %d",
		e.Enters, e.Exits, e.Dwells, e.Gaps, e.Approaches, e.Overspeeds, e.Stops, e.Moves, e.Crosses, e.Signals, e.Alarms))
}

func (t Table) services(h *status.Health) {
	if c := h.Corrections; c != nil {
		age := "none yet"
		if c.AgeS != nil {
			age = fmt.Sprintf("%.1f s old", *c.AgeS)
		}
		t.Row("Corrections", fmt.Sprintf("%s, %.0f B/s, %s, dropped %d", c.State, c.BytesPerS, age, c.Dropped))
	}
	if r := h.Recorder; r != nil {
		row := fmt.Sprintf("%.1f of %.0f MiB, dropped %d B", float64(r.DiskBytes)/(1<<20), float64(r.MaxBytes)/(1<<20), r.DroppedBytes)
		if r.DeletedForDisk > 0 {
			row += fmt.Sprintf(", files deleted for want of disk: %d", r.DeletedForDisk)
		}
		t.Row("Recorder", row)
	}
	if c := h.Chrony; c != nil {
		t.Row("chrony", fmt.Sprintf("%s, samples %d, offset %.3f s", c.State, c.Samples, c.OffsetS))
	}
	if h.NMEA != nil {
		t.Row("NMEA", fmt.Sprintf("clients %d", h.NMEA.Clients))
	}
	if h.GPSD != nil {
		t.Row("gpsd", fmt.Sprintf("clients %d", h.GPSD.Clients))
	}
}

// sinks says where records go. What did not arrive is listed only where there is any.
func (t Table) sinks(consumers map[string]status.Consumer) {
	t.Row()
	t.Row("SINK", "STATE", "RECORDS")
	for _, name := range slices.Sorted(maps.Keys(consumers)) {
		c := consumers[name]
		for _, s := range c.Sinks {
			state := "up"
			if s.Down {
				state = "down"
			}
			t.Row(name+"/"+s.Name, state, recordsText(s))
		}
		if s := c.Spool; s != nil {
			filled := fmt.Sprintf("%.0f%% full", 100*float64(s.Bytes)/float64(max(s.MaxBytes, 1)))
			t.Row(name+" (spool)", filled, backlogText(s.Backlog, s.BacklogAgeS))
		}
	}
}

func recordsText(s status.Sink) string {
	parts := []string{fmt.Sprint("delivered ", s.Delivered)}
	for _, fate := range []struct {
		name  string
		count uint64
	}{{"missed", s.Missed}, {"lost", s.Lost}, {"expired", s.Expired}, {"set aside", s.SetAsideKept}} {
		if fate.count > 0 {
			parts = append(parts, fmt.Sprint(fate.name, " ", fate.count))
		}
	}
	if waiting := s.Backlog + s.SpoolBacklog; waiting > 0 {
		parts = append(parts, backlogText(waiting, max(s.BacklogAgeS, s.SpoolBacklogAgeS)))
	}
	return strings.Join(parts, ", ")
}

// queues shows the consumers that do not keep up, or once did not.
func (t Table) queues(consumers map[string]status.Consumer) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(consumers)), func(name string) bool {
		c := consumers[name]
		return c.Mode == status.Full && !c.Late && c.Degraded == 0 && c.Shed == 0
	})
	if len(names) == 0 {
		return
	}
	t.Row()
	t.Row("CONSUMER", "MODE", "PRESSURE", "QUEUE", "AGE P99", "FULL", "DEGRADED", "SHED", "DECIMATED")
	for _, name := range names {
		c := consumers[name]
		t.Row(name, modeText(c), fmt.Sprintf("%.0f%%", c.Pressure*100), fmt.Sprintf("%d/%d", c.Depth, c.Capacity),
			fmt.Sprintf("%.1f ms", c.AgeP99MS), fmt.Sprint(c.Full), fmt.Sprint(c.Degraded), fmt.Sprint(c.Shed), fmt.Sprint(c.Decimated))
	}
}

func modeText(c status.Consumer) string {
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
		return "backlog 0"
	}
	return fmt.Sprintf("backlog %d, oldest %v", waiting, seconds(ageS))
}

func seconds(s float64) time.Duration { return time.Duration(s) * time.Second }
