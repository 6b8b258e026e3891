package reader

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

func TestTheCauseOfNoFixIsNamedInReplayAndLive(t *testing.T) {
	noise := make([]byte, 500)
	must(rand.NewChaCha8([32]byte{1}).Read(noise))
	for _, c := range []struct {
		cycle []byte
		want  string
	}{
		{wire("void: gga::0 gsv"), "clear view"},
		{append(wire("void: gga::0"), gnss.Sentence("GNTXT,01,01,00,txbuf alloc")...), "clear view"},
		{append(wire("void: gga::0"), "$GPGSV,3,1,1$GPGSV,3"...), "clear view"},
		{wire("gsv txt:hello"), "turn on the receiver's RMC"},
		{wire("gga: gsv"), "no time"},
		{wire("GPGLL,4712.30,N,00824.60,E"), "no time"},
		{wire("rmc:000001 gga:000001:7"), "manual"},
		{wire("GPRMC,000001,A,-3347.12,S,07031.44,W,,,140325,,"), "signed"},
		{wire("GPRMC,000001,A,3387.12,S,07031.44,W,,,140325,,"), "impossible"},
		{bytes.ReplaceAll(wire("rmc:000001 gga:000001"), []byte("4712"), []byte("4713")), "bad checksums"},
		{append(wire("gsv"), "$GPRMC,000001,A,47$GPGGA,0000"...), "baud is too low"},
		{append(wire("gsv"), gnss.Sentence("GNTXT,01,01,00,txbuf alloc")...), "baud is too low"},
		{gnss.UBXFrame(4, 0, []byte("txbuf alloc")), "baud is too low"},
		{[]byte("\xa0\xa2\x00\x01\x02\x00\x02\xb0\xb3"), "binary SiRF: switch it back to NMEA"},
		{[]byte("\x10\x8f\xab\x00\x01\x10\x03\x10\x8f\xac\x07\x10\x03"), "TSIP"},
		{[]byte("\xd3\x00\x00\x47\xea\x4b"), "corrections"},
		{noise, "NMEA"},
	} {
		if _, d := decode(bytes.Repeat(c.cycle, 20)); d.Report().Fixes > 0 || !strings.Contains(d.Report().Detail, c.want) {
			t.Errorf("replay of %.40q: %+v, want %q", c.cycle, d.Report(), c.want)
		}
		var cues []cue
		for second := range 20 {
			cues = append(cues, cue{seconds(float64(second)), c.cycle})
		}
		if p := play(t, udp, 20, cues); !strings.Contains(p.detail, c.want) || len(p.states) > 2 {
			t.Errorf("live, %.40q: %v %q, want %q", c.cycle, p.states, p.detail, c.want)
		}
	}
}

func TestDamageIsNamedWhileFixesComeAndUntilItEnds(t *testing.T) {
	good, cut := every(1, 0, 30, position), every(1, 0.5, 12, "$GPGSV,3,1,1$GPGSV,3")
	if r := play(t, udp, 12, good[:12], cut).report; r.State != status.ReceiverOK || !strings.Contains(r.Detail, "baud is too low") {
		t.Errorf("%+v", r)
	}
	if r := play(t, udp, 12, good[:12], every(1, 0.5, 12, "$PASHR,MCA,\x01\x80\r\n")).report; r.Detail != "" {
		t.Errorf("a maker's binary sentence is taken for damage: %+v", r)
	}
	if r := play(t, udp, 30, good, cut).report; r.Detail != "" {
		t.Errorf("%+v", r)
	}
}
