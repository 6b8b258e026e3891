package compare

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math"
	"math/cmplx"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
)

// A month is 176 hours driven and 544 parked, at a fix a second. One part of it is sent, in no time, and multiplied up.
const (
	monthParts    = 16
	drivenSeconds = 176 * 3600 / monthParts
	monthSeconds  = (176 + 544) * 3600 / monthParts
)

// haltSeconds of rest end a linger, as at a long red light.
const haltSeconds = 20

// BenchmarkDataPlan counts the bytes of the fleet's recipe, and of its like for MQTT. It loops the city drive in the
// folder that CITY names, or else a made-up one.
func BenchmarkDataPlan(b *testing.B) {
	m := newMonth(b)
	https, mqtt := "../../configs/recipes/fleet.yaml", recipe(b, "Small plan, MQTT")
	table("A month, by bytes through a relay with TLS", "Points", "Worst error", "Payload", "On the wire")
	report := func(name string, points []point, payload, wire int64) {
		monthly := func(bytes int64) string { return mb(float64(bytes*monthParts) / 1e6) }
		row(name, fmt.Sprint(len(points)*monthParts), fmt.Sprintf("%.1f m", m.worstError(points)), monthly(payload), monthly(wire))
	}

	points := m.sampled(b, https, "fleet")
	for _, server := range []hookServer{
		{"HTTPS recipe", 10 * time.Minute, true},
		{"The same, to a server that closes an idle connection after 75 s", 75 * time.Second, true},
		{"The same, to one that also resumes no session", 75 * time.Second, false},
	} {
		payload, wire := server.bill(b, sinkOf(b, https), points, m.halts)
		report(server.name, points, payload, wire)
	}
	points = m.sampled(b, mqtt, "main")
	payload, wire := brokerBill(b, sinkOf(b, mqtt), points)
	report("MQTT recipe", points, payload, wire)
}

// recipe writes out the first configuration under a heading, and returns its path.
func recipe(b *testing.B, heading string) string {
	page, err := os.ReadFile("../../docs/backends.md")
	rig.Check(b, err)
	found := regexp.MustCompile("(?s)# " + heading + "\n.*?```yaml\n(.*?)```").FindSubmatch(page)
	if found == nil {
		b.Fatal("no recipe under ", heading)
	}
	path := filepath.Join(b.TempDir(), "gnssd.yaml")
	rig.Check(b, os.WriteFile(path, found[1], 0o600))
	return path
}

func sinkOf(b *testing.B, path string) config.Sink {
	c, err := config.Load(path, config.Overrides{})
	rig.Check(b, err)
	return c.Consumers[0].Sinks[0]
}

func replayedFixes(b *testing.B, recording []byte, arguments ...string) (fixes []record.Line) {
	cmd := exec.Command(rig.Binary, append([]string{"replay"}, arguments...)...)
	cmd.Stdin = bytes.NewReader(recording)
	var said bytes.Buffer
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%v: %s", err, &said)
	}
	var parser record.Parser
	for text := range bytes.Lines(out) {
		line, err := parser.Parse(text)
		if rig.Check(b, err); line.Type == record.TypeFix {
			fixes = append(fixes, line)
		}
	}
	return fixes
}

// month is a drive, looped, and then a rest. Its clock counts fixes, so a hole in the recording takes no time.
type month struct {
	recording []byte
	seconds   map[int64]int // by a fix's time
	places    []complex128  // by second, in metres
	halts     []int         // the seconds at which a rest has lasted haltSeconds
}

// point is a fix that a recipe sends.
type point struct {
	line   record.Line
	second int
}

func newMonth(b *testing.B) *month {
	town := rig.NewDrive(5, rig.At(0, 0), rig.At(200, 30), rig.At(260, 400), rig.At(90, 380), rig.At(60, 170))
	source := "-"
	if city := os.Getenv("CITY"); city != "" {
		source = filepath.Join(city, "f9p.nmea.gz")
	}
	lap := replayedFixes(b, town.Epochs(0, 223, time.Second), source, "--emit", "fix")
	first, last := lap[0].Fix.Fix, lap[len(lap)-1].Fix.Fix
	m, at := &month{seconds: map[int64]int{}}, first.Time
	rested := 0
	for second := range monthSeconds {
		n := min(second, drivenSeconds) % len(lap)
		fix, step := *lap[n].Fix.Fix, time.Second
		if second > drivenSeconds {
			fix.SpeedMPS.Value = 0
		} else if n > 0 {
			step = fix.Time.Sub(lap[n-1].Fix.Fix.Time)
		}
		rested++
		if fix.SpeedMPS.Value >= 0.5 {
			rested = 0
		}
		if rested == haltSeconds {
			m.halts = append(m.halts, second)
		}
		at = at.Add(step)
		m.recording = sim.AppendEpoch(m.recording, at, fix.Lon, fix.Lat, fix.SpeedMPS.Value, fix.CourseDeg.Value, false)
		m.seconds[at.UnixMilli()] = second
		const metresADegree = 111_000
		m.places = append(m.places, metresADegree*complex((fix.Lon-last.Lon)*math.Cos(last.Lat*math.Pi/180), fix.Lat-last.Lat))
	}
	return m
}

func (m *month) sampled(b *testing.B, recipe, consumer string) (points []point) {
	for _, line := range replayedFixes(b, m.recording, "-", "--config", recipe, "--zones", b.TempDir(), "--consumer", consumer) {
		points = append(points, point{line, m.seconds[line.Fix.Fix.Time.UnixMilli()]})
	}
	return points
}

// worstError is the greatest distance of any fix from the line between the points before and after it.
func (m *month) worstError(points []point) (worst float64) {
	for i := 1; i < len(points); i++ {
		from, to := m.places[points[i-1].second], m.places[points[i].second]
		for _, place := range m.places[points[i-1].second:points[i].second] {
			nearest := from
			if from != to {
				nearest += complex(min(1, max(0, real((place-from)/(to-from)))), 0) * (to - from)
			}
			worst = max(worst, cmplx.Abs(place-nearest))
		}
	}
	return worst
}

// tlsFiles writes out net/http's test certificate, which is for 127.0.0.1. It is sent three times, to weigh what a chain does.
func tlsFiles(b *testing.B) (cert, key string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	private, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	rig.Check(b, err)
	cert, key = filepath.Join(b.TempDir(), "cert.pem"), filepath.Join(b.TempDir(), "key.pem")
	rig.Check(b, os.WriteFile(cert, bytes.Repeat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 3), 0o600))
	rig.Check(b, os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return cert, key
}

func openSink(b *testing.B, settings config.Sink) sink.Sink {
	s, err := sink.Open(settings, sink.Environment{GatewayID: "bench", Gateway: "truck7", Consumer: "main"})
	rig.Check(b, err)
	rig.Check(b, s.Ready(b.Context()))
	return s
}

func sendPoints(b *testing.B, s sink.Sink, points []point) {
	var lines []record.Line
	for _, p := range points {
		lines = append(lines, p.line)
	}
	for len(lines) > 0 {
		taken, err := s.Write(b.Context(), lines)
		rig.Check(b, err)
		lines = lines[taken:]
	}
}

type hookServer struct {
	name    string
	keeps   time.Duration // an idle connection; gnssd itself keeps one for longer than any of these
	resumes bool
}

// bill posts what has gathered each time that the last point sent is as old as linger, and at each halt.
func (h hookServer) bill(b *testing.B, settings config.Sink, points []point, halts []int) (payload, wire int64) {
	cert, key := tlsFiles(b)
	pair, err := tls.LoadX509KeyPair(cert, key)
	rig.Check(b, err)
	var bodies atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		bodies.Add(n)
		w.WriteHeader(http.StatusNoContent)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, SessionTicketsDisabled: !h.resumes}
	server.StartTLS()
	defer server.Close()
	link := sinktest.StartLink(b, server.Listener.Addr().String())
	settings.URL, settings.CAFile = config.Secret("https://"+link.Addr+"/in"), cert
	s := openSink(b, settings)
	defer s.Close()

	for previous, lastSent := 0, 0; len(points) > 0; {
		due := max(points[0].second, lastSent+int(settings.Linger.Seconds()))
		if next, _ := slices.BinarySearch(halts, points[0].second); next < len(halts) {
			due = min(due, halts[next])
		}
		gathered := slices.IndexFunc(points, func(p point) bool { return p.second > due })
		if gathered < 0 {
			gathered = len(points)
		}
		if due-previous > int(h.keeps.Seconds()) {
			server.CloseClientConnections()
			time.Sleep(5 * time.Millisecond) // for the sink to hear of it
		}
		sendPoints(b, s, points[:gathered])
		points, previous, lastSent = points[gathered:], due, points[gathered-1].second
	}
	return bodies.Load(), link.WireBytes()
}

// brokerBill publishes each point by itself, and adds a measured ping for each that would have fallen between them.
func brokerBill(b *testing.B, settings config.Sink, points []point) (payload, wire int64) {
	cert, key := tlsFiles(b)
	link := sinktest.StartLink(b, sinktest.StartBroker(b, "certfile "+cert, "keyfile "+key).Addr)
	settings.URL, settings.CAFile = config.Secret("mqtts://"+link.Addr), cert
	s := openSink(b, settings)
	pings, pingAfter := 0, int(settings.KeepAlive.Seconds())*5/6
	for i, p := range points {
		sendPoints(b, s, points[i:i+1])
		payload += int64(len(p.line.JSON) - 1)
		pings += (p.second - points[max(0, i-1)].second) / pingAfter
	}
	rig.Check(b, s.Close())
	wire = link.WireBytes()

	settings.KeepAlive = time.Second
	s = openSink(b, settings)
	defer s.Close()
	before, heard := link.WireBytes(), sink.LinkOf(s).BytesReceived
	rig.Until(b, "a ping's answer", func() bool { return sink.LinkOf(s).BytesReceived > heard })
	return payload, wire + int64(pings)*(link.WireBytes()-before)
}
