package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/reader/source"
)

func TestDevicesTable(t *testing.T) {
	var out strings.Builder
	err := printDevices(&out, []source.Candidate{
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
	if err := printDevices(&out, nil); err != nil || !strings.Contains(out.String(), "No serial ports") {
		t.Errorf("with no ports, got %v, %q", err, &out)
	}
}

func TestDevicesAsJSON(t *testing.T) {
	var out strings.Builder
	cmd := devicesCommand()
	cmd.SetOut(&out)
	cmd.SetArgs([]string{"--json"})
	var ports []source.Candidate
	if err := cmd.Execute(); err != nil || json.Unmarshal([]byte(out.String()), &ports) != nil || ports == nil {
		t.Errorf("got %v, %q", err, &out)
	}
}
