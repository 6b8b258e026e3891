package gpsd

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/serve/broadcast"
	"github.com/gnssd/gnssd/internal/status"
)

func TestReports(t *testing.T) {
	s := startServer(t)
	v := watcher(t, s, watchJSON)
	s.Fix(fixAt(0))
	s.Frame(sentence)
	s.Sky(sky)
	s.Fix(&gnss.Fix{Time: start, Lat: 1, Lon: 2})
	v.expect(`{"class":"DEVICE","path":"/dev/gps0","driver":"NMEA0183","native":0,"activated":"2`,
		`{"class":"TPV","device":"/dev/gps0","mode":3,"status":2,"time":"2027-03-04T05:06:07.200Z","lat":52.5163,"lon":-13.377700001,`+
			`"altHAE":79.1,"altMSL":34.1,"alt":34.1,"geoidSep":45.0,"track":87.0,"speed":13.9,"epx":4.158,"epy":4.158,"eph":5.192,"eps":8.316}`,
		`{"class":"SKY","device":"/dev/gps0","hdop":0.9,"nSat":2,"satellites":[{"PRN":7,"el":40.0,"az":83.0,"ss":46.0,"used":true,`+
			`"gnssid":0,"svid":7},{"PRN":307,"ss":0.0,"used":false,"gnssid":2,"svid":7}],"uSat":1}`,
		`{"class":"TPV","device":"/dev/gps0","mode":2,"time":"2027-03-04T05:06:07.200Z","lat":1.0,"lon":2.0}`)
}

func TestAHeadingFollowsItsFixAsATT(t *testing.T) {
	s := startServer(t)
	s.Link(status.ReceiverOK)
	v := watcher(t, s, watchJSON)
	north := fixAt(0)
	north.HeadingDeg = gnss.Some(0)
	s.Fix(fixAt(0))
	s.Fix(north)
	v.expect(`"TPV"`, `"TPV"`, `{"class":"ATT","device":"/dev/gps0","time":"2027-03-04T05:06:07.200Z","heading":0.0}`)
}

func TestVerticalFigures(t *testing.T) {
	s := startServer(t)
	s.Link(status.ReceiverOK)
	v := watcher(t, s, watchJSON)
	for second, c := range []struct {
		change func(*gnss.Fix)
		want   string
	}{
		{func(f *gnss.Fix) { f.HDOP, f.VDOP = gnss.Some(2), gnss.Some(3) }, `"eph":5.192,"eps":8.316,"epv":8.82}`},
		{func(f *gnss.Fix) { f.AltM.Value -= 1.5 }, `"eph":5.192,"eps":8.316,"climb":-1.5}`},
		{func(f *gnss.Fix) { f.Mode, f.VDOP = gnss.Mode2D, gnss.Some(1) }, `"eph":5.192,"eps":8.316}`},
		{func(f *gnss.Fix) { f.Mode = gnss.Mode2D }, `"mode":2`},
		{func(f *gnss.Fix) { f.AltM.Value += 50 }, `"eph":5.192,"eps":8.316}`}, // a held height is nothing to climb from
		{func(f *gnss.Fix) { f.AltM, f.EllipsoidM = gnss.Optional{}, gnss.Some(80) }, `"altHAE":80.0,"geoidSep"`},
		{func(f *gnss.Fix) {
			f.Protocol, f.ClimbMPS, f.AltAccuracyM, f.SpeedAccuracyMPS = gnss.UBX, gnss.Some(0), gnss.Some(2.5), gnss.Some(0.5)
		}, `"eps":0.98,"epv":4.9,"climb":0.0}`},
	} {
		f := fixAt(second)
		c.change(f)
		s.Fix(f)
		v.expect(c.want)
	}
	v.ask("?DEVICE;?DEVICES;")
	v.expect(`"driver":"u-blox"`, `"bps":9600`)
}

func TestDriverIsKnownBeforeTheFirstFix(t *testing.T) {
	s := startServer(t)
	s.Frame(gnss.Frame{Protocol: gnss.UBX})
	s.Link(status.ReceiverNoFix)
	v := watcher(t, s, watchJSON)
	v.ask("?DEVICE;")
	v.expect(`"driver":"u-blox"`)
}

func TestSatelliteNumbers(t *testing.T) {
	for _, c := range []struct {
		system          gnss.System
		sent, prn, svid int
	}{
		{gnss.GPS, 32, 32, 32}, {gnss.SBAS, 46, 46, 133}, {gnss.SBAS, 133, 46, 133}, {gnss.SBAS, 158, 158, 158},
		{gnss.GLONASS, 65, 65, 1}, {gnss.GLONASS, 1, 65, 1}, {gnss.QZSS, 194, 194, 2}, {gnss.QZSS, 2, 194, 2},
		{gnss.Galileo, 336, 336, 36}, {gnss.BeiDou, 205, 405, 5}, {gnss.BeiDou, 5, 405, 5},
	} {
		if prn, svid := numbers(gnss.Satellite{System: c.system, PRN: c.sent}); prn != c.prn || svid != c.svid {
			t.Errorf("%+v: got %d and %d", c, prn, svid)
		}
	}
}

func TestEachWatchGetsItsOwnStream(t *testing.T) {
	s := startServer(t)
	s.Link(status.ReceiverOK)
	text := string(sentence.Bytes)
	streams := map[*visitor][]string{}
	for request, want := range map[string][]string{
		`?WATCH={"nmea":true}`:                         {"$MADE", text},
		`?WATCH={"json":true,"nmea":true}`:             {"TPV", "$MADE", text},
		`?WATCH={"raw":1,"pps":true,"scaled":true}`:    {"b56207\r\n", text},
		`?WATCH={"raw":2}`:                             {"\xb5\x62\x07" + text},
		`?WATCH={"json":true,"device":"/dev/gps0"}`:    {"TPV"},
		`?WATCH={"enable":true}`:                       {},
		`?WATCH={"enable":false,"json":true,"raw":1};`: {},
	} {
		streams[watcher(t, s, request)] = want
	}
	s.Fix(fixAt(0))
	s.Made(func(dst []byte) []byte { return append(dst, "$MADE\r\n"...) })
	s.Frame(gnss.Frame{Protocol: gnss.UBX, Bytes: []byte{0xB5, 0x62, 0x07}})
	s.Frame(sentence)
	for v, want := range streams {
		v.ask("?VERSION;")
		v.expect(append(want, "VERSION")...)
	}
}

func TestLossIsReportedAndNoFixRepeated(t *testing.T) {
	const noFix = `{"class":"TPV","device":"/dev/gps0","mode":1}`
	s := startServer(t)
	s.Fix(fixAt(0))
	v := watcher(t, s, watchJSON)
	s.Sky(sky)
	v.ask("?POLL;")
	v.expect("SKY", `"lat":52.5163`)

	s.Link(status.ReceiverNoFix)
	v.ask("?POLL;")
	v.expect(noFix, `"active":1,"tpv":[`+noFix+`],"gst":[],"sky":[{"class":"SKY","device":"/dev/gps0","hdop"`)

	s.Fix(fixAt(1))
	s.Link(status.ReceiverSilent)
	s.Link(status.ReceiverDisconnected)
	v.ask("?POLL;?DEVICES;")
	v.expect(`"mode":3`, noFix, `"nSat":0`, `"activated":0}`, `"active":0,"tpv":[],"gst":[],"sky":[]}`, `"devices":[]`)

	s.Link(status.ReceiverNoFix)
	v.ask("?POLL;")
	v.expect(`"activated":"2`, noFix, `"nSat":0`)
	until(t, "a reminder", func() bool {
		s.Frame(sentence)
		v.ask("?VERSION;")
		return strings.Contains(v.line(), noFix)
	})
}

func TestAnEpochWithoutAFixIsALoss(t *testing.T) {
	s := startServer(t)
	s.Link(status.ReceiverOK)
	v := watcher(t, s, watchJSON)
	for second, hasFix := range []bool{true, true, false, true} {
		want := `"mode":3`
		if hasFix {
			s.Fix(fixAt(second))
		} else {
			s.NoFix()
			want = `"mode":1}`
		}
		v.ask("?POLL;")
		v.expect(want, want)
	}
}

func TestWantsSky(t *testing.T) {
	s := startServer(t)
	v := watcher(t, s, `?WATCH={"nmea":true}`)
	for _, step := range []struct {
		request string
		want    bool
	}{{`{}`, false}, {`{"json":true}`, true}, {`{"enable":false}`, false}, {`{"json":false,"nmea":false}`, true}} {
		v.ask("?WATCH=" + step.request)
		if v.expect("DEVICES", "WATCH"); s.WantsSky() != step.want {
			t.Errorf("after %s: got %v", step.request, s.WantsSky())
		}
	}
	v.conn.Close()
	until(t, "the client to be forgotten", func() bool { return !s.WantsSky() && s.Report().Clients == 0 })
}

func TestBadRequests(t *testing.T) {
	v := watcher(t, startServer(t), watchJSON)
	v.ask("?DEVICE={\"bps\":4800};?WATCH={\"json\":1};?WATCH={\"device\":\"/dev/other\"}\nw+x\"\xff\n?WATCH={oops};?WATCH;")
	v.expect("cannot command", "Invalid WATCH", "No such device", `Unrecognized request 'w+x\"`, "Invalid WATCH", "DEVICES", `"json":true`)
	v.ask(strings.Repeat("x", maxRequestBytes))
	v.expect("request too long")
}

func TestClientsAreBounded(t *testing.T) {
	s := startServer(t)
	for range broadcast.MaxClients {
		dial(t, s).expect("VERSION")
	}
	dial(t, s).expect("too many clients")
	if got := s.Report(); got.Clients != broadcast.MaxClients || got.Refused != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestPortInUse(t *testing.T) {
	if _, err := Listen(startServer(t).Addr().String(), "", nil); err == nil || !strings.Contains(err.Error(), "stop gpsd") {
		t.Errorf("got %v", err)
	}
}

func TestStalledClientGetsFreshPositions(t *testing.T) {
	s := startServer(t)
	stalled, healthy := watcher(t, s, watchJSON), watcher(t, s, watchJSON)
	s.Link(status.ReceiverOK)
	healthy.expect("DEVICE")
	const fixes = 3000
	for second := range fixes {
		s.Fix(fixAt(second))
		healthy.expect(fixAt(second).Time.Format("T15:04:05"))
	}
	s.Link(status.ReceiverNoFix)

	backlog := 0
	for line := ""; !strings.Contains(line, `"mode":1`); backlog++ {
		if line = stalled.line(); !json.Valid([]byte(line)) {
			t.Fatalf("a torn line: %q", line)
		}
	}
	if skipped := int(s.Report().Skipped); backlog > 400 || backlog-2+skipped != fixes {
		t.Errorf("%d lines waited, and %d were skipped", backlog, skipped)
	}
	until(t, "the client to catch up", func() bool {
		before := s.Report().Skipped
		s.Fix(fixAt(fixes))
		return s.Report().Skipped == before
	})
	stalled.expect(fixAt(fixes).Time.Format("T15:04:05"))
}

func TestClientThatAsksAndNeverReadsIsDropped(t *testing.T) {
	s := startServer(t)
	s.Fix(fixAt(0))
	s.Sky(&gnss.Sky{Satellites: make([]gnss.Satellite, 500)})
	v := watcher(t, s, watchJSON)
	v.ask(strings.Repeat("?POLL;", 2000))
	until(t, "the client to be dropped", func() bool { return s.Report().Clients == 0 })
}

// BenchmarkFix times the call that the reader makes, with clients that keep up.
func BenchmarkFix(b *testing.B) {
	for _, clients := range []int{0, 1, 10, 100} {
		b.Run(fmt.Sprint(clients, "clients"), func(b *testing.B) {
			s, fix := startServer(b), fixAt(0)
			s.Fix(fix)
			var visitors []*visitor
			for range clients {
				visitors = append(visitors, watcher(b, s, watchJSON))
			}
			var inFix time.Duration
			for b.Loop() {
				began := time.Now()
				s.Fix(fix)
				inFix += time.Since(began)
				for _, v := range visitors {
					v.line()
				}
			}
			b.ReportMetric(float64(inFix.Nanoseconds())/float64(b.N), "ns/op")
		})
	}
}
