package nmea

import (
	"bufio"
	"context"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	oracle "github.com/adrianmo/go-nmea"

	"github.com/gnssd/gnssd/internal/gnss"
)

var start = time.Date(2027, 3, 4, 5, 6, 7, 200e6, time.UTC)

func TestSentences(t *testing.T) {
	full := gnss.Fix{
		Time: start, Lat: -52.9999999999, Lon: 3.5, AltM: gnss.Some(34.1), GeoidM: gnss.Some(-17), SpeedMPS: gnss.Some(18.52),
		CourseDeg: gnss.Some(359.999), HDOP: gnss.Some(0.9), Satellites: gnss.Some(7), Quality: gnss.QualityRTKFixed,
	}
	bare := gnss.Fix{Time: start, Lat: 1, Lon: -179, DateAssumed: true}
	for want, got := range map[string][]byte{
		"GPGGA,050607.200,5300.0000000,S,00330.0000000,E,4,07,0.90,34.100,M,-17.000,M,,": GGA(&full),
		"GPRMC,050607.200,A,5300.0000000,S,00330.0000000,E,36.000,0.00,040327,,,D":       RMC(&full),
		"GPGGA,050607.200,0100.0000000,N,17900.0000000,W,1,,,,M,,M,,":                    GGA(&bare),
		"GPRMC,050607.200,A,0100.0000000,N,17900.0000000,W,,,,,,A":                       RMC(&bare),
	} {
		if string(got) != string(gnss.Sentence(want)) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestAnotherParserReadsThePositionBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		f := gnss.Fix{Time: start, Lat: 180*random.Float64() - 90, Lon: 360*random.Float64() - 180}
		parsed, err := oracle.Parse(strings.TrimSpace(string(GGA(&f))))
		if gga, _ := parsed.(oracle.GGA); err != nil || math.Hypot(gga.Latitude-f.Lat, gga.Longitude-f.Lon) > 2e-9 {
			t.Fatalf("%v, %v came back as %v: %v", f.Lat, f.Lon, parsed, err)
		}
	}
}

func TestACastersGGAHasEveryFigureIn82Bytes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	figures := []gnss.Optional{{}, gnss.Some(0), gnss.Some(3), gnss.Some(99.99), gnss.Some(1e9), gnss.Some(-1e9)}
	pick := func() gnss.Optional { return figures[random.IntN(len(figures))] }
	for range 5000 {
		f := gnss.Fix{
			Time: start, Lat: random.Float64()*180 - 90, Lon: random.Float64()*360 - 180,
			Satellites: pick(), HDOP: pick(), AltM: pick(), GeoidM: pick(),
		}
		line := string(CasterGGA(&f))
		parsed, err := oracle.Parse(strings.TrimSpace(line))
		gga, _ := parsed.(oracle.GGA)
		if err != nil || len(line) > 82 || slices.Contains(strings.Split(line, ",")[:13], "") || gga.NumSatellites < 5 ||
			gga.HDOP <= 0 || math.Hypot(gga.Latitude-f.Lat, gga.Longitude-f.Lon) > 2e-7 {
			t.Fatalf("%q, %v, for %+v", line, err, f)
		}
	}
}

func TestOnlyWhatTheReceiverLacksIsMade(t *testing.T) {
	const void, binary, text = "void", "binary", "text"
	var sent []byte
	m := NewMaker(func(encode func([]byte) []byte) { sent = encode(sent) })
	for _, step := range []struct {
		second           int
		own, epoch, want string
	}{
		{0, "", binary, "RMC GGA"}, {1, "$GNGGA,", binary, "RMC"}, {2, "$PGRMC,", binary, "RMC"}, {3, "$GNRMC,", binary, ""},
		{7, "", binary, "GGA"}, {9, "", binary, "RMC GGA"}, {10, "$GNGLL,", text, ""},
		{11, "", void, "void-RMC void-GGA"}, {12, "$GNGGA,", void, "void-RMC"}, {13, "", binary, "RMC"}, {14, "", binary, "RMC"},
	} {
		sent = nil
		m.Epoch((day + time.Duration(step.second-2)*time.Second) % day) // across midnight
		m.Frame(gnss.Frame{Protocol: gnss.NMEA, Bytes: []byte(step.own)})
		switch step.epoch {
		case binary:
			m.Fix(&gnss.Fix{Time: start, Protocol: gnss.UBX})
		case text:
			m.Fix(&gnss.Fix{Time: start, Protocol: gnss.NMEA})
		}
		m.Frame(gnss.Frame{Protocol: gnss.UBX})
		if step.epoch == void {
			m.NoFix()
		}
		if got := kinds(t, sent); got != step.want {
			t.Errorf("%+v: got %s", step, got)
		}
	}
}

// kinds names the sentences, as another parser reads them.
func kinds(t *testing.T, lines []byte) string {
	t.Helper()
	var names []string
	for line := range strings.Lines(string(lines)) {
		parsed, err := oracle.Parse(strings.TrimSpace(line))
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		name := parsed.DataType()
		rmc, _ := parsed.(oracle.RMC)
		gga, _ := parsed.(oracle.GGA)
		if rmc.Validity == oracle.InvalidRMC || gga.FixQuality == oracle.Invalid {
			name = "void-" + name
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestNothingIsMadeForAnNMEAReceiverWithoutAFix(t *testing.T) {
	m := NewMaker(func(encode func([]byte) []byte) { t.Errorf("made %q", encode(nil)) })
	for second := range 3 {
		m.Epoch(time.Duration(second) * time.Second)
		m.Frame(gnss.Frame{Protocol: gnss.NMEA, Bytes: []byte("$GNGLL,")})
		m.NoFix()
	}
}

func TestServerSendsSentencesAlone(t *testing.T) {
	s, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	defer running.Wait()
	defer cancel()
	if _, err := Listen(s.Addr().String()); err == nil || !strings.Contains(err.Error(), "nmea.listen") {
		t.Errorf("on a busy port, got %v", err)
	}

	conn, err := net.Dial("tcp", s.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	deadline := time.Now().Add(30 * time.Second)
	_ = conn.SetDeadline(deadline)
	_, _ = conn.Write([]byte("$ECAPB,from a plotter\r\n"))
	for !s.Wants(streamAll) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	s.Frame(gnss.Frame{Protocol: gnss.UBX, Bytes: []byte{0xB5, 0x62}})
	s.Frame(gnss.Frame{Protocol: gnss.NMEA, Bytes: []byte("!AIVDM,1")})
	s.Made(func(dst []byte) []byte { return append(dst, "$GPRMC\r\n"...) })
	lines := bufio.NewReader(conn)
	for _, want := range []string{"!AIVDM,1\r\n", "$GPRMC\r\n"} {
		if got, err := lines.ReadString('\n'); got != want {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	}
}
