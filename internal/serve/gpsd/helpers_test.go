package gpsd

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	patience  = 30 * time.Second
	watchJSON = `?WATCH={"enable":true,"json":true};`
)

var start = time.Date(2027, 3, 4, 5, 6, 7, 200e6, time.UTC)

func fixAt(second int) *gnss.Fix {
	return &gnss.Fix{
		Time: start.Add(time.Duration(second) * time.Second), Lat: 52.5163, Lon: -13.377700001, AccuracyM: 3,
		AltM: gnss.Some(34.1), GeoidM: gnss.Some(45), SpeedMPS: gnss.Some(13.9), CourseDeg: gnss.Some(87),
		Satellites: gnss.Some(11), Quality: gnss.QualityDGPS,
	}
}

var (
	sky = &gnss.Sky{HDOP: gnss.Some(0.9), Satellites: []gnss.Satellite{
		{System: gnss.GPS, PRN: 7, ElevationDeg: gnss.Some(40), AzimuthDeg: gnss.Some(83), SignalDBHz: gnss.Some(46), Used: true},
		{System: gnss.Galileo, PRN: 7},
	}}
	sentence = gnss.Frame{Protocol: gnss.NMEA, Bytes: []byte("$GNVTG,,T,,M,0.0,N,0.0,K,A*3D")}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer(t testing.TB) *Server {
	t.Helper()
	s, err := Listen("127.0.0.1:0", "/dev/gps0", func() int { return 9600 })
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	t.Cleanup(func() { cancel(); running.Wait() })
	return s
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// A visitor is the client's end of a connection.
type visitor struct {
	t     testing.TB
	conn  net.Conn
	lines *bufio.Reader
}

func dial(t testing.TB, s *Server) *visitor {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr().String())
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return &visitor{t: t, conn: conn, lines: bufio.NewReader(conn)}
}

func watcher(t testing.TB, s *Server, request string) *visitor {
	t.Helper()
	v := dial(t, s)
	v.ask(request)
	v.expect(`{"class":"VERSION"`, `{"class":"DEVICES"`, `{"class":"WATCH"`)
	return v
}

func (v *visitor) ask(request string) {
	v.t.Helper()
	_, err := fmt.Fprint(v.conn, request)
	must(v.t, err)
}

func (v *visitor) line() string {
	v.t.Helper()
	must(v.t, v.conn.SetReadDeadline(time.Now().Add(patience)))
	line, err := v.lines.ReadString('\n')
	must(v.t, err)
	return line
}

// expect reads one line for each part, which that line must hold.
func (v *visitor) expect(parts ...string) {
	v.t.Helper()
	for _, part := range parts {
		if line := v.line(); !strings.Contains(line, part) || !strings.HasSuffix(line, "\r\n") {
			v.t.Fatalf("got %q, want a line with %q", line, part)
		}
	}
}
