package reader

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// running is a Reader at work, and the fixes that it has handed over.
type running struct {
	*Reader
	t     *testing.T
	mu    sync.Mutex
	fixes []gnss.Fix
}

func start(t *testing.T, o Options) *running {
	r := &running{t: t}
	r.Reader = must(New(o, Handler{Fix: func(f *gnss.Fix) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.fixes = append(r.fixes, *f)
	}}))
	var done sync.WaitGroup
	done.Go(func() { r.Run(t.Context()) })
	t.Cleanup(done.Wait)
	return r
}

// await waits for a report that satisfies ok.
func (r *running) await(what string, ok func(status.Receiver) bool) status.Receiver {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if snapshot := r.Report(time.Now()); ok(snapshot) {
			return snapshot
		} else if time.Now().After(deadline) {
			r.t.Fatalf("waited for %s, but: %+v", what, snapshot)
		}
	}
}

func (r *running) awaitOpen() {
	r.t.Helper()
	r.await("the source to open", func(s status.Receiver) bool { return s.State != status.ReceiverDisconnected })
}

func (r *running) awaitFixes(n uint64) status.Receiver {
	r.t.Helper()
	return r.await(fmt.Sprint(n, " fixes"), func(s status.Receiver) bool { return s.Fixes >= n })
}

func (r *running) awaitDetail(text string) {
	r.t.Helper()
	r.await(text, func(s status.Receiver) bool { return strings.Contains(s.Detail, text) })
}

// plug points link at a new pty, and returns the receiver's end.
func plug(t *testing.T, link string) *os.File {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer slave.Close()
	t.Cleanup(func() { _ = master.Close() })
	must(term.MakeRaw(int(slave.Fd())))
	_ = os.Remove(link)
	if err := os.Symlink(slave.Name(), link); err != nil {
		t.Fatal(err)
	}
	return master
}

func epochs(from, to int) (stream []byte) {
	for n := from; n < to; n++ {
		stream = append(stream, wire(fmt.Sprintf("rmc:%[1]s gga:%[1]s", time.Unix(int64(n), 0).UTC().Format("150405")))...)
	}
	return stream
}

// keepSending calls send twenty times a second until the test ends.
func keepSending(t *testing.T, send func(n int)) {
	var done sync.WaitGroup
	done.Go(func() {
		for n := 0; t.Context().Err() == nil; n++ {
			send(n)
			time.Sleep(50 * time.Millisecond)
		}
	})
	t.Cleanup(done.Wait)
}

func TestSerialPortComesAndGoes(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	r := start(t, Options{Device: link, Baud: 115200})
	r.awaitDetail("gnssd devices")
	if r.Write([]byte("x")) == nil {
		t.Error("wrote to a port that is not there")
	}
	for round := range uint64(2) {
		receiver := plug(t, link)
		r.awaitOpen()
		must(receiver.Write(epochs(0, 5)))
		if s := r.awaitFixes(5 * (round + 1)); s.State != status.ReceiverOK || s.Baud != 115200 || s.Reconnects != round {
			t.Errorf("%+v", s)
		}
		_ = os.Remove(link) // first, as the pty's number may go to another test
		_ = receiver.Close()
		r.awaitDetail("no device at")
	}
}

func TestOldBytesAreNotFixes(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	receiver := plug(t, link)
	must(receiver.Write(epochs(0, 5)))
	r := start(t, Options{Device: link, Baud: 9600})
	r.awaitOpen()
	must(receiver.Write(epochs(30, 31)))
	r.awaitFixes(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.fixes[0]; f.Time.Second() != 30 || f.Read.IsZero() {
		t.Errorf("the first fix is %+v", f)
	}
}

func TestFloodLosesNothing(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	receiver := plug(t, link)
	r := start(t, Options{Device: link, Baud: 115200})
	r.awaitOpen()
	must(receiver.Write(epochs(0, 3000)))
	if s := r.awaitFixes(3000); s.BadSentences+s.NoiseBytes+s.MissedEpochs != 0 {
		t.Errorf("%+v", s)
	}
}

func TestLinkMovesToAnotherDevice(t *testing.T) {
	if testing.Short() {
		t.Skip("waits seconds of real time")
	}
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	plug(t, link)
	r := start(t, Options{Device: link, Baud: 9600})
	r.awaitOpen()
	next := plug(t, link)
	r.await("a reconnect", func(s status.Receiver) bool { return s.Reconnects == 1 })
	must(next.Write(epochs(0, 1)))
	r.awaitFixes(1)
}

func TestBaudIsFoundByListening(t *testing.T) {
	if testing.Short() {
		t.Skip("waits seconds of real time")
	}
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	receiver := plug(t, link)
	r := start(t, Options{Device: link})
	r.awaitOpen()
	if r.Write([]byte("x")) == nil {
		t.Error("wrote at a baud that is not proven")
	}
	keepSending(t, func(n int) {
		data := []byte("\x00\xf8\x80\x00\xfe\x80")
		if must(unix.IoctlGetTermios(int(receiver.Fd()), unix.TCGETS)).Cflag&unix.CBAUD == unix.B38400 {
			data = epochs(n, n+1)
		}
		must(receiver.Write(data))
	})
	if s := r.awaitFixes(1); s.Baud != 38400 {
		t.Errorf("%+v", s)
	}
	heard := make([]byte, 8)
	if err := r.Write([]byte("command\n")); err != nil || must(io.ReadFull(receiver, heard)) != 8 || string(heard) != "command\n" {
		t.Errorf("the receiver heard %q, %v", heard, err)
	}
}

func TestWrongBaudIsNamed(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	receiver := plug(t, link)
	r := start(t, Options{Device: link, Baud: 4800, ExpectWithin: 500 * time.Millisecond})
	keepSending(t, func(int) { must(receiver.Write([]byte("\x00\xf8"))) })
	r.awaitDetail("no sentence at 4800 baud")
}

func TestTCP(t *testing.T) {
	t.Parallel()
	server := must(net.Listen("tcp", "127.0.0.1:0"))
	defer server.Close()
	r := start(t, Options{Device: "tcp://" + server.Addr().String()})
	for round := range 2 {
		conn := must(server.Accept())
		must(conn.Write(epochs(10*round, 10*round+5)))
		r.awaitFixes(uint64(5 * (round + 1)))
		if err := r.Write([]byte("x")); err != nil || must(conn.Read(make([]byte, 9))) != 1 {
			t.Errorf("the command did not arrive: %v", err)
		}
		_ = conn.Close()
	}
	_ = server.Close()
	r.awaitDetail("connection refused")
}

func TestUDP(t *testing.T) {
	t.Parallel()
	taken := must(net.ListenPacket("udp", "127.0.0.1:0"))
	address := taken.LocalAddr().String()
	r := start(t, Options{Device: "udp://" + address})
	r.awaitDetail("address already in use")
	_ = taken.Close()
	r.awaitOpen()
	sender := must(net.Dial("udp", address))
	defer sender.Close()
	must(sender.Write(nil))
	for line := range strings.FieldsSeq(string(epochs(0, 5))) {
		must(sender.Write([]byte(line)))
	}
	must(sender.Write(epochs(5, 100)))
	r.awaitFixes(100)
	if r.Writable() || r.Write([]byte("x")) == nil {
		t.Error("UDP is writable")
	}
}

func TestThroughAndBesideGPSD(t *testing.T) {
	rig.NeedsProgram(t)
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	receiver := plug(t, link)
	port := must(os.Readlink(link))
	address := rig.FreeAddress(t)
	_, tcpPort, _ := strings.Cut(address, ":")
	// Debian keeps it in sbin, which is not on every user's path.
	program, err := exec.LookPath("gpsd")
	if err != nil {
		program = "/usr/sbin/gpsd"
	}
	gpsd := exec.CommandContext(t.Context(), program, "-N", "-n", "-b", "-S", tcpPort, port)
	if err := gpsd.Start(); err != nil {
		t.Fatalf("this test needs gpsd: %v", err)
	}
	t.Cleanup(func() { _ = gpsd.Wait() })
	if err := unix.SetNonblock(int(receiver.Fd()), true); err != nil {
		t.Fatal(err)
	}
	keepSending(t, func(n int) { _, _ = receiver.Write(epochs(n, n+1)) })

	r := start(t, Options{Device: "gpsd://" + address + port})
	if s := r.awaitFixes(5); s.State != status.ReceiverOK || r.Writable() {
		t.Errorf("%+v", s)
	}
	start(t, Options{Device: link, Baud: 9600}).awaitDetail(fmt.Sprintf("gpsd (pid %d)", gpsd.Process.Pid))
}

func TestRunEndsWithItsContext(t *testing.T) {
	t.Parallel()
	link := filepath.Join(t.TempDir(), "gnss0")
	plug(t, link)
	// The second round shows that the first let go of the port.
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		r := &running{t: t, Reader: must(New(Options{Device: link, Baud: 9600}, Handler{}))}
		var done sync.WaitGroup
		done.Go(func() { r.Run(ctx) })
		r.awaitOpen()
		cancel()
		done.Wait()
		if r.Write([]byte("x")) == nil {
			t.Error("wrote to a closed port")
		}
	}
}
