package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

// signalCauses says what each cause means, and what to do.
var signalCauses = map[status.SignalCause]string{
	status.CauseNoFix:        "there has been no fix to believe for signal.lost_after",
	status.CauseSilent:       "the receiver sends nothing",
	status.CauseDisconnected: "the receiver is gone",
	status.CauseAntenna:      "the receiver says that its antenna is cut or shorted; check the cable",
	status.CauseJamming:      "the receiver says that it is jammed; look for a transmitter nearby",
	status.CauseJump:         "the position jumped further than anything travels, and is held off",
	status.CauseSpoofing:     "the receiver says that it is being spoofed",
	status.CauseClock:        "the receiver's clock has stepped; if it is right now, restart gnssd or wait an hour",
	status.CauseQuality:      "fixes are below signal.min_quality; check the corrections and the view of the sky",
}

// SignalReason says in a sentence how the signal is.
func SignalReason(s status.Signal) string {
	if !s.Trouble() {
		return "the signal is ok"
	}
	return fmt.Sprintf("the signal is %s: %s", s.State, signalCauses[s.Cause])
}

// Signal adds a row with the state and the figures, unless they come from an older gnssd that has none.
func (t Table) Signal(s status.Signal) {
	if s.State != "" {
		t.Row("Signal", SignalText(s))
	}
}

// SignalText gives the state and the figures on one line.
func SignalText(s status.Signal) string {
	parts := []string{string(s.State)}
	if s.Cause != "" {
		parts[0] += " (" + string(s.Cause) + ")"
	}
	if s.Quality == status.NoQuality {
		parts = append(parts, "no fix")
	} else {
		parts = append(parts, string(s.Quality))
	}
	if s.Satellites != nil {
		parts = append(parts, fmt.Sprintf("%.0f satellites", *s.Satellites))
	}
	if s.HDOP != nil {
		parts = append(parts, fmt.Sprintf("HDOP %.1f", *s.HDOP))
	}
	if s.AccuracyM != nil {
		parts = append(parts, fmt.Sprintf("within %.*f m", decimalsOf(*s.AccuracyM), *s.AccuracyM))
	}
	return strings.Join(parts, ", ")
}

func decimalsOf(metres float64) int {
	if metres < 1 {
		return 2
	}
	return 1
}

func (m meter) signal(s status.Signal) {
	oneOf(m, "signal_state", "state", "1 for the state of the signal.", s.State,
		status.SignalOK, status.SignalDegraded, status.SignalSuspect, status.SignalLost)
	oneOf(m, "signal_cause", "cause", "1 for why the signal is not ok.", s.Cause, slices.Collect(maps.Keys(signalCauses))...)
	qualities := []status.Quality{status.NoQuality}
	for q := range gnss.QualityEstimated + 1 {
		qualities = append(qualities, status.Quality(q.String()))
	}
	oneOf(m, "signal_quality", "quality", "1 for the quality of the latest epoch.", s.Quality, qualities...)
	var satellites float64
	if s.Satellites != nil {
		satellites = *s.Satellites
	}
	m.gauge("signal_satellites", "Satellites in use; 0 without a fix.", satellites)
	// These two are absent without a fix, where 0 would read as perfect.
	if s.HDOP != nil {
		m.gauge("signal_hdop", "Horizontal dilution of precision of the latest fix.", *s.HDOP)
	}
	if s.AccuracyM != nil {
		m.gauge("signal_accuracy_meters", "Horizontal RMS error of the latest fix.", *s.AccuracyM)
	}
}
