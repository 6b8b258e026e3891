package reader

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/source"
	"github.com/gnssd/gnssd/internal/status"
)

// cue is something that happens on a scripted line, so long after it is opened.
type cue struct {
	at    time.Duration
	bytes []byte // nil: a command is written
}

// script is a source that plays cues on synctest's clock, and then is lost.
type script struct {
	reader *Reader
	began  time.Time
	cues   []cue
}

func (s *script) Read(p []byte, w source.Wait) (int, error) {
	for end := time.Now().Add(w.Timeout); len(s.cues) > 0; {
		next := s.cues[0]
		if s.began.Add(next.at).After(end) {
			time.Sleep(time.Until(end))
			return 0, nil
		}
		time.Sleep(time.Until(s.began.Add(next.at)))
		if s.cues = s.cues[1:]; next.bytes != nil {
			return copy(p, next.bytes), nil
		}
		if err := s.reader.Write([]byte("slow down")); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

func (*script) Write([]byte) error  { return nil }
func (*script) Inject([]byte) error { return nil }
func (*script) Interrupt()          {}
func (*script) Close()              {}

// every repeats a cycle from one second up to another, with @ standing for the receiver's time.
func every(period, from, to float64, cycle string) (cues []cue) {
	for n := 0.0; from+n*period < to-1e-9; n++ {
		at := seconds(from + n*period)
		data := []byte(cycle)
		if strings.Contains(cycle, ":") {
			data = wire(strings.ReplaceAll(cycle, "@", time.Time{}.Add(at).Format("150405.000")))
		}
		cues = append(cues, cue{at, data})
	}
	return cues
}

func seconds(s float64) time.Duration { return time.Duration(s*1000+0.5) * time.Millisecond }

type played struct {
	states []string // "seconds state"
	detail string   // the last
	fixes  []time.Duration
	speeds []float64
	report status.Receiver
}

func play(t *testing.T, device string, end float64, cues ...[]cue) (p played) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{began: time.Now(), cues: append(slices.Concat(cues...), cue{seconds(end), []byte{}})}
		slices.SortStableFunc(s.cues, func(a, b cue) int { return int((a.at - b.at).Milliseconds()) })
		var err error
		s.reader, err = New(Options{Device: device}, Handler{
			Fix: func(f *gnss.Fix) {
				p.fixes, p.speeds = append(p.fixes, time.Since(s.began)), append(p.speeds, f.SpeedMPS.Value)
			},
			State: func(state status.ReceiverState, detail string) {
				p.states, p.detail = append(p.states, fmt.Sprint(time.Since(s.began).Seconds(), " ", state)), detail
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		if s.reader.follow(t.Context(), s) == nil {
			p.states = append(p.states, fmt.Sprint(time.Since(s.began).Seconds(), " redial"))
		}
		p.report = s.reader.Report(time.Now())
		if s.reader.Stuck(time.Now().Add(stuckAfter-reviewEvery)) || !s.reader.Stuck(time.Now().Add(stuckAfter+time.Second)) {
			t.Error("Stuck does not follow the turns of the loop")
		}
	})
	return p
}

const (
	udp      = "udp://:1"
	tcp      = "tcp://receiver:1"
	position = "rmc:@ gga:@"
)

func TestStates(t *testing.T) {
	binary, cycle := string(gnss.CASICFrame(1, 7, nil)), every(1, 20, 21, position)[0].bytes
	for _, c := range []struct {
		name, device string
		end          float64
		cues         [][]cue
		want, detail string
	}{
		{"never a byte", udp, 60, nil, "3 silent", "nothing arrives"},
		{"a pause", udp, 22, [][]cue{every(0.1, 0, 2, position), every(0.1, 20, 22, position)}, "0 ok, 4.9 silent, 20 ok", ""},
		{"a pause after the satellites", udp, 9, [][]cue{every(1, 0, 3, position), every(1, 0.5, 3, "gsv:")}, "0 ok, 5.5 silent", "nothing arrives"},
		{"resuming a byte at a time", udp, 21, [][]cue{every(1, 0, 2, position),
			{{seconds(20), []byte("E*00\r\n")}, {seconds(20.1), cycle[:9]}, {seconds(20.2), cycle[9:]}}}, "0 ok, 4 silent, 20.2 ok", ""},
		{"a cold start", udp, 9, [][]cue{every(1, 0, 5, "void:"), every(1, 5, 9, position)}, "0 no_fix, 5 ok", ""},
		{"a bridge", udp, 9, [][]cue{every(1, 0, 3, position), every(1, 3, 5, "void:@"), every(1, 5, 9, position)}, "0 ok", ""},
		{"a tunnel", udp, 9, [][]cue{every(1, 0, 3, position), every(1, 3, 9, "void:@")}, "0 ok, 5 no_fix", "antenna"},
		{"no position sentences", udp, 9, [][]cue{every(1, 0, 9, "gsv:")}, "3 no_fix", "RMC or GGA"},
		{"only binary", udp, 30, [][]cue{every(1, 0, 30, binary)}, "3 silent", "only binary CASIC"},
		{"noise, later", udp, 30, [][]cue{every(1, 10, 30, "\x00\xfe")}, "3 silent, 11 silent", "make no sentence"},
		{"found at 0.2 Hz", udp, 40, [][]cue{every(5, 0, 40, position)}, "0 ok, 3 silent, 5 ok", ""},
		{"slowed to 0.2 Hz without a reply, and restored", tcp, 60, [][]cue{every(0.1, 0, 2, position),
			{{at: seconds(1.95)}}, every(5, 6, 40, position), {{at: seconds(38)}}, every(0.1, 40, 60, position)}, "0 ok", ""},
		{"a half-open connection", tcp, 60, [][]cue{every(1, 0, 3, position)}, "0 ok, 5 silent, 8 redial", "nothing arrives"},
	} {
		p := play(t, c.device, c.end, c.cues...)
		if got := strings.Join(p.states, ", "); got != c.want || !strings.Contains(p.detail, c.detail) {
			t.Errorf("%s: got %s (%s), want %s (%s)", c.name, got, p.detail, c.want, c.detail)
		}
		if c.device == tcp && p.report.MissedEpochs != 0 {
			t.Errorf("%s: %d epochs missed", c.name, p.report.MissedEpochs)
		}
	}
}

func TestFixRateAndSilences(t *testing.T) {
	r := play(t, udp, 30, every(0.1, 0, 5, position), every(0.2, 10, 30, position)).report
	if r.FixRateHz < 4.99 || r.FixRateHz > 5.01 || r.Silences != 1 || r.Fixes != 150 {
		t.Errorf("%+v", r)
	}
	if r := play(t, udp, 10, every(0.1, 0, 5, position)).report; r.FixRateHz != 0 {
		t.Errorf("silent, yet %v Hz", r.FixRateHz)
	}
}

func TestVTGOnEitherSideOfItsGGA(t *testing.T) {
	for _, cycle := range []string{"GPVTG,45.0,T,,M,,N,%d,K,A gga:@", "gga:@ GPVTG,45.0,T,,M,,N,%d,K,A"} {
		var cues []cue
		for n := 1; n <= 5; n++ {
			cues = append(cues, every(1, float64(n), float64(n+1), fmt.Sprintf(cycle, 36*n))...)
		}
		p := play(t, udp, 6, cues)
		if got := fmt.Sprintf("%.0f %v", p.speeds, p.fixes[2:]); got != "[10 20 30 40 50] [3s 4s 5s]" {
			t.Errorf("%s: speeds and times %s", cycle, got)
		}
	}
}

func TestASlowReceiverIsNotRedialledForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, err := New(Options{Device: tcp}, Handler{})
		if err != nil {
			t.Fatal(err)
		}
		s, redials := &script{began: time.Now(), cues: every(10, 0, 300, position)}, 0
		for r.follow(t.Context(), s) == nil {
			redials++
		}
		if got := r.Report(time.Now()); redials != 1 || got.Silences != 1 || got.Fixes != 30 {
			t.Errorf("%d redials, %+v", redials, got)
		}
	})
}

func TestAFixDoesNotWaitForEver(t *testing.T) {
	for name, c := range map[string]struct {
		cues [][]cue
		want []time.Duration
	}{
		"on a quiet line":  {[][]cue{every(1, 0, 4, "rmc:@")}, []time.Duration{300 * ms, 1300 * ms, 2000 * ms, 3000 * ms}},
		"on a busy line":   {[][]cue{every(1, 0, 1, "rmc:@"), every(0.1, 0.1, 4, "txt:")}, []time.Duration{1200 * ms}},
		"but for slow RMC": {[][]cue{every(1, 0, 1, "gga:@"), every(0.2, 0.2, 0.9, "gsv:"), every(1, 0.9, 1, "rmc:000000")}, []time.Duration{900 * ms}},
	} {
		if got := play(t, udp, 4, c.cues...).fixes; !slices.Equal(got, c.want) {
			t.Errorf("%s: fixes at %v, want %v", name, got, c.want)
		}
	}
}

func TestLossSendsTheWaitingFixAndDropsTheCutSentence(t *testing.T) {
	stream := wire("rmc:000001 gga:000001")
	p := play(t, udp, 0.1, []cue{{0, bytes.TrimRight(stream, "\r\n*0123456789ABCDEF")}})
	if len(p.fixes) != 1 {
		t.Errorf("%d fixes", len(p.fixes))
	}
}

func TestCrowded(t *testing.T) {
	for name, c := range map[string]struct {
		span                tally
		was, trickles, want bool
	}{
		"full and losing":       {tally{bytesRead: 950, badSentences: 1}, false, false, true},
		"full and losing UBX":   {tally{bytesRead: 950, badUBX: 1}, false, false, true},
		"full, but in bursts":   {tally{bytesRead: 950}, false, false, false},
		"never a pause":         {tally{bytesRead: 950}, false, true, true},
		"still full":            {tally{bytesRead: 950}, true, false, true},
		"noisy with room":       {tally{bytesRead: 400, badSentences: 9}, true, true, false},
		"USB ignores the baud":  {tally{bytesRead: 5000, badSentences: 1}, false, true, false},
		"the receiver's notice": {tally{bytesRead: 700, overflows: 1}, false, false, true},
	} {
		if got := crowded(&c.span, time.Second, 9600, c.was, c.trickles); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
