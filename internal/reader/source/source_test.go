package source

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestParse(t *testing.T) {
	for device, want := range map[string]Address{
		"/dev/serial/by-path/pci-0000:00:14.0": {Kind: Port, path: "/dev/serial/by-path/pci-0000:00:14.0"},
		"tcp://mast:10110":                     {Kind: TCP, hostPort: "mast:10110"},
		"TCP://[::1]:10110/":                   {Kind: TCP, hostPort: "[::1]:10110"},
		"udp://:10110":                         {Kind: UDP, hostPort: ":10110"},
		"gpsd://localhost":                     {Kind: GPSD, hostPort: "localhost:2947"},
		"gpsd://mast:3000/dev/ttyUSB1":         {Kind: GPSD, hostPort: "mast:3000", path: "/dev/ttyUSB1"},
	} {
		if got, err := Parse(device); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %+v, %v", device, got, err)
		}
	}
	for _, device := range []string{"", "http://mast:80", "tcp://mast", "tcp://mast:0", "udp://:70000", "tcp://mast:x", "tcp://mast:1/path", "mast:10110"} {
		if _, err := Parse(device); err == nil || !strings.Contains(err.Error(), device) {
			t.Errorf("%q: got %v", device, err)
		}
	}
}

func newPty(t *testing.T) (master, slave *os.File) {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = master.Close(), slave.Close() })
	return master, slave
}

func open(t *testing.T, path string) (Source, error) {
	port, err := (&Address{Kind: Port, path: path}).Open(t.Context(), 115200)
	if err == nil {
		t.Cleanup(port.Close)
	}
	return port, err
}

func mustOpen(t *testing.T) (receiver *os.File, port Source, path string) {
	master, slave := newPty(t)
	port, err := open(t, slave.Name())
	if err != nil {
		t.Fatal(err)
	}
	return master, port, slave.Name()
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestRefusalsNameCauseAndCure(t *testing.T) {
	_, _, ours := mustOpen(t)
	for path, want := range map[string]string{
		filepath.Join(t.TempDir(), "none"): "plug the receiver in",
		"source.go":                        "gnssd replay",
		t.TempDir():                        "not a serial port",
		os.DevNull:                         "not a serial port",
		ours:                               "is held by another program",
	} {
		_, err := open(t, path)
		wantError(t, err, want)
	}
	// Root is never refused, so this one cannot be provoked everywhere.
	wantError(t, explain(ours, unix.EACCES), "dialout")
}

func TestHolderIsNamedEvenToRoot(t *testing.T) {
	rig.NeedsProgram(t)
	_, slave := newPty(t)
	holder := exec.CommandContext(t.Context(), "sleep", "60")
	holder.Stdin = slave
	if err := errors.Join(holder.Start(), unix.IoctlSetInt(int(slave.Fd()), unix.TIOCEXCL, 0)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = holder.Wait() })
	_, err := open(t, slave.Name())
	wantError(t, err, fmt.Sprintf("(pid %d): stop it", holder.Process.Pid))
}

func TestChildrenInheritNothing(t *testing.T) {
	rig.NeedsProgram(t)
	inherited := func() int {
		list, err := exec.Command("ls", "/proc/self/fd").Output()
		if err != nil {
			t.Fatal(err)
		}
		return len(strings.Fields(string(list)))
	}
	before := inherited()
	mustOpen(t)
	if after := inherited(); after != before {
		t.Errorf("a child has %d descriptors, not %d", after, before)
	}
}

func TestWaits(t *testing.T) {
	receiver, port, _ := mustOpen(t)
	buffer := make([]byte, 16)
	read := func(w Wait) (string, error) {
		n, err := port.Read(buffer, w)
		return string(buffer[:n]), err
	}
	send := func(text string) {
		if _, err := io.WriteString(receiver, text); err != nil {
			t.Fatal(err)
		}
	}
	send("a\r")
	if got, err := read(Wait{Timeout: time.Hour}); got != "a\r" || err != nil {
		t.Errorf("watching: %q, %v", got, err)
	}
	send("b")
	began := time.Now()
	if got, err := read(Wait{Timeout: 50 * time.Millisecond, Nap: true}); got != "b" || err != nil || time.Since(began) < 50*time.Millisecond {
		t.Errorf("napping: %q, %v after %v", got, err, time.Since(began))
	}
	if err := port.Write([]byte("command")); err != nil {
		t.Fatal(err)
	}
	send("reply")
	if got, err := read(Wait{Timeout: time.Hour, Nap: true}); got != "reply" || err != nil {
		t.Errorf("napping after a write: %q, %v", got, err)
	}
	if got, err := read(Wait{}); got != "" || err != nil {
		t.Errorf("timing out: %q, %v", got, err)
	}
	go port.Interrupt()
	if _, err := read(Wait{Timeout: time.Hour}); err == nil {
		t.Error("an interrupted read did not fail")
	}
}

func TestCandidates(t *testing.T) {
	root := t.TempDir()
	const usb = "sys/devices/usb1/1-2"
	for path, content := range map[string]string{
		usb + "/idVendor": "1546\n", usb + "/idProduct": "01a8\n", usb + "/manufacturer": "u-blox AG\n", usb + "/product": "GNSS receiver\n",
		usb + "/1-2:1.0/driver":                  "-> /sys/bus/usb/drivers/cdc_acm",
		"sys/devices/soc/uart/driver":            "-> /sys/bus/amba/drivers/uart-pl011",
		"sys/devices/soc/uart/0:0.0/driver":      "-> /sys/bus/serial-base/drivers/port",
		"sys/class/tty/ttyXRUSB0/device":         "-> ../../../devices/usb1/1-2/1-2:1.0",
		"sys/class/tty/ttyAMA0/device":           "-> ../../../devices/soc/uart/0:0.0",
		"sys/class/tty/ttyS3/device":             "-> ../../../devices/soc",
		"sys/class/tty/ttyS3/type":               "0\n",
		"sys/class/tty/tty1/dev":                 "4:1\n",
		"sys/class/tty/console/active":           "tty1 ttyAMA0\n",
		"dev/serial/by-id/usb-u-blox-if00":       "-> ../../ttyXRUSB0",
		"dev/serial/by-path/platform-usb-0:2:10": "-> ../../ttyXRUSB0",
		"dev/serial0":                            "-> ttyAMA0",
		"dev/ttyXRUSB0":                          "-> /dev/null",
		"proc/412/fd/5":                          "-> /dev/null",
		"proc/412/comm":                          "gpsd\n",
	} {
		path = filepath.Join(root, path)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	want := []Candidate{
		{Path: "/dev/ttyXRUSB0", Stable: "/dev/serial/by-id/usb-u-blox-if00", Driver: "cdc_acm", USBID: "1546:01a8",
			Label: "u-blox AG GNSS receiver", HeldBy: "gpsd (pid 412)"},
		{Path: "/dev/ttyAMA0", Stable: "/dev/serial0", Driver: "uart-pl011", Console: true},
	}
	if got := Candidates(root); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
