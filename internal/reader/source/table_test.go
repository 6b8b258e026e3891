package source

import (
	"strings"
	"testing"
)

func TestTheTableOfPorts(t *testing.T) {
	var out strings.Builder
	err := WriteTable(&out, []Candidate{
		{Path: "/dev/ttyACM0", Stable: "/dev/serial/by-id/ublox", USBID: "1546:01a8", Label: "u-blox\x1b", HeldBy: "gpsd (pid 4)", NeedsGroup: "dialout"},
		{Path: "/dev/ttyS0", Stable: "/dev/ttyS0", Driver: "serial", Console: true},
	})
	want := `DEVICE                   PORT          HARDWARE           NOTES
/dev/serial/by-id/ublox  /dev/ttyACM0  u-blox  1546:01a8  held by gpsd (pid 4); needs group dialout
/dev/ttyS0               /dev/ttyS0    serial             kernel console
`
	if err != nil || out.String() != want {
		t.Errorf("got %v\n%s", err, &out)
	}
	out.Reset()
	if err := WriteTable(&out, nil); err != nil || !strings.Contains(out.String(), "No serial ports") {
		t.Errorf("with no ports, got %v, %q", err, &out)
	}
}
