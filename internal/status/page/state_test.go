package page

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence"
	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/record"
)

func TestState(t *testing.T) {
	r := newRig(t, "")
	check := func(want string) {
		t.Helper()
		if _, got := r.Get(t, "/state"); !strings.HasSuffix(got, want+"\n") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check(`"fix":null,"age_s":null,"stale":true,"moving":false,"odometer_m":0,"rest_radius_m":null,"inside":[]}`)
	r.fix(fixAt(0, 13.4, 52.5), geofence.Visit{Zone: "site/yard", Since: noon})
	check(`"stale":false,"moving":true,"odometer_m":18211.4,"rest_radius_m":0,"inside":[{"zone":"site/yard","since":"2026-06-01T12:00:00.000Z","lasted_s":0}]}`)
	r.fix(fixAt(0, 13.4, 52.5), geofence.Visit{Zone: "site/yard", Since: noon.Add(-time.Hour), Step: 59 * time.Minute})
	check(`"lasted_s":60}]}`)
	if r.view.WantsSky() {
		t.Error("asking where has turned on the decoding of satellites")
	}
}

func TestStateAsText(t *testing.T) {
	f := fixAt(754, 13.3777, 52.5163)
	inside := []geofence.Visit{{Zone: "site/\x1b[2Jyard", Since: noon}}
	driving := geofence.State{Fix: f, Read: f.Read, Moving: true, OdometerM: 18211.4, Inside: inside}
	for want, state := range map[string]State{
		`Position  52.516300, 13.377700, within 3.3 m
Age       0.2s, at 2026-06-01 12:12:34 UTC
Speed     36.0 km/h, course 90°
Odometer  18.2 km
Inside    site/ [2Jyard  for 12m34s, since 2026-06-01 12:00:00 UTC
`: newState(driving, f.Read.Add(200*time.Millisecond), time.Second),
		"1m0s, STALE: last seen at 2026-06-01 12:12:34 UTC\nSpeed     unknown":   newState(driving, f.Read.Add(time.Minute), time.Second),
		"Position  none yet\nOdometer  0 m\nInside    site/ [2Jyard  since 2026": newState(geofence.State{Inside: inside}, noon, time.Second),
	} {
		if got := state.Text(); !strings.Contains(got, want) {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestAnOpenAlarmComesFirst(t *testing.T) {
	ringing := geofence.State{Alarms: []rules.Alarm{{Zone: "boat/anchor", Cause: record.CauseOutside, Since: noon}}}
	r := newRig(t, "")
	r.state.Store(&ringing)
	if _, got := r.Get(t, "/state"); !strings.HasPrefix(got, `{"alarms":[{"zone":"boat/anchor","cause":"outside","since":"2026-06-01T12:00:00.000Z"}],`) {
		t.Errorf("got %s", got)
	}
	if got := r.page.state().Text(); !strings.HasPrefix(got, "ALARM     boat/anchor (outside), since 2026-06-01 12:00:00 UTC\n") {
		t.Errorf("got %s", got)
	}
}

func TestASlowReceiverIsNotStaleBetweenItsFixes(t *testing.T) {
	f := fixAt(0, 13.4, 52.5)
	slow := geofence.State{Fix: f, Read: f.Read}
	slow.Signal.Period = 5 * time.Second
	for age, want := range map[time.Duration]bool{6 * time.Second: false, 16 * time.Second: true} {
		if got := newState(slow, f.Read.Add(age), 3*time.Second).Stale; got != want {
			t.Errorf("after %v, stale is %v", age, got)
		}
	}
}

func TestBadRequests(t *testing.T) {
	r := newRig(t, "")
	for _, path := range []string{
		"/live?seen=x", "/zones", "/zones?bbox=1,2,3", "/zones?bbox=NaN,0,1,1", "/zones?bbox=0,0,Inf,1",
		"/zones?bbox=1,1,0,0", "/zones?bbox=0,0,1,91", "/zones?bbox=-200,0,200,1",
	} {
		if code, body := r.Get(t, path); code != http.StatusBadRequest {
			t.Errorf("%s: got %d %s", path, code, body)
		}
	}
}
