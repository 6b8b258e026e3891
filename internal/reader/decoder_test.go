package reader

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// wire spells out a script of words such as "rmc:101500" or "rmc:101500:010117", where the parts are the sentence, its
// time, and its date or quality.
func wire(script string) (stream []byte) {
	for word := range strings.FieldsSeq(script) {
		stream = append(stream, gnss.Sentence(spellOut(word))...)
	}
	return stream
}

// spellOut returns the body of the sentence that a word of a script stands for.
func spellOut(word string) string {
	const at = "4712.3000,N,00824.6000,E"
	part := append(strings.Split(word, ":"), "", "")
	clock, extra := part[1], part[2]
	switch part[0] {
	case "rmc":
		return "GPRMC," + clock + ",A," + at + ",9.0,45.0," + cmp.Or(extra, "140325") + ",,"
	case "glrm":
		return "GLRMC," + clock + ",A," + at + ",9.0,45.0,140325,,"
	case "void":
		return "GPRMC," + clock + ",V," + at + ",9.0,45.0,220899,,,N"
	case "gga":
		return "GPGGA," + clock + "," + at + "," + cmp.Or(extra, "1") + ",09,2.0,120.5,M,47.0,M,,"
	case "gns":
		return "GNGNS," + clock + "," + at + ",AN,12,0.9,120.5,47.0,,,V"
	case "gll":
		return "GPGLL," + at + "," + clock + ",A,A"
	case "vtg":
		return "GPVTG,45.0,T,,M,9.0,N,16.7,K,A"
	case "zda":
		return "GPZDA," + clock + "," + cmp.Or(extra, "14,03,2025") + ",,"
	case "gst":
		return "GPGST," + clock + ",1,,,,0.3,0.4,1"
	case "gsa":
		return "GPGSA,A,3,02,,,,,,,,,,,,1.8,1.0,1.5"
	case "gsv":
		return "GPGSV,1,1,02,02,41,083,44,05,62,291,"
	case "txt":
		return "GPTXT,01,01,00," + clock
	}
	return word
}

func decode(stream []byte) (fixes []gnss.Fix, d *Decoder) {
	d = NewDecoder(time.Time{}, Handler{Fix: func(f *gnss.Fix) { fixes = append(fixes, *f) }})
	feed(d, stream)
	d.Flush()
	return fixes, d
}

func feed(d *Decoder, p []byte) { d.feed(p, time.Time{}) }

func checkEach(t *testing.T, describe func(gnss.Fix) string, cases [][3]string) {
	t.Helper()
	for _, c := range cases {
		name, script, want := c[0], c[1], c[2]
		fixes, _ := decode(wire(script))
		var got []string
		for _, f := range fixes {
			got = append(got, describe(f))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s:\n got %s\nwant %s", name, strings.Join(got, " "), want)
		}
	}
}

func TestOneFixPerEpoch(t *testing.T) {
	// The second, then s if it has a speed and h if it has a height.
	checkEach(t, func(f gnss.Fix) string {
		return f.Time.Format("5.999") + map[bool]string{true: "s"}[f.SpeedMPS.Valid] + map[bool]string{true: "h"}[f.AltM.Valid]
	}, [][3]string{
		{"either order", "rmc:000001 gga:000001 gga:000002 gsv rmc:000002", "1sh 2sh"},
		{"many talkers", "gga:000001 gsa rmc:000001 glrm:000001 gns:000001 gll:000001 gga:000002 glrm:000002", "1sh 2sh"},
		{"milliseconds", "gga:000001.000 gga:000001.05 gga:000001.125 gga:000001.999", "1h 1.05h 1.125h 1.999h"},
		{"one time, spelt three ways", "gll:000001.000 gga:000001.00 rmc:000001", "1sh"},
		{"nothing carries over", "rmc:000001 gga:000001 gga:000002 rmc:000003 gll:000004", "1sh 2h 3s 4"},
		{"speed from VTG", "gga:000001 vtg gga:000002 vtg gga:000003 vtg gga:000004 vtg", "1sh 2sh 3sh 4sh"},
		{"void epochs", "void: rmc:000001 void:000002 gga:000002:0 gsv rmc:000003", "1s 3s"},
		{"a void talker beside a valid one", "gga:000001:0 gns:000001 rmc:000001", "1sh"},
		{"simulation that only GGA admits to", "rmc:000001 gga:000001:8 rmc:000002 gga:000002:8 rmc:000003 gga:000003:8 rmc:000004 gga:000004:7", ""},
		{"ZDA a second ahead", "zda:000002 gga:000001 zda:000002 rmc:000001", "1sh"},
		{"RMC an epoch behind", "gga:000001 gga:000002 rmc:000001 gga:000003 rmc:000002", "1h 2h 3h"},
		{"an epoch comes again", "rmc:000001 gga:000001 rmc:000002 gga:000002 rmc:000001 gga:000001", "1sh 2sh"},
		{"a lost GGA costs only its own height", "rmc:000001 gga:000001 rmc:000002 rmc:000003 gga:000003", "1sh 2s 3sh"},
		{"other sentences", "rmc:000001 txt:hello PGRMC,A,,100,,,,,,A,3,1,2,4,30 PMTK001,220,3 gga:000001", "1sh"},
	})
}

func TestDates(t *testing.T) {
	// A question mark follows an assumed date.
	checkEach(t, func(f gnss.Fix) string {
		return f.Time.Format("060102T150405.999") + map[bool]string{true: "?"}[f.DateAssumed]
	}, [][3]string{
		{"never dated", "gga:235959 gga:000000", "700101T235959? 700102T000000?"},
		{"dated later", "gll:101500 rmc:101501 gll:101502", "250314T101500? 250314T101501 250314T101502"},
		{"midnight, GGA first", "gga:235959 rmc:235959:280224 gga:000000 rmc:000000:290224", "240228T235959 240229T000000"},
		{"midnight, undated", "rmc:235959:311224 gga:000000", "241231T235959 250101T000000"},
		{"days of sparse undated fixes", "rmc:000000 gga:080000 gga:160000 gga:000000 gga:080000",
			"250314T000000 250314T080000 250314T160000 250315T000000 250315T080000"},
		{"once a day", "rmc:120000:140325 rmc:120000:150325", "250314T120000 250315T120000"},
		{"leap second", "rmc:235959:311216 rmc:235960:311216 gga:000000", "161231T235959 161231T235959.999 170101T000000"},
		{"ZDA after the position", "gga:235959 zda:235959 gga:000000", "250314T235959 250315T000000"},
		{"ZDA from the next day", "zda:000000 gga:235959", "250313T235959"},
		{"ZDA from before the clock was set", "zda:000427:22,08,1999 void:000427 gga:101500", "700101T101500?"},
		{"late RMC", "gga:101500 gga:101501 rmc:101500 gga:101502", "250314T101500? 250314T101501 250314T101502"},
		{"week rollover", "rmc:235959:021119 rmc:000000:190300 gga:000001 rmc:000002:190300",
			"191102T235959 191103T000000? 191103T000001? 191103T000002?"},
		{"nearly a rollover", "rmc:120000:021119 rmc:120001:210300", "191102T120000 000321T120001"},
		{"the right era arrives", "rmc:120000:190300 rmc:120001:190300 rmc:120002:031119 rmc:120003:031119",
			"000319T120000 000319T120001 000319T120002? 191103T120003"},
		{"a lone wrong date", "rmc:101459 rmc:101500 rmc:101501:010130 gga:101502 rmc:101503",
			"250314T101459 250314T101500 250314T101501? 250314T101502 250314T101503"},
		{"undated until after midnight", "gga:235958 gga:235959 rmc:000000", "250313T235958? 250313T235959? 250314T000000"},
		{"a lone date an era ahead", "rmc:101500:140305 rmc:101501:281024 rmc:101502:140305", "050314T101500 241028T101501 050314T101502"},
		{"a lone wrong time", "rmc:101500 gga:221500.5 gga:101501", "250314T101500 250314T101501"},
		{"a new date, borne out", "rmc:101500 rmc:101501:010130 rmc:101502:010130 gga:101503", "250314T101500 300101T101501 300101T101502 300101T101503"},
		{"two recordings joined", "rmc:101500 rmc:200000:010130 gga:200001", "250314T101500 300101T200000 300101T200001"},
		{"an impossible date", "rmc:101500 rmc:101501:141325", "250314T101500 250314T101501"},
	})
}

func TestAccuracy(t *testing.T) {
	checkEach(t, func(f gnss.Fix) string { return fmt.Sprintf("%v:%.3g", f.Quality, f.AccuracyM) }, [][3]string{
		{"quality and HDOP", "rmc:000001 gga:000002 gga:000003:2 gga:000004:4 gga:000005:5 gga:000006:6",
			"gps:3.3 gps:6.6 dgps:4 rtk_fixed:0.06 rtk_float:1 estimated:15"},
		{"GST after the fix serves the next", "rmc:000001 gga:000001 gst:000001 rmc:000002 gga:000002", "gps:6.6 gps:0.5"},
		{"GST before the fix", "gst:000001 gga:000001:5", "rtk_float:0.5"},
		{"not once it is old", "gga:000001 gst:000001 gga:000020", "gps:0.5 gps:6.6"},
		{"nor after RTK is lost", "gga:000001:4 gst:000001 gga:000002", "rtk_fixed:0.5 gps:6.6"},
	})
}

func TestFixGoesOutWithTheLastSentenceThatAddsToIt(t *testing.T) {
	for cycle, want := range map[string]string{
		"rmc vtg gga gsa gsv gll zda gst": "gga",
		"gga gll gsa gsv rmc vtg":         "rmc",
		"rmc gsv gll":                     "rmc",
		"gga gsv gll":                     "gga",
		"gns vtg gll":                     "vtg",
		"gll gsv":                         "gll",
	} {
		var word string
		var after []string
		d := NewDecoder(time.Unix(0, 0), Handler{Fix: func(f *gnss.Fix) { after = append(after, fmt.Sprint(word, f.Time.Second())) }})
		for second := range 4 {
			for word = range strings.FieldsSeq(cycle) {
				feed(d, wire(fmt.Sprintf("%s:00000%d", word, second)))
			}
		}
		// Two epochs are enough to learn what not to wait for.
		if len(after) != 4 || after[2] != want+"2" || after[3] != want+"3" {
			t.Errorf("%s: fixes went out after %v, want after %s", cycle, after, want)
		}
	}
}

func TestRMCOnceASecondAmongFastGGA(t *testing.T) {
	var script string
	for n := range 60 {
		script += fmt.Sprintf(" gga:0000%02d.%d", n/10, n%10)
		if n%10 == 0 {
			script += fmt.Sprintf(" rmc:0000%02d", n/10)
		}
	}
	fixes, _ := decode(wire(script))
	for n, f := range fixes {
		if f.SpeedMPS.Valid != (n%10 == 0) || len(fixes) != 60 {
			t.Fatalf("fix %d of %d: %+v", n, len(fixes), f)
		}
	}
}

func TestHandlerOrder(t *testing.T) {
	var calls []string
	d := NewDecoder(time.Time{}, Handler{
		Fix:   func(*gnss.Fix) { calls = append(calls, "fix") },
		Epoch: func(at time.Duration) { calls = append(calls, at.String()) },
		NoFix: func(time.Time) { calls = append(calls, "none") },
		Frame: func(f gnss.Frame) { calls = append(calls, string(f.Bytes[3:6])) },
		Sky:   func(*gnss.Sky) { calls = append(calls, "sky") },
	})
	feed(d, wire("rmc:000001 gga:000001 gsv void:000002 gga:000002:0 gsv rmc:000003 rmc:000004"))
	if got, want := strings.Join(calls, " "), "1s RMC fix GGA GSV sky 2s RMC GGA GSV sky none 3s RMC fix 4s RMC"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSky(t *testing.T) {
	var skies []string
	wanted := true
	d := NewDecoder(time.Time{}, Handler{WantsSky: func() bool { return wanted }, Sky: func(s *gnss.Sky) {
		text := fmt.Sprint(s.PDOP.Value)
		for _, sat := range s.Satellites {
			text += fmt.Sprint(" ", sat.System, "/", sat.PRN, "=", sat.SignalDBHz.Value, map[bool]string{true: "u"}[sat.Used])
		}
		skies = append(skies, text)
	}})
	for _, step := range []struct{ name, script, want string }{
		{"two signals and two systems", "gga:000001 GNGSA,A,3,02,,,,,,,,,,,,1.8,1.0,1.5,3 GNGSA,A,3,,,,,,,,,,,,,,,,4 " +
			"GPGSV,1,1,01,02,41,083,30,1 GPGSV,1,1,01,02,41,083,44,6 GAGSV,1,1,01,02,10,100,20,7 gga:000002", "1.8 0/2=44 2/2=20u"},
		{"an epoch without GSV", "gsa gga:000003", ""},
		{"a list spread over epochs", "GPGSV,2,1,02,02,41,083,30 gga:000004 gsa GPGSV,2,2,02,05,41,083,31 gga:000005", "1.8 0/2=30u 0/5=31"},
		{"no time yet", "void: gsv void: gsv", "1.8 0/2=44u 0/5=0"},
	} {
		skies = nil
		if feed(d, wire(step.script)); strings.Join(skies, "|") != step.want {
			t.Errorf("%s: got %q, want %q", step.name, skies, step.want)
		}
	}
	skies, wanted = nil, false
	if feed(d, wire("gsv gga:000006 gsv gga:000007")); skies != nil {
		t.Errorf("unwanted, yet got %q", skies)
	}
}

func TestEachSkyHasItsOwnCyclesSignals(t *testing.T) {
	random, signal, skies := rand.New(rand.NewPCG(3, 4)), [20]int{}, 0
	d := NewDecoder(time.Time{}, Handler{Sky: func(s *gnss.Sky) {
		skies++
		for i, sat := range s.Satellites {
			if len(s.Satellites) != len(signal) || sat.PRN != i+1 || int(sat.SignalDBHz.Value) != signal[i] {
				t.Fatalf("sky %d: %+v, want %v", skies, s, signal)
			}
		}
	}})
	for second := range 60 {
		feed(d, wire(fmt.Sprintf("gga:0000%02d", second)))
		for i := range signal {
			signal[i] += random.IntN(3) / 2
			feed(d, wire(fmt.Sprintf("GPGSV,20,%[1]d,20,%[1]d,41,083,%d", i+1, signal[i])))
		}
	}
	if skies != 59 {
		t.Errorf("%d skies", skies)
	}
}

func TestMissedEpochs(t *testing.T) {
	for _, c := range []struct {
		name    string
		seconds []float64
		want    uint64
	}{
		{"a hole", []float64{0, 1, 2, 5, 6}, 2},
		{"two holes in a row", []float64{0, 0.1, 0.2, 0.4, 0.6, 0.7}, 2},
		{"jitter", []float64{0, 0.99, 2, 3.02, 4}, 0},
		{"slowed to 0.2 Hz and back", []float64{0, 0.1, 0.2, 3, 8, 13, 18, 23, 23.1, 23.2, 23.3, 23.4}, 0},
		{"time goes back", []float64{30, 31, 32, 2, 3}, 0},
	} {
		var script string
		for _, s := range c.seconds {
			script += fmt.Sprintf(" rmc:0000%05.2f", s)
		}
		if _, d := decode(wire(script)); d.Report().MissedEpochs != c.want {
			t.Errorf("%s: %d missed, want %d", c.name, d.Report().MissedEpochs, c.want)
		}
	}
}

func TestEpochsWithoutATimeAreNotMissed(t *testing.T) {
	for script, want := range map[string]uint64{
		"rmc:000001 rmc:000002 void: void: rmc:000005 rmc:000006":             0,
		"rmc:000001 rmc:000002 void: rmc:000004 rmc:000006 rmc:000007":        1,
		"rmc:000001 gll: rmc:000002 gll: rmc:000005 gll: rmc:000006 gll: gsv": 2,
	} {
		if _, d := decode(wire(script)); d.Report().MissedEpochs != want {
			t.Errorf("%s: %d missed, want %d", script, d.Report().MissedEpochs, want)
		}
	}
}

func TestImpossiblePositionIsABadSentence(t *testing.T) {
	_, d := decode(wire("rmc:000001 GPGLL,4775.00,N,00824.60,E,000002,A"))
	if r := d.Report(); r.Fixes != 1 || r.Sentences != 1 || r.BadSentences != 1 {
		t.Errorf("%+v", r)
	}
}

func TestAnySplitAndAnyNoiseBetweenSentencesGiveTheSameFixes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	litter := []string{"", "", "\r", `\s:mast*00\`, "$GPRMC,0000", "\xb5\x62\x01\x07\xff\x0f", "\xd3\x00\x00\x47\xea\x4b", "12:00:01 > "}
	for range 50 {
		var clean, littered []byte
		for second := range 30 {
			for _, word := range []string{"rmc", "vtg", "gga", "gsv", "gll", "gst", "zda"} {
				if line := wire(fmt.Sprintf("%s:0000%02d", word, second)); random.IntN(5) > 0 {
					clean = append(clean, line...)
					littered = append(append(littered, litter[random.IntN(len(litter))]...), line[:len(line)-random.IntN(3)]...)
				}
			}
		}
		var got []gnss.Fix
		d := NewDecoder(time.Time{}, Handler{Fix: func(f *gnss.Fix) { got = append(got, *f) }})
		for piece := range slices.Chunk(littered, 1+random.IntN(100)) {
			feed(d, piece)
		}
		d.Flush()
		if want, _ := decode(clean); len(want) < 25 || !reflect.DeepEqual(got, want) {
			t.Fatalf("%d fixes differ from the clean stream's %d", len(got), len(want))
		}
	}
}

// The fuzzer writes scripts rather than bytes, so that it gets past the checksum.
func FuzzDecoder(f *testing.F) {
	f.Add("rmc:235959:021119 vtg gga:235959:4 gsa gsv gst:235959 zda:000000 gll:235960 void:000001 rmc:000002:190300")
	f.Add("GPGSV,2,1,02,02,41,083,30 gns:000001 GNGSA,A,3,02,,,,,,,,,,,,1.8,1.0,1.5,3 gga:120001 gga:000001")
	f.Add("rmc:000001 GPHDT,274.07,T GNTHS,1,A txt:ANTSTATUS=OK PMTKSPF,2 rmc:000002")
	f.Fuzz(func(t *testing.T, script string) {
		var fixes, epochs uint64
		d := NewDecoder(time.Time{}, Handler{
			Epoch: func(time.Duration) { epochs++ },
			Sky:   func(*gnss.Sky) {},
			Fix: func(f *gnss.Fix) {
				if !(f.HeadingDeg.Value >= 0 && f.HeadingDeg.Value <= 360) {
					t.Fatalf("%+v", f)
				}
				if fixes++; f.Seq != fixes || fixes > epochs || !(f.AccuracyM > 0) || f.Time.Year() < 1960 || f.Time.Year() > 2300 {
					t.Fatalf("fix %d in epoch %d: %+v", fixes, epochs, f)
				}
			},
		})
		feed(d, wire(script))
		d.Flush()
	})
}

func BenchmarkDecodeEpoch(b *testing.B) {
	for name, cycle := range map[string]string{"position": "", "sky": " gsa gsa gsv gsv gsv gsv gsv"} {
		var epochs [600][]byte
		for n := range epochs {
			clock := fmt.Sprintf("1015%02d.%d00", n/10, n%10)
			epochs[n] = wire("GNRMC," + clock + ",A,4712.3001234,N,00824.6005678,E,23.326,145.12,140325,,,A " +
				"GNGGA," + clock + ",4712.3001234,N,00824.6005678,E,1,10,1.0,34.1,M,46.9,M,," + cycle)
		}
		b.Run(name, func(b *testing.B) {
			d := NewDecoder(time.Time{}, Handler{Sky: func(*gnss.Sky) {}})
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				if n%len(epochs) == 0 {
					d.Flush()
				}
				feed(d, epochs[n%len(epochs)])
			}
		})
	}
}
