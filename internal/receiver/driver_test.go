package receiver

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
)

// The vectors in this file come from vendors' manuals, other drivers and pyubx2, not from the simulator. Those for
// PCAS03 and for CASIC's binary messages are built from the documented layout.

// wire turns sentences, or hexadecimal bytes, into what goes on the line.
func wire(text string) []byte {
	if strings.HasPrefix(text, "$") {
		return []byte(strings.ReplaceAll(text, " $", "\r\n$") + "\r\n")
	}
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return data
}

func frameOf(data []byte) gnss.Frame {
	switch {
	case bytes.HasPrefix(data, []byte{0xB5}):
		return gnss.Frame{Protocol: gnss.UBX, Bytes: data}
	case bytes.HasPrefix(data, []byte{0xBA}):
		return gnss.Frame{Protocol: gnss.CASIC, Bytes: data}
	}
	return gnss.Frame{Protocol: gnss.NMEA, Bytes: bytes.TrimSpace(data)}
}

func monVer(extensions ...string) []byte {
	payload := make([]byte, 40+30*len(extensions))
	for i, text := range extensions {
		copy(payload[40+30*i:], text)
	}
	return gnss.UBXFrame(0x0A, 0x04, payload)
}

func TestCommandsMatchThePublishedVectors(t *testing.T) {
	for _, c := range []struct {
		driver       *driver
		fromMS, toMS int
		want         string
	}{
		{&ubxLegacy, 500, 100, "B5 62 06 08 06 00 64 00 01 00 01 00 7A 12"},
		{&ubxLegacy, 500, 1000, "B5 62 06 08 06 00 E8 03 01 00 01 00 01 39"},
		{&ubxLegacy, 500, 5000, "B5 62 06 08 06 00 88 13 01 00 01 00 B1 49"},
		{&ubxValset, 500, 100, "B5 62 06 8A 0A 00 00 01 00 00 01 00 21 30 64 00 51 B9"},
		{&ubxValset, 500, 1000, "B5 62 06 8A 0A 00 00 01 00 00 01 00 21 30 E8 03 D8 C4"},
		{&ubxValset, 500, 5000, "B5 62 06 8A 0A 00 00 01 00 00 01 00 21 30 88 13 88 14"},
		{&mtk, 500, 100, "$PMTK220,100*2F"},
		{&mtk, 500, 1000, "$PMTK220,1000*1F"},
		{&mtk, 500, 5000, "$PMTK220,5000*1B"},
		{&airoha, 500, 100, "$PAIR050,100*22"},
		{&airoha, 500, 5000, "$PAIR050,1000*12 $PAIR062,0,5*3B $PAIR062,4,5*3F"},
		{&airoha, 5000, 1000, "$PAIR062,0,1*3F $PAIR062,4,1*3B"},
		{&casic, 500, 100, "$PCAS02,100*1E"},
		{&casic, 500, 200, "$PCAS02,200*1D"},
		{&casic, 500, 5000, "$PCAS02,1000*2E $PCAS03,5,,,,5,,,,,,,,,,,,,*02"},
		{&casic, 5000, 1000, "$PCAS03,1,,,,1,,,,,,,,,,,,,*02"},
		{&sirf, 1000, 5000, "$PSRF103,00,00,05,01*21 $PSRF103,04,00,05,01*25"},
		{&sirf, 5000, 1000, "$PSRF103,00,00,01,01*25 $PSRF103,04,00,01,01*21"},
		{&sirf, 1000, 200, "$PSRF103,00,6,00,0*23 $PSRF103,00,00,01,01*25"},
		{&sirf, 200, 1000, "$PSRF103,00,7,00,0*22 $PSRF103,00,00,01,01*25"},
	} {
		factory := setting{PeriodMS: 1000, Stride: 1, Dividers: dividers{gga: 1, rmc: 1}, Rest: [4]byte{1, 0, 1, 0}}
		from, _ := c.driver.plan(factory, c.fromMS)
		to, legal := c.driver.plan(from, c.toMS)
		var got []byte
		for _, cmd := range c.driver.commands(to, parts{}.widened(from, to)) {
			got = append(got, cmd.bytes...)
		}
		if !legal || !bytes.Equal(got, wire(c.want)) {
			t.Errorf("%s from %d to %d ms: got %q, want %s", c.driver.name, c.fromMS, c.toMS, got, c.want)
		}
	}
}

func TestProbesMatchThePublishedVectors(t *testing.T) {
	var got [][]byte
	for _, d := range drivers {
		if d.probes != nil {
			got = append(got, d.probes()...)
		}
	}
	want := [][]byte{wire("$PCAS06,0*1B"), wire("B5 62 0A 04 00 00 0E 34"), wire("$PMTK605*31"), wire("$PAIR021*39"), wire("$PAIR051*3E")}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPollsReadThePeriodAndWaitForTheLastReply(t *testing.T) {
	for _, c := range []struct {
		driver   *driver
		question string
		replies  []string
		want     setting
	}{
		{&ubxLegacy, "B5 62 06 08 00 00 0E 30", []string{"B5 62 06 08 06 00 E8 03 01 00 01 00 01 39", "B5 62 05 01 02 00 06 08 16 3F"},
			setting{PeriodMS: 1000, Rest: [4]byte{1, 0, 1, 0}}},
		{&ubxValset, "B5 62 06 8B 08 00 00 00 00 00 01 00 21 30 EB 07",
			[]string{"B5 62 06 8B 0A 00 01 00 00 00 01 00 21 30 64 00 52 C6", "B5 62 05 01 02 00 06 8B 99 C2"}, setting{PeriodMS: 100}},
		{&mtk, "$PMTK400*36", []string{"$PMTK500,1000,0,0,0,0*1A"}, setting{PeriodMS: 1000, FixMS: 1000}},
		{&airoha, "$PAIR051*3E", []string{"$PAIR001,051,0*3F", "$PAIR051,1000*13"}, setting{PeriodMS: 1000}},
		{&casic, "BA CE 00 00 06 04 00 00 06 04",
			[]string{"BA CE 04 00 06 04 64 00 00 00 68 00 06 04", "BA CE 04 00 05 01 06 04 00 00 0A 04 05 01"}, setting{PeriodMS: 100}},
	} {
		var got setting
		poll := c.driver.poll(&got)
		if !bytes.Equal(poll.bytes, wire(c.question)) {
			t.Errorf("%s asks % X, want %s", c.driver.name, poll.bytes, c.question)
		}
		for i, reply := range append([]string{c.question}, c.replies...) {
			if v, last := poll.readReply(frameOf(wire(reply))), i == len(c.replies); v == refused || (v == accepted) != last {
				t.Errorf("%s: answer %d on %s", c.driver.name, v, reply)
			}
		}
		if got != c.want {
			t.Errorf("%s read %+v, want %+v", c.driver.name, got, c.want)
		}
	}
}

var answers = []struct {
	driver *driver
	reply  string
	want   answer
}{
	{&ubxLegacy, "B5 62 05 01 02 00 06 08 16 3F", accepted},
	{&ubxLegacy, "B5 62 05 00 02 00 06 08 15 3A", refused},
	{&ubxLegacy, "B5 62 05 01 02 00 06 8A 98 C1", unanswered},
	{&ubxValset, "B5 62 05 01 02 00 06 8A 98 C1", accepted},
	{&ubxValset, "B5 62 05 00 02 00 06 8A 97 BC", refused},
	{&ubxValset, "BA CE 04 00 05 01 06 04 00 00 0A 04 05 01", unanswered},
	{&mtk, "$PMTK001,220,3*30", accepted},
	{&mtk, "$PMTK001,220,3,1000*1D", accepted},
	{&mtk, "$PMTK001,220,2*31", refused},
	{&mtk, "$PMTK001,220,1*32", refused},
	{&mtk, "$PMTK001,220,0*33", refused},
	{&mtk, "$PMTK001,314,3*36", unanswered},
	{&mtk, "$PMTK220,100*2F", unanswered},
	{&airoha, "$PAIR001,050,0*3E", accepted},
	{&airoha, "$PAIR001,050,1*3F", unanswered},
	{&airoha, "$PAIR001,050,2*3C", refused},
	{&airoha, "$PAIR001,050,3*3D", refused},
	{&airoha, "$PAIR001,050,4*3A", refused},
	{&airoha, "$PAIR001,050,5*3B", unanswered},
	{&airoha, "$PAIR001,062,0*3F", unanswered},
}

func TestAnswersAreReadAsPublished(t *testing.T) {
	for _, c := range answers {
		if got := c.driver.setPeriod(setting{PeriodMS: 100})[0].readReply(frameOf(wire(c.reply))); got != c.want {
			t.Errorf("%s: answer %d on %s, want %d", c.driver.name, got, c.reply, c.want)
		}
	}
}

func recognisers(f gnss.Frame) (names []string) {
	for _, d := range drivers {
		if d.recognises != nil && d.recognises(f) {
			names = append(names, d.name)
		}
	}
	return names
}

var greetings = []struct {
	reply []byte
	want  string
}{
	{monVer(), "ubx-cfg-rate"},
	{monVer("PROTVER 14.00"), "ubx-cfg-rate"},
	{monVer("FWVER=ADR 4.31", "PROTVER=23.01"), "ubx-cfg-rate"},
	{monVer("FWVER=HPG 1.00", "PROTVER=27.00", "MOD=ZED-F9P"), "ubx-valset"},
	{monVer("PROTVER=34.10"), "ubx-valset"},
	{gnss.UBXFrame(0x0A, 0x04, make([]byte, 64)), ""},
	{gnss.Sentence("PMTK705,AXN_1.3,2102,ABCD,"), "mtk"},
	{gnss.Sentence("PAIR021,AG3335M_V2.5.0"), "airoha"},
	{gnss.Sentence("PAIR001,021,3"), "airoha"},
	{gnss.Sentence("PAIR051,1000"), "airoha"},
	{gnss.Sentence("PQTMVERNO,LG290P03AANR01A03S,2024/05/22,18:09:06"), ""},
	{gnss.Sentence("PQTMVERNO,ERROR,1"), ""},
	{gnss.Sentence("GPTXT,01,01,02,SW=URANUS5,V5.3.0.0"), "casic"},
	{gnss.Sentence("GPTXT,01,01,01,PCAS inv format"), ""},
	// Echoes of the probes.
	{wire("B5 62 0A 04 00 00 0E 34"), ""},
	{wire("$PMTK605*31"), ""},
	{wire("$PAIR021*39"), ""},
	{wire("$PAIR051*3E"), ""},
	{gnss.Sentence("GNTXT,01,01,01,PAIR021"), ""},
}

func TestFamiliesAreToldByTheirReplies(t *testing.T) {
	for _, c := range greetings {
		if got := strings.Join(recognisers(frameOf(c.reply)), " "); got != c.want {
			t.Errorf("%q was taken for %q, want %q", c.reply, got, c.want)
		}
	}
}

func TestLadders(t *testing.T) {
	for _, c := range []struct {
		driver   *driver
		periodMS int
		want     []int
	}{
		{&ubxLegacy, 333, []int{333, 400, 500, 625, 800, 1000, 1250, 1600, 2000, 2500, 3000, 4000, 5000}},
		{&mtk, 500, []int{500, 625, 800, 1000, 2000, 3000, 4000, 5000}},
		{&casic, 100, []int{100, 200, 250, 500, 1000, 2000, 3000, 4000, 5000}},
		{&sirf, 200, []int{200, 1000, 2000, 3000, 4000, 5000}},
		{&ubxValset, 9000, []int{9000}},
	} {
		var got []int
		for _, hz := range c.driver.ratesFrom(setting{PeriodMS: c.periodMS, Stride: 1}) {
			got = append(got, intervalOf(hz))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s from %d ms: got %v, want %v", c.driver.name, c.periodMS, got, c.want)
		}
	}
}

func TestCheckRate(t *testing.T) {
	for protocol, c := range map[string]struct{ legal, illegal []float64 }{
		"auto":   {legal: []float64{0, 3, 100}},
		"ubx":    {[]float64{0, 0.016, 3, 18, 40}, []float64{0.015, 50, 1e9, 1e-9}},
		"mtk":    {[]float64{0.1, 0.333, 1, 7, 10}, []float64{0.09, 0.3, 0.8, 11}},
		"airoha": {[]float64{0.05, 0.2, 3, 10}, []float64{0.04, 0.4, 20}},
		"casic":  {[]float64{0, 0.125, 0.2, 4, 10}, []float64{0.1, 3, 8, 20}},
		"sirf":   {[]float64{0.004, 0.5, 1, 5}, []float64{0.002, 2, 10}},
	} {
		for _, hz := range slices.Concat(c.legal, c.illegal) {
			if err := CheckRate(protocol, hz); (err == nil) != slices.Contains(c.legal, hz) {
				t.Errorf("%s at %v Hz: %v", protocol, hz, err)
			}
		}
	}
}

func FuzzReplies(f *testing.F) {
	for _, c := range answers {
		f.Add(wire(c.reply))
	}
	for _, c := range greetings {
		f.Add(c.reply)
	}
	f.Add(wire("$PMTK500,1000,0,0,0,0*1A"))
	f.Add(wire("B5 62 06 08 06 00 E8 03 01 00 01 00 01 39"))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame := frameOf(data)
		if names := recognisers(frame); len(names) > 1 {
			t.Errorf("taken for each of %v", names)
		}
		new(cadence).sentence(frame.Bytes)
		for _, d := range drivers {
			var read setting
			all := d.commands(setting{Dividers: dividers{gga: 1}}, parts{Period: true, Dividers: d.maxDivider > 0})
			if d.poll != nil {
				all = append(all, d.poll(&read))
			}
			for _, cmd := range all {
				if cmd.readReply != nil {
					cmd.readReply(frame)
				}
			}
			if read.PeriodMS < 0 || read.PeriodMS > 0xFFFF {
				t.Errorf("%s read a period of %d ms", d.name, read.PeriodMS)
			}
		}
	})
}
