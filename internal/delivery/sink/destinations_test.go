package sink

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/record/format"
)

const secret = "hunter2"

// destination is the far end of a sink.
type destination struct {
	settings config.Sink
	stdout   *os.File
	received func() string
	stall    func()               // it stops answering for good, without failing
	fail     func() (mend func()) // an outage begins
}

var destinations = map[string]func(testing.TB) *destination{
	"stdout-pipe":     func(t testing.TB) *destination { r, w := pipe(t, 0); return stdoutTo(t, r, w) },
	"stdout-packets":  func(t testing.TB) *destination { r, w := pipe(t, unix.O_DIRECT); return stdoutTo(t, r, w) },
	"stdout-socket":   socketDestination,
	"stdout-terminal": terminalDestination,
	"stdout-file":     redirectedDestination,
	"file":            fileDestination,
	"fifo":            fifoDestination,
	"exec":            execDestination,
	"webhook":         webhookDestination,
	"mqtt":            func(t testing.TB) *destination { return mqttDestination(t, "mqtt", sinktest.StartBroker(t)) },
	"mqtt-3.1.1": func(t testing.TB) *destination {
		d := mqttDestination(t, "mqtt", sinktest.StartBroker(t))
		d.settings.Version = config.MQTT311
		return d
	},
	"mqtt-websocket": func(t testing.TB) *destination {
		return mqttDestination(t, "ws", sinktest.StartBroker(t, "protocol websockets", "socket_domain ipv4"))
	},
	"nats": func(t testing.TB) *destination { return mqttDestination(t, "mqtt", sinktest.StartNATS(t)) },
}

// closeOnce lets a test close a sink before the cleanup does.
type closeOnce struct {
	Sink
	close func() error
}

func (c closeOnce) Close() error { return c.close() }

func (d *destination) open(t testing.TB) closeOnce {
	t.Helper()
	s, err := Open(d.settings, Environment{Stdout: d.stdout, GatewayID: "gw1", Consumer: "main"})
	check(t, err)
	once := closeOnce{s, sync.OnceValue(s.Close)}
	t.Cleanup(func() { check(t, once.Close()) })
	return once
}

func open(t testing.TB, settings config.Sink) closeOnce {
	t.Helper()
	return (&destination{settings: settings}).open(t)
}

func (d *destination) await(t testing.TB, want string) {
	t.Helper()
	sinktest.Until(t, "the records", func() bool { return len(d.received()) >= len(want) })
	if got := d.received(); got != want {
		t.Fatalf("received %d bytes, want %d:\n%.400s\nwant\n%.400s", len(got), len(want), got, want)
	}
}

// collector keeps what it is sent, except in a benchmark.
type collector struct {
	discard bool
	stalled atomic.Bool
	mu      sync.Mutex
	text    bytes.Buffer
}

func newCollector(t testing.TB) *collector { return &collector{discard: isBenchmark(t)} }

func isBenchmark(t testing.TB) bool {
	_, is := t.(*testing.B)
	return is
}

func (c *collector) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stalled.Load() {
		return 0, io.ErrClosedPipe
	} else if c.discard {
		return len(p), nil
	}
	return c.text.Write(p)
}

func (c *collector) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text.String()
}

func (c *collector) stall() { c.stalled.Store(true) }

// drain reads until the collector stalls or the file is closed.
func (c *collector) drain(file *os.File) { go func() { _, _ = io.Copy(c, file) }() }

// pipe returns one that, like a shell's, blocks its writer.
func pipe(t testing.TB, flags int) (r, w *os.File) {
	var fds [2]int
	check(t, unix.Pipe2(fds[:], flags|unix.O_CLOEXEC))
	return adopt(t, fds)
}

func adopt(t testing.TB, fds [2]int) (r, w *os.File) {
	check(t, unix.SetNonblock(fds[0], true))
	r, w = os.NewFile(uintptr(fds[0]), "reader"), os.NewFile(uintptr(fds[1]), "stdout")
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func stdoutTo(t testing.TB, r, w *os.File) *destination {
	c := newCollector(t)
	c.drain(r)
	return &destination{settings: config.Sink{Type: config.Stdout}, stdout: w, received: c.String, stall: c.stall}
}

func socketDestination(t testing.TB) *destination {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	r, w := adopt(t, fds)
	return stdoutTo(t, r, w)
}

func terminal(t testing.TB) (master, slave *os.File) {
	master, slave, err := pty.Open()
	check(t, err)
	t.Cleanup(func() { _, _ = master.Close(), slave.Close() })
	_, err = term.MakeRaw(int(slave.Fd()))
	check(t, err)
	return master, slave
}

func terminalDestination(t testing.TB) *destination {
	master, slave := terminal(t)
	return stdoutTo(t, master, slave)
}

func redirectedDestination(t testing.TB) *destination {
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	check(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return &destination{settings: config.Sink{Type: config.Stdout}, stdout: file, received: func() string { return read(file.Name()) }}
}

func fileSettings(path string) config.Sink {
	return config.Sink{Type: config.File, Path: path, MaxBytes: 64 << 20, Keep: 4}
}

func fileDestination(t testing.TB) *destination {
	path := filepath.Join(t.TempDir(), "new folder", "events.jsonl")
	return &destination{
		settings: fileSettings(path),
		received: func() string { return read(path) },
		fail: func() func() {
			check(t, os.MkdirAll(path, 0o700))
			return func() { check(t, os.Remove(path)) }
		},
	}
}

// readFIFO returns a reader that outlasts writers, as it is one itself.
func readFIFO(t testing.TB, path string, c *collector) *os.File {
	reader, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	c.drain(reader)
	return reader
}

func fifoDestination(t testing.TB) *destination {
	path, c := filepath.Join(t.TempDir(), "fifo"), newCollector(t)
	check(t, unix.Mkfifo(path, 0o600))
	reader := readFIFO(t, path, c)
	return &destination{settings: fileSettings(path), received: c.String, stall: c.stall, fail: func() func() {
		check(t, reader.Close())
		awaitNoReader(t, path)
		return func() { readFIFO(t, path, c) }
	}}
}

// awaitNoReader is needed since a process that another test is starting holds every descriptor for a moment.
func awaitNoReader(t testing.TB, path string) {
	sinktest.Until(t, "the reader to be gone", func() bool {
		file, err := os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK, 0)
		return err != nil || file.Close() != nil
	})
}

// slow skips a test that takes a second or more, in a short run.
func slow(t testing.TB) {
	if testing.Short() {
		t.Skip("is slow")
	}
}

// needsPrograms skips a test that starts another program, in a short run.
func needsPrograms(t testing.TB) {
	if testing.Short() {
		t.Skip("starts another program")
	}
}

func execSettings(command ...string) config.Sink {
	return config.Sink{Type: config.Exec, Command: command, Attempts: 3, Timeout: time.Minute}
}

func execDestination(t testing.TB) *destination {
	needsPrograms(t)
	dir := t.TempDir()
	shell, out := filepath.Join(dir, "sh"), filepath.Join(dir, "out")
	install := func() { check(t, os.Symlink("/bin/sh", shell)) }
	install()
	return &destination{
		settings: execSettings(shell, "-c", `[ -e "$0.stall" ] && sleep 60; exec cat >>"$0"`, out, secret),
		received: func() string { return read(out) },
		stall:    func() { write(t, out+".stall", "") },
		fail: func() func() {
			check(t, os.Remove(shell))
			return install
		},
	}
}

func webhookSettings(url string) config.Sink {
	return config.Sink{Type: config.Webhook, URL: config.Secret(url), Timeout: time.Minute, Batch: 100}
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// oneALine puts the records of a request on a line each, however they were joined.
func oneALine(body []byte) (lines []byte) {
	var array []json.RawMessage
	if json.Unmarshal(body, &array) != nil {
		return append(bytes.TrimSuffix(body, []byte("\n")), '\n')
	}
	for _, element := range array {
		lines = append(append(lines, element...), '\n')
	}
	return lines
}

// Every format is held to the contract, by each type of sink that has it.
func init() {
	for _, f := range format.All {
		name := f.Name
		for kind, has := range map[string]bool{"webhook": name != format.NDJSON && f.ContentType != "", "mqtt": name != format.JSON && f.Topic != nil} {
			if start := destinations[kind]; has {
				destinations[kind+"-"+string(name)] = func(t testing.TB) *destination {
					d := start(t)
					d.settings.Format = name
					return d
				}
			}
		}
	}
}

// text is what the destination should have received for the lines, from one sink.
func (d *destination) text(lines ...record.Line) string {
	var all []byte
	e := format.NewEncoder(d.settings.Format, "gw1")
	for _, line := range lines {
		all = append(e.AppendRecord(all, &line), '\n')
	}
	return string(all)
}

func webhookDestination(t testing.TB) *destination {
	c := newCollector(t)
	var down atomic.Bool
	link := sinktest.StartLink(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "no "+r.RequestURI, http.StatusServiceUnavailable)
			return
		}
		if body, err := io.ReadAll(r.Body); err == nil {
			_, _ = c.Write(oneALine(body))
		}
	}))
	return &destination{
		settings: webhookSettings("http://me:" + secret + "@" + link.Addr + "/" + secret + "?key=" + secret),
		received: c.String,
		stall:    link.Cut,
		fail: func() func() {
			down.Store(true)
			return func() { down.Store(false) }
		},
	}
}

func mqttSettings(url string) config.Sink {
	return config.Sink{
		Type: config.MQTT, Name: "mqtt", URL: config.Secret(url), Format: format.JSON, Topic: "gw",
		Presence: config.PresenceRetained, KeepAlive: time.Minute, Timeout: time.Minute,
	}
}

func mqttDestination(t testing.TB, scheme string, broker *sinktest.Broker) *destination {
	settings := mqttSettings(scheme + "://" + broker.Addr)
	settings.Presence = config.PresenceOff
	if isBenchmark(t) {
		return &destination{settings: settings}
	}
	link, subscriber := sinktest.StartLink(t, broker.Addr), broker.Subscribe("gw/#")
	settings.URL = config.Secret(scheme + "://me:" + secret + "@" + link.Addr)
	return &destination{
		settings: settings,
		received: func() string { return payloads(subscriber) },
		stall:    link.Cut,
		fail: func() func() {
			link.Refuse()
			return link.Mend
		},
	}
}

// configured reads a sink's keys as gnssd does, from a file in dir.
func configured(t testing.TB, dir, keys string) config.Sink {
	t.Helper()
	write(t, dir+"/gnssd.yaml", "consumers: [{policy: spool, sinks: ["+keys+"]}]")
	c, err := config.Load(dir+"/gnssd.yaml", config.Overrides{})
	check(t, err)
	return c.Consumers[0].Sinks[0]
}

func payloads(s *sinktest.Subscriber) string {
	var all strings.Builder
	for _, m := range s.Messages() {
		all.WriteString(m.Payload + "\n")
	}
	return all.String()
}

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func eventLine(n int, zone string) record.Line {
	return (&record.Event{Type: record.TypeEnter, ID: "e" + strconv.Itoa(n), Consumer: "main", Zone: zone,
		Time: noon, Lat: 52.5163, Lon: -13.3777, Cause: record.CauseCrossed}).Line()
}

func fixLine(seq uint64) record.Line {
	var fix gnss.Fix
	fix.Seq, fix.Time, fix.Lat, fix.Lon = seq, noon, 52.5163, -13.3777
	return lineOf(&record.Fix{Consumer: "main", Fix: &fix, Verdict: &record.Verdict{}})
}

func lineOf(r *record.Fix) record.Line {
	return record.Line{Type: record.TypeFix, JSON: r.Append(nil), Fix: r}
}

func eventLines(n int) []record.Line {
	lines := make([]record.Line, n)
	for i := range lines {
		lines[i] = eventLine(i, "yard")
	}
	return lines
}

func text(lines ...record.Line) string { return string(appendLines(nil, lines)) }

func isRejection(err error) bool {
	_, is := errors.AsType[*RejectedError](err)
	return is
}

// failureOf is zero for an error that says nothing of the records.
func failureOf(err error) WriteError {
	if failure, is := errors.AsType[*WriteError](err); is {
		return *failure
	}
	return WriteError{}
}

// isRefusal reports whether an error points at one record.
func isRefusal(err error) bool { return failureOf(err).Blame != NoBlame && failureOf(err).Among == 1 }

func read(path string) string {
	content, _ := os.ReadFile(path) // a missing file reads as empty
	return string(content)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), secret) {
		t.Fatalf("got %v, want an error with %q and no secret", err, words)
	}
}
