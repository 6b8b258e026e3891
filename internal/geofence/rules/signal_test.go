package rules_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/geofence/rules"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

var dawn = time.Date(2027, 6, 1, 5, 0, 0, 0, time.UTC)

// sky plays a receiver to a Signal, and notes each change as "second state cause from second".
type sky struct {
	*rules.Signal
	settings config.Signal
	period   time.Duration
	live     bool
	now, off time.Duration
	state    status.SignalState
	changes  []string
}

// each calls epoch once a period for so many seconds. On a live line there is a tick each second as well.
func (k *sky) each(seconds float64, receiver status.ReceiverState, epoch func(at, read time.Time)) {
	const grain = 100 * time.Millisecond
	for end := k.now + time.Duration(seconds*float64(time.Second)); k.now < end; k.now += grain {
		var read time.Time
		if k.live {
			read = dawn.Add(k.now)
		}
		if epoch != nil && k.now%k.period == 0 {
			epoch(dawn.Add(k.now+k.off), read)
			k.note()
		}
		if k.live && k.now%time.Second == 0 {
			k.Tick(read, receiver)
			k.note()
		}
	}
}

func (k *sky) note() {
	if e := k.Event(); k.Stored.State != k.state {
		k.state = k.Stored.State
		k.changes = append(k.changes, strings.Join(strings.Fields(
			fmt.Sprint(k.now.Seconds(), " ", e.State, " ", e.Cause, " from ", e.Time.Sub(dawn).Seconds())), " "))
	}
}

func (k *sky) fixes(seconds float64, f gnss.Fix) {
	k.each(seconds, status.ReceiverOK, func(at, read time.Time) {
		f.Time, f.Read = at, read
		k.Fix(&f)
		f.ClockStep = 0
	})
}

func (k *sky) good(seconds float64)   { k.fixes(seconds, gnss.Fix{Quality: gnss.QualityRTKFixed}) }
func (k *sky) float(seconds float64)  { k.fixes(seconds, gnss.Fix{Quality: gnss.QualityRTKFloat}) }
func (k *sky) void(seconds float64)   { k.each(seconds, status.ReceiverNoFix, k.Void) }
func (k *sky) silent(seconds float64) { k.each(seconds, status.ReceiverSilent, nil) }
func (k *sky) jump(seconds float64) {
	k.fixes(seconds, gnss.Fix{Judgement: gnss.Judgement{Belief: gnss.Doubted, Impossible: true}})
}

func (k *sky) untimed(seconds float64) {
	k.each(seconds, status.ReceiverNoFix, func(_, read time.Time) { k.Void(time.Time{}, read) })
}

func (k *sky) step(by time.Duration, seconds float64) {
	k.off += by
	k.fixes(seconds, gnss.Fix{Quality: gnss.QualityRTKFixed, ClockStep: by})
}

func (k *sky) restart() {
	stored, _ := json.Marshal(k.Stored)
	k.Signal = rules.NewSignal(k.settings)
	_ = json.Unmarshal(stored, &k.Stored)
}

func (k *sky) repeat(n int, story func()) {
	for range n {
		story()
	}
}

func TestSignal(t *testing.T) {
	says := func(words ...gnss.Radio) func(*sky) {
		return func(k *sky) {
			for _, word := range words {
				k.Radio(word)
				k.good(5)
			}
			k.void(40)
		}
	}
	ok, open := gnss.Radio{Antenna: gnss.AntennaOK}, gnss.Radio{Antenna: gnss.AntennaOpen}
	for name, test := range map[string]struct {
		story    func(*sky)
		want     string
		liveOnly bool // a replay gives nothing
	}{
		"a short tunnel": {story: func(k *sky) { k.good(10); k.void(28); k.good(60) }},
		"a long one":     {story: func(k *sky) { k.good(10); k.void(50); k.good(9) }, want: "39 lost no_fix from 9; 63 ok from 60"},
		"a glimpse": {story: func(k *sky) {
			k.good(10)
			k.void(20)
			k.good(2)
			k.void(20)
			k.good(2)
			k.void(9)
		}, want: "39 lost no_fix from 31"},
		"voids with no time":              {story: func(k *sky) { k.good(10); k.untimed(50); k.good(9) }, want: "39 lost no_fix from 9; 63 ok from 60"},
		"silence":                         {story: func(k *sky) { k.good(10); k.silent(50); k.good(9) }, want: "39 lost silent from 9; 63 ok from 60", liveOnly: true},
		"no receiver":                     {story: func(k *sky) { k.each(99, status.ReceiverDisconnected, nil) }, want: "90 lost disconnected from 0", liveOnly: true},
		"a cold start":                    {story: func(k *sky) { k.void(80); k.good(1); k.void(20); k.good(9) }},
		"never a fix":                     {story: func(k *sky) { k.void(99) }, want: "90 lost no_fix from 0"},
		"dead reckoning":                  {story: func(k *sky) { k.good(10); k.fixes(40, gnss.Fix{Quality: gnss.QualityEstimated}) }, want: "39 lost no_fix from 9"},
		"a slow receiver":                 {story: func(k *sky) { k.period = 20 * time.Second; k.good(200); k.void(60) }, want: "240 lost no_fix from 180"},
		"dropped epochs":                  {story: func(k *sky) { k.period = time.Second / 10; k.repeat(50, func() { k.good(2); k.void(0.1) }) }},
		"a cut antenna":                   {story: says(ok, open), want: "39 lost antenna from 9"},
		"open all day":                    {story: says(open, open), want: "39 lost no_fix from 9"},
		"jamming wins":                    {story: says(ok, gnss.Radio{Antenna: gnss.AntennaOpen, Jammed: true}), want: "39 lost jamming from 9"},
		"a jump":                          {story: func(k *sky) { k.good(10); k.jump(50); k.good(9) }, want: "39 suspect jump from 10; 63 ok from 60"},
		"flagged fixes that are followed": {story: func(k *sky) { k.good(10); k.fixes(999, gnss.Fix{Spoofed: true}) }, want: "39 suspect spoofing from 10"},
		"a mix does not flap":             {story: func(k *sky) { k.good(10); k.repeat(20, func() { k.void(8); k.jump(8) }) }, want: "39 lost no_fix from 9"},
		"a jump, a glimpse and a void":    {story: func(k *sky) { k.good(10); k.jump(25); k.good(1); k.void(5) }, want: "39 suspect jump from 10"},
		"a loss, then a jump": {story: func(k *sky) { k.good(10); k.void(50); k.jump(50); k.void(50) },
			want: "39 lost no_fix from 9; 89 suspect jump from 60; 139 lost no_fix from 9"},
		"float": {story: func(k *sky) {
			k.good(10)
			k.float(3)
			k.good(7)
			k.float(9)
			k.good(2)
			k.float(1)
			k.good(9)
		},
			want: "23 degraded quality from 20; 35 ok from 32"},
		"back with a flicker": {story: func(k *sky) { k.good(10); k.void(50); k.repeat(5, func() { k.good(2); k.float(2) }) },
			want: "39 lost no_fix from 9; 66 degraded quality from 60"},
		"a step that is undone": {story: func(k *sky) { k.good(20); k.step(-time.Hour, 10); k.step(time.Hour, 9) }, want: "20 suspect clock from 20; 33 ok from 30"},
		"one that lasts":        {story: func(k *sky) { k.good(20); k.step(time.Minute, 3700) }, want: "20 suspect clock from 20; 3623 ok from 3680"},
		"a restart ends it":     {story: func(k *sky) { k.good(20); k.step(time.Minute, 10); k.restart(); k.good(9) }, want: "20 suspect clock from 20; 33 ok from 90"},
		"a loss outlasts a restart": {story: func(k *sky) { k.good(10); k.void(50); k.restart(); k.void(200); k.good(9) },
			want: "39 lost no_fix from 9; 263 ok from 260"},
	} {
		for _, live := range []bool{true, false} {
			t.Run(fmt.Sprint(name, "/live=", live), func(t *testing.T) {
				settings := config.Signal{LostAfter: 30 * time.Second, MinQuality: gnss.QualityRTKFixed}
				k := &sky{Signal: rules.NewSignal(settings), settings: settings, period: time.Second, live: live, state: status.SignalOK}
				test.story(k)
				want := test.want
				if test.liveOnly && !live {
					want = ""
				}
				if got := strings.Join(k.changes, "; "); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			})
		}
	}
}
