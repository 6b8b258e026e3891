package record

import (
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestSentences(t *testing.T) {
	untold := TypesOf(AllTypes...).Events()
	for want, e := range map[string]Event{
		"entered a/b c":                                             {Type: TypeEnter, Zone: "a/b\nc", Cause: CauseCrossed},
		"left a/b: the zones were edited":                           {Type: TypeExit, Zone: "a/b", Cause: CauseZones},
		"is still in a/b":                                           {Type: TypeDwell, Zone: "a/b"},
		"has a gap in its record: the position jumped":              {Type: TypeGap, Cause: CauseJump},
		"is approaching a/b":                                        {Type: TypeApproach, Zone: "a/b"},
		"is over the limit of 36 km/h in a/b":                       {Type: TypeOverspeed, Zone: "a/b", State: StateOver, LimitMPS: gnss.Some(10)},
		"is no longer over the limit of 36 km/h":                    {Type: TypeOverspeed, State: StateOK, LimitMPS: gnss.Some(10)},
		"stopped":                                                   {Type: TypeStop},
		"moved off":                                                 {Type: TypeMove},
		"crossed a/b to its left side":                              {Type: TypeCross, Zone: "a/b", Side: SideLeft},
		"has lost its signal: the antenna is cut or shorted":        {Type: TypeSignal, State: StateLost, Cause: CauseAntenna},
		"has a good signal again":                                   {Type: TypeSignal, State: StateOK},
		"raises the alarm: it is 80 m outside a/b":                  {Type: TypeAlarm, Zone: "a/b", State: StateOn, Cause: CauseOutside, DistanceM: gnss.Some(80.2)},
		"raises the alarm for a/b: there is no position to believe": {Type: TypeAlarm, Zone: "a/b", State: StateOn, Cause: CauseSignal},
		"has ended the alarm for a/b":                               {Type: TypeAlarm, Zone: "a/b", State: StateOff},
	} {
		e.Time = noon
		line := e.Line()
		if got := line.Sentence("van"); got != "van "+want+" (2027-01-01 12:00:14 UTC)." {
			t.Errorf("got %q, want %q", got, want)
		}
		untold &^= TypesOf(e.Type)
	}
	if untold != 0 {
		t.Errorf("no sentence is tested for %v", untold)
	}

	status := Status{What: WhatSink, Sink: "fleet", State: "caught_up", Detail: "all is sent."}.Line()
	if got := status.Sentence("van"); got != "van reports sink fleet: caught up, all is sent." {
		t.Error(got)
	}
	fix := Line{Fix: &Fix{Fix: &gnss.Fix{Lat: 1.5, Lon: -2}}}
	if got := fix.Sentence("van"); !strings.HasPrefix(got, "van is at 1.500000, -2.000000") {
		t.Error(got)
	}
}
