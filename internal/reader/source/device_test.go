package source

import (
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A socket pair behaves as /dev/gnss0 does: it can be polled, has no termios, and reads EOF when its peer is gone.
func TestADeviceWithoutTermios(t *testing.T) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	receiver := os.NewFile(uintptr(ends[0]), "receiver")
	device, err := newPlainDevice(os.NewFile(uintptr(ends[1]), "/dev/gnss0"))
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	buffer := make([]byte, 4)
	if n, err := device.Read(buffer, Wait{Timeout: time.Millisecond}); n != 0 || err != nil {
		t.Errorf("timing out: %d, %v", n, err)
	}
	if err := device.Write([]byte("ping")); err != nil {
		t.Fatal(err)
	}
	if _, err := io.CopyN(receiver, receiver, 4); err != nil {
		t.Fatal(err)
	}
	if _, err := device.Read(buffer, Wait{Timeout: time.Hour}); string(buffer) != "ping" || err != nil {
		t.Errorf("got %q, %v", buffer, err)
	}
	_ = receiver.Close()
	_, err = device.Read(buffer, Wait{Timeout: time.Hour})
	wantError(t, err, "no device at /dev/gnss0")
}
