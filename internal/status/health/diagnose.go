package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/status"
)

// The tracker is behind once it has this many fixes waiting, and this many seconds' worth: more than any burst leaves.
const behindFixes, behindSeconds = 10, 5

// Diagnose sets a snapshot's Status and Reasons from the rest of it. Failures come before warnings.
func Diagnose(h *status.Health) {
	failed := failures(h)
	warned := warnings(h)
	// The reasons are never nil, so that a script always finds a list.
	h.Reasons = append(append([]string{}, failed...), warned...)
	switch {
	case len(failed) > 0:
		h.Status = status.Fail
	case len(warned) > 0:
		h.Status = status.Warn
	default:
		h.Status = status.OK
	}
}

func failures(h *status.Health) (reasons []string) {
	switch h.Receiver.State {
	case status.ReceiverOK, status.ReceiverNoFix:
	case status.ReceiverSilent:
		reasons = append(reasons, explain("the receiver is silent", h.Receiver.Detail, "check its power, wiring and baud rate"))
	default:
		reasons = append(reasons, explain("the receiver is disconnected", h.Receiver.Detail, "check the cable and receiver.device"))
	}
	if h.Store.Error != "" {
		reasons = append(reasons, "state cannot be stored: "+h.Store.Error)
	}
	return reasons
}

func warnings(h *status.Health) (reasons []string) {
	if h.Signal.Trouble() {
		reasons = append(reasons, SignalReason(h.Signal))
	}
	if h.Receiver.State == status.ReceiverNoFix {
		reasons = append(reasons, explain("the receiver has no fix", h.Receiver.Detail, "check that the antenna is connected and sees the sky"))
	}
	if r := h.Receiver; r.State == status.ReceiverOK && r.Detail != "" {
		reasons = append(reasons, r.Detail)
	}
	// Where only spool consumers take events, no consumer's mode would show that they are late.
	if backlog := h.Tracker.Backlog; float64(backlog) > max(behindFixes, behindSeconds*h.Receiver.FixRateHz) {
		reasons = append(reasons, fmt.Sprintf("events are late, with a backlog of %d fixes for the tracker: "+
			"simplify the layers, lower the receiver's rate, or look for what else keeps the gateway busy", backlog))
	}
	for _, name := range slices.Sorted(maps.Keys(h.Consumers)) {
		reasons = append(reasons, consumerWarnings(name, h.Consumers[name])...)
	}
	switch h.Rate.State {
	case status.RateLowered:
		reasons = append(reasons, fmt.Sprintf("the receiver is slowed from %.3g Hz to %.3g Hz: overload lasted too long; it is restored once the load fits",
			h.Rate.NormalHz, h.Rate.TargetHz))
	case status.RateUnsupported:
		reasons = append(reasons, explain("the receiver's rate cannot be set", h.Rate.Detail, "name its family in receiver.protocol, or set that to none"))
	}
	if h.Zones.Error != "" {
		reasons = append(reasons, "a layer failed to load, and keeps its last good zones if it had any: "+h.Zones.Error)
	}
	if c := h.Corrections; c != nil && c.Trouble() {
		reasons = append(reasons, explain("corrections "+string(c.State), c.Detail, "check ntrip.url and the link"))
	}
	if c := h.Chrony; c != nil && c.Trouble() {
		reasons = append(reasons, explain("chrony gets no time", c.Detail, "check chrony.socket, and that chronyd runs"))
	}
	if r := h.Recorder; r != nil && r.Failure != "" {
		reasons = append(reasons, "nothing is being recorded: "+r.Failure)
	}
	return append(reasons, h.Store.Warnings...)
}

func consumerWarnings(name string, c status.Consumer) (reasons []string) {
	var condition string
	switch loaded := c.Mode == status.Degraded || c.Mode == status.Overloaded; {
	case loaded && c.Shedding:
		condition = string(c.Mode) + " and shedding fixes"
	case loaded:
		condition = string(c.Mode)
	case c.Shedding:
		condition = "shedding fixes"
	}
	if condition != "" {
		reasons = append(reasons, fmt.Sprintf("consumer %s is %s: %s", name, condition, cure(c)))
	}
	for _, s := range c.Sinks {
		if !s.Down {
			continue
		}
		what := fmt.Sprintf("sink %s of consumer %s is down", s.Name, name)
		if waits := waiting(s); waits != "" {
			what += ", with " + waits + " waiting"
		}
		reasons = append(reasons, explain(what, s.Error, "it does not answer; check whatever reads from it"))
	}
	return reasons
}

// waiting counts what is kept for a sink, each kind by its name.
func waiting(s status.Sink) string {
	var parts []string
	if s.Backlog > 0 {
		parts = append(parts, counted(s.Backlog, "event", "events"))
	}
	if s.SpoolBacklog > 0 {
		parts = append(parts, counted(s.SpoolBacklog, "fix", "fixes"))
	}
	return strings.Join(parts, " and ")
}

func counted(n uint64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// cure says why a consumer does not keep up, and what to change.
func cure(c status.Consumer) string {
	switch {
	case c.Spool != nil:
		return "its spool cannot hold more; bring its sinks back, or raise max_bytes"
	case len(c.Sinks) > 0 && !slices.ContainsFunc(c.Sinks, func(s status.Sink) bool { return !s.Down }):
		return "none of its sinks takes records"
	case c.Bottleneck == status.BottleneckSink:
		return "its sink is too slow; speed it up, or set sample to send it fewer fixes"
	case c.Bottleneck == status.BottleneckGeometry:
		return "checking the zones takes too long; simplify the layers"
	case c.Bottleneck == status.BottleneckCPU:
		return "gnssd gets too little CPU; look for what else keeps the gateway busy"
	default:
		return "fixes come faster than it takes them; raise latency_budget, or set sample"
	}
}

// explain prefers what the part at fault has to say to general advice.
func explain(what, detail, advice string) string {
	if detail == "" {
		detail = advice
	}
	return what + ": " + detail
}
