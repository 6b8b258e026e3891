package sim

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
)

func TestAnEpochIsReadBackByAnotherParser(t *testing.T) {
	for _, at := range [][2]float64{{13.3777, 52.5163}, {-0.000001, -0.999999999999}, {179.9999999, -89.5}} {
		var types []string
		for text := range strings.Lines(string(AppendEpoch(nil, noon.Add(125*time.Millisecond), at[0], at[1], 10, 359.999, true))) {
			parsed, err := nmea.Parse(text)
			if err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			types = append(types, parsed.DataType())
			if rmc, ok := parsed.(nmea.RMC); ok && (math.Abs(rmc.Longitude-at[0]) > 1e-9 || math.Abs(rmc.Latitude-at[1]) > 1e-9 ||
				rmc.Time.Millisecond != 125 || rmc.Date.String() != "04/03/27" || rmc.Speed != 19.438 || rmc.Course != 0) {
				t.Errorf("%v came back as %+v", at, rmc)
			}
		}
		if got := strings.Join(slices.Compact(types), " "); got != "RMC VTG GGA GSA GSV GLL" {
			t.Errorf("the cycle is %s", got)
		}
	}
}

var conversations = []struct {
	family, command, reply string
	interval               time.Duration
	saved                  bool
}{
	{"ubx8", "\xB5\x62\x06\x08\x06\x00\x88\x13\x01\x00\x01\x00\xB1\x49", "\xB5\x62\x05\x01\x02\x00\x06\x08\x16\x3F", 5 * time.Second, false},
	{"ubx10", "\xB5\x62\x06\x08\x06\x00\x88\x13\x01\x00\x01\x00\xB1\x49", "\xB5\x62\x05\x00\x02\x00\x06\x08\x15\x3A", time.Second, false},
	{"ubx10", "\xB5\x62\x06\x8A\x0A\x00\x00\x01\x00\x00\x01\x00\x21\x30\x64\x00\x51\xB9", "\xB5\x62\x05\x01\x02\x00\x06\x8A\x98\xC1", 100 * time.Millisecond, false},
	{"ubx10", string(gnss.UBXFrame(6, 0x8A, []byte{0, 5, 0, 0, 1, 0, 0x21, 0x30, 0xE8, 3})), "\xB5\x62\x05\x01\x02\x00\x06\x8A\x98\xC1", time.Second, true},
	{"mtk", "$PMTK220,5000*1B\r\n", "$PMTK001,220,3*30\r\n", 5 * time.Second, false},
	{"mtk", "$PMTK220,5000*1C\r\n", "", time.Second, false},
	{"mtk", string(gnss.Sentence("PMTK220,50")), "$PMTK001,220,2*31\r\n", time.Second, false},
	{"mtk", "$PMTK400*36\r\n", "$PMTK500,1000,0,0,0,0*1A\r\n", time.Second, false},
	{"mtk", "$PMTK314,0,5,0,5,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0*28\r\n", "$PMTK001,314,3*36\r\n", 5 * time.Second, false},
	{"airoha", "$PAIR050,100*22\r\n", "$PAIR001,050,1*3F\r\n$PAIR001,050,0*3E\r\n", 100 * time.Millisecond, false},
	{"airoha", "$PAIR051*3E\r\n", "$PAIR001,051,0*3F\r\n$PAIR051,1000*13\r\n", time.Second, false},
	{"airoha", "$PAIR062,0,5*3B\r\n", "$PAIR001,062,0*3F\r\n", time.Second, false}, // RMC still comes
	{"airoha", "$PAIR513*3D\r\n", "$PAIR001,513,0*3C\r\n", time.Second, true},
	{"casic", "$PCAS02,200*1D\r\n$PCAS03,5,,,,5,,,,,,,,,,,,,*02\r\n", "", time.Second, false},
	{"casic", "\xBA\xCE\x04\x00\x06\x04\x64\x00\x00\x00\x68\x00\x06\x04", "\xBA\xCE\x04\x00\x05\x01\x06\x04\x00\x00\x0A\x04\x05\x01", 100 * time.Millisecond, false},
	{"casic", "$PCAS00*01\r\n", "", time.Second, true},
	{"sirf", "$PSRF103,00,00,05,01*21\r\n$PSRF103,04,00,05,01*25\r\n", "", 5 * time.Second, false},
	{"sirf", "$PSRF103,00,6,00,0*23\r\n$PMTK605*31\r\n", "$PMTK605*31\r\n", 200 * time.Millisecond, false},
	{"plain", "$PMTK220,5000*1B\r\n", "", time.Second, false},
}

func TestFamiliesAnswerThePublishedCommandsByteByByteAfterNoise(t *testing.T) {
	for _, c := range conversations {
		d, err := NewDevice(Options{Family: c.family, RateHz: 1})
		if err != nil {
			t.Fatal(err)
		}
		var reply []byte
		for _, b := range []byte("AT\r$GP\n\xB5\x62\x06\x08\xFF\xFF" + c.command) {
			reply = append(reply, d.Hear([]byte{b})...)
		}
		if string(reply) != c.reply || d.Interval() != c.interval || d.Saved != c.saved {
			t.Errorf("%s answered %q with %q, and is left as %+v", c.family, c.command, reply, d.Settings)
		}
	}
}

func TestLogsArePacedByTheirOwnTimes(t *testing.T) {
	var log []byte
	for _, stamp := range []string{"235959.50", "235959.50", "000000", "235959.50", "", "000002.25", "120000", "110000"} {
		log = append(log, "12:00:00 $GPGGA,"+stamp+",,*00\r$GPGSV,1,1,00*79\r"...)
	}
	log = append(log, bytes.Repeat([]byte{0xD3}, 3*maxPiece)...)
	var played []byte
	var pauses []time.Duration
	for pieces := newLogReader(bytes.NewReader(log)); ; {
		piece, pause, _ := pieces.next()
		if len(piece) == 0 {
			break
		}
		played, pauses = append(played, piece...), append(pauses, pause)
	}
	want := []time.Duration{500 * time.Millisecond, 2250 * time.Millisecond, cutPause, cutPause, piecePause, piecePause, piecePause, 0}
	if !bytes.Equal(played, log) || !slices.Equal(pauses, want) {
		t.Errorf("played %d of %d bytes with pauses %v, want %v", len(played), len(log), pauses, want)
	}
}

func FuzzHear(f *testing.F) {
	for _, c := range conversations {
		f.Add([]byte(c.command))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, family := range Families {
			d, _ := NewDevice(Options{Family: family})
			d.Hear(data)
			// The fuzzer rarely finds a checksum, so the same bytes are also given sound frames.
			d.answer(gnss.Sentence(strings.Trim(string(data), "$")))
			d.answer(gnss.UBXFrame(classConfig, ubxValSet, data))
			d.answer(gnss.CASICFrame(classConfig, casicRate, data))
			if d.AppendEpoch(nil, noon, 0); d.Period <= 0 || len(d.unread) > maxCommand {
				t.Errorf("%s is left as %+v, with %d bytes unread", family, d.Settings, len(d.unread))
			}
		}
	})
}

func BenchmarkAppendEpoch(b *testing.B) {
	var data []byte
	for b.Loop() {
		data = AppendEpoch(data[:0], noon, 13.3777, 52.5163, 13.9, 87, false)
	}
}
