package record

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
)

// Sentence says the record in one line for a person, such as "truck7 entered site/yard (2027-01-01 04:11:14 UTC)."
// It states the time because a record may reach a phone hours late. Only that of a fix holds a position.
func (l *Line) Sentence(gateway string) string {
	var news string
	var when time.Time
	switch {
	case l.Fix != nil:
		news = l.Fix.news()
		when = l.Fix.Fix.Time
	case l.Event != nil:
		news = l.Event.news()
		when = l.Event.Time
	case l.Status != nil:
		news = l.Status.news()
		when = l.Status.Time
	case l.Health != nil:
		news = l.Health.news()
		when = l.Health.Time
	}
	if !when.IsZero() {
		news += " (" + when.UTC().Format(time.DateTime) + " UTC)"
	}
	return OneLine(gateway + " " + news + ".")
}

// OneLine turns control characters, NUL and newline among them, into spaces, and drops what is not UTF-8.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(text, ""))
}

func (r *Fix) news() string {
	if r.Omit&FieldsOf("lat", "lon") != 0 {
		return "has a fix"
	}
	return fmt.Sprintf("is at %.6f, %.6f", r.Fix.Lat, r.Fix.Lon)
}

func (s *Status) news() string {
	subject := strings.TrimSpace(string(s.What) + " " + s.Sink)
	news := fmt.Sprintf("reports %s: %s", subject, strings.ReplaceAll(s.State, "_", " "))
	if s.Detail != "" {
		news += ", " + strings.TrimSuffix(s.Detail, ".")
	}
	return news
}

func (h *Health) news() string {
	news := "reports health: " + string(h.Status)
	if len(h.Reasons) > 0 {
		news += ", " + strings.Join(h.Reasons, "; ")
	}
	return news
}

// causeWords end the sentence of an event. The causes that are missing go without saying.
var causeWords = map[Cause]string{
	CauseStart:        "tracking began there",
	CauseGap:          "it happened unseen",
	CauseZones:        "the zones were edited",
	CauseNoFix:        "no fix",
	CauseJump:         "the position jumped",
	CauseRestart:      "gnssd was not running",
	CauseOverload:     "gnssd was overloaded",
	CauseNoLayer:      "a layer of zones was missing",
	CauseOutbox:       "waiting events were lost",
	CauseRefused:      "events were refused",
	CauseExpired:      "events waited too long",
	CauseSilent:       "the receiver is silent",
	CauseDisconnected: "the receiver is disconnected",
	CauseAntenna:      "the antenna is cut or shorted",
	CauseJamming:      "the receiver reports jamming",
	CauseSpoofing:     "the receiver reports spoofing",
	CauseClock:        "the receiver's time has stepped",
	CauseQuality:      "the fix is below min_quality",
	CauseSignal:       "there is no position to believe",
}

// stateWords say what has become of the signal.
var stateWords = map[string]string{
	StateOK:       "has a good signal again",
	StateLost:     "has lost its signal",
	StateSuspect:  "has a suspect signal",
	StateDegraded: "has a degraded signal",
}

func (e *Event) news() string {
	if cause := causeWords[e.Cause]; cause != "" {
		return e.deed() + ": " + cause
	}
	return e.deed()
}

// deed says what happened, without its cause.
func (e *Event) deed() string {
	switch e.Type {
	case TypeEnter:
		return "entered " + e.Zone
	case TypeExit:
		return "left " + e.Zone
	case TypeDwell:
		return "is still in " + e.Zone
	case TypeGap:
		return "has a gap in its record"
	case TypeApproach:
		return "is approaching " + e.Zone
	case TypeOverspeed:
		return e.overspeedDeed()
	case TypeStop:
		return "stopped"
	case TypeMove:
		return "moved off"
	case TypeCross:
		return fmt.Sprintf("crossed %s to its %s side", e.Zone, e.Side)
	case TypeSignal:
		return cmp.Or(stateWords[e.State], "has a signal that is "+e.State)
	case TypeAlarm:
		return e.alarmDeed()
	default:
		return strings.TrimSpace("reports " + string(e.Type) + " " + e.Zone)
	}
}

func (e *Event) overspeedDeed() string {
	unit, mps := LimitUnit(e.LimitMPS.Value)
	limit := fmt.Sprintf("the limit of %g %s", math.Round(10*e.LimitMPS.Value/mps)/10, unit)
	if e.Zone != "" {
		limit += " in " + e.Zone
	}
	if e.State == StateOK {
		return "is no longer over " + limit
	}
	return "is over " + limit
}

func (e *Event) alarmDeed() string {
	switch {
	case e.State == StateOff:
		return "has ended the alarm for " + e.Zone
	case e.Cause == CauseOutside && e.DistanceM.Valid:
		return fmt.Sprintf("raises the alarm: it is %.0f m outside %s", e.DistanceM.Value, e.Zone)
	default:
		return "raises the alarm for " + e.Zone
	}
}
