package ntrip

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	testrig "github.com/gnssd/gnssd/internal/rig"
)

func TestACasterThatGivesNothingIsCalledSeldom(t *testing.T) {
	for _, answer := range []string{"", icy, icy + "STR;OTHER;\r\n", chunked, "HTTP/1.1 503 Busy\r\n\r\n", "SOURCETABLE 200 OK\r\n"} {
		withRig(t, Options{}, func(r *rig) {
			var last time.Time
			calls := 0
			for began := time.Now(); time.Since(began) < 24*time.Hour; calls++ {
				conn, _ := r.answer(answer)
				if time.Since(last) < 10*time.Second {
					r.t.Fatalf("called again %v after %q", time.Since(last), answer)
				}
				conn.Close()
				last = time.Now()
			}
			if calls < 200 || calls > 300 {
				r.t.Errorf("%d calls in a day of %q", calls, answer)
			}
		})
	}
}

func TestRedial(t *testing.T) {
	hungUp := errors.New("hung up")
	calls := map[rune]call{
		'S': {err: hungUp, corrected: true, heardFor: time.Hour}, 'b': {err: hungUp, corrected: true},
		'u': {err: errUnreachable}, 'h': {err: errNoAnswer}, 'l': {err: errLogin}, 'm': {err: errMount},
	}
	for story, want := range map[string]string{ // each wait in seconds, and the version that follows it
		"Suuuu":   "1/2 10/2 20/2 30/2 30/2",
		"bbbbbbS": "1/2 2/2 4/2 8/2 16/2 30/2 1/2",
		"hhhhhhh": "10/1 20/2 40/1 80/2 160/1 300/2 300/1",
		"hSulm":   "10/1 1/1 10/1 20/1 40/2",
	} {
		var got []string
		next := redial{version: 2}
		for _, letter := range story {
			next = next.after(calls[letter])
			got = append(got, fmt.Sprintf("%g/%d", next.wait.Seconds(), next.version))
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s: %s, not %s", story, got, want)
		}
	}
}

func TestAClosedPortIsUnreachable(t *testing.T) {
	for _, scheme := range []string{"ntrip", "ntrips"} {
		c, err := newCaster(scheme+"://"+testrig.FreeAddress(t)+"/BASE", "")
		testrig.Check(t, err)
		if _, err := c.dial(t.Context()); !errors.Is(err, errUnreachable) {
			t.Errorf("%s: %v", scheme, err)
		}
	}
}

func TestAFixEndsTheWaitForAMountThatLackedOne(t *testing.T) {
	withRig(t, Options{SendPosition: true}, func(r *rig) {
		for range 8 {
			conn, _ := r.answer(icy)
			conn.Close()
		}
		time.Sleep(35 * time.Second)
		r.Fix(&gnss.Fix{Read: time.Now()})
		found := time.Now()
		r.answer("")
		if time.Since(found) > politeWait {
			r.t.Errorf("called %v after the fix", time.Since(found))
		}
	})
}
