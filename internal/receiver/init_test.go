package receiver

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/sim"
	"github.com/gnssd/gnssd/internal/status"
)

func TestInitIsSentFirstAndAgainAfterALossOrASilence(t *testing.T) {
	messages := [][]byte{gnss.Sentence("PUBX,40,GLL,0,0,0,0,0,0"), gnss.UBXFrame(0x0A, 0x09, nil), gnss.Sentence("PMTK838,1")}
	withRig(t, sim.Options{Family: "ubx8", RateHz: 1}, func(r *rig) {
		wantSent := func(when string, want bool) {
			t.Helper()
			time.Sleep(time.Minute)
			r.do(func() {
				if sent := bytes.HasPrefix(slices.Concat(r.written...), slices.Concat(messages...)); sent != want {
					t.Errorf("%s: wrote %q", when, r.written)
				}
				r.written = nil
			})
		}
		r.start(Options{RateHz: 5, Init: messages, OnInitFailure: func(err error) { t.Error(err) }})
		wantSent("at the start", true)
		r.controller.Link(status.ReceiverNoFix)
		wantSent("with no fix", false)
		for _, state := range []status.ReceiverState{status.ReceiverSilent, status.ReceiverDisconnected} {
			r.controller.Link(state)
			wantSent("while "+string(state), false)
			r.controller.Link(status.ReceiverNoFix)
			wantSent("after being "+string(state), true)
		}
	})
}

func TestARefusalOfInitIsToldAndHoldsNothingBack(t *testing.T) {
	for _, c := range []struct{ message, refusal []byte }{
		{gnss.UBXFrame(6, 0x39, []byte{1}), gnss.UBXFrame(5, 0, []byte{6, 0x39})},
		{gnss.Sentence("PMTK838,1"), gnss.Sentence("PMTK001,838,1")},
		{gnss.Sentence("PAIR391,1"), gnss.Sentence("PAIR001,391,3")},
	} {
		withRig(t, sim.Options{Family: "plain", RateHz: 1}, func(r *rig) {
			var failures []string
			r.do(func() {
				r.toDevice = func(command []byte) []byte {
					if bytes.Equal(command, c.message) {
						r.deliver(c.refusal)
					}
					return nil
				}
			})
			other := gnss.Sentence("PCAS11,3")
			r.start(Options{
				Init:          [][]byte{other, c.message, other},
				OnInitFailure: func(err error) { r.do(func() { failures = append(failures, err.Error()) }) },
			})
			time.Sleep(time.Minute)
			r.do(func() {
				if len(r.written) != 3 || len(failures) != 1 || !strings.Contains(failures[0], "refused receiver.init[1]") {
					t.Errorf("wrote %q, and told %q", r.written, failures)
				}
			})
			r.wantStatuses()
		})
	}
}
