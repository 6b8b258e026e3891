package gpsd

import (
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/gnssd/gnssd/internal/rig"
)

const pythonClient = `
import gps, sys
session = gps.gps(host=sys.argv[1], port=sys.argv[2], mode=gps.WATCH_ENABLE)
for report in session:
    print(session.fix.mode, session.fix.latitude, session.fix.altMSL, [(s.PRN, s.used) for s in session.satellites])
`

// screen collects what a program prints.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func TestGPSDsOwnClients(t *testing.T) {
	rig.NeedsProgram(t)
	for name, c := range map[string]struct{ command, want []string }{
		"gpspipe -w": {[]string{"gpspipe", "-w", "HOST:PORT"}, []string{`"altMSL":34.1`, `"nSat":2`}},
		"gpspipe -r": {[]string{"gpspipe", "-r", "HOST:PORT"}, []string{string(sentence.Bytes)}},
		"gpxlogger":  {[]string{"gpxlogger", "HOST:PORT"}, []string{`<trkpt lat="52.516300000" lon="-13.377700001">`, "<hdop>0.9</hdop>"}},
		"cgps":       {[]string{"cgps", "-s", "-u", "m", "HOST:PORT"}, []string{"52.51630000 N", "3D DGPS FIX", "46.0"}},
		"python3-gps": {[]string{"/usr/bin/python3", "-c", pythonClient, "HOST", "PORT"},
			[]string{"3 52.5163 34.1 [(7, True), (307, False)]"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startServer(t)
			host, port, err := net.SplitHostPort(s.Addr().String())
			must(t, err)
			command := exec.CommandContext(t.Context(), c.command[0])
			for _, word := range c.command[1:] {
				command.Args = append(command.Args, strings.NewReplacer("HOST", host, "PORT", port).Replace(word))
			}
			command.Env = append(os.Environ(), "TERM=vt100")
			terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 40, Cols: 120})
			if err != nil {
				t.Fatalf("%v; install gpsd-clients, gpsd-tools and python3-gps", err)
			}
			var shown screen
			var copying sync.WaitGroup
			copying.Go(func() { _, _ = io.Copy(&shown, terminal) }) // it ends in an error when the program does
			t.Cleanup(func() {
				_ = command.Wait() // the test's context has ended it
				copying.Wait()
				terminal.Close()
				t.Logf("it printed: %.3000q", shown.String())
			})

			second := 0
			until(t, strings.Join(c.want, " and "), func() bool {
				second++
				s.Fix(fixAt(second))
				s.Frame(sentence)
				s.Sky(sky)
				return !slices.ContainsFunc(c.want, func(part string) bool { return !strings.Contains(shown.String(), part) })
			})
		})
	}
}
