package source

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Candidate is a serial port that a receiver may be on.
type Candidate struct {
	Path   string `json:"path"`
	Stable string `json:"stable_name"`       // what to configure: a name that survives a replug, where there is one
	Driver string `json:"driver,omitempty"`  // the kernel's
	USBID  string `json:"usb_id,omitempty"`  // vendor:product
	Label  string `json:"label,omitempty"`   // the maker and product, as the device states them
	HeldBy string `json:"held_by,omitempty"` // the programs that have it open, as far as this user can see
	// NeedsGroup is the group that this user lacks to open it.
	NeedsGroup string `json:"needs_group,omitempty"`
	// Console says that the kernel writes its messages to it.
	Console bool `json:"console,omitempty"`
}

// Candidates lists the serial ports of the system under root, USB ones first. It opens none, as the library's own list
// would: opening a port raises DTR, which resets some devices.
func Candidates(root string) []Candidate {
	class := filepath.Join(root, "sys/class/tty")
	consoles := strings.Fields(readLine(class, "console/active"))
	stable := stableNames(root)
	found := []Candidate{}
	for _, name := range namesIn(class) {
		device, err := filepath.EvalSymlinks(filepath.Join(class, name, "device"))
		// Terminals have no device, and a UART of type 0 is a slot with no chip in it.
		if (err != nil && !strings.HasPrefix(name, "rfcomm")) || readLine(class, name, "type") == "0" {
			continue
		}
		c := Candidate{Path: "/dev/" + name, Console: slices.Contains(consoles, name)}
		c.Stable = cmp.Or(stable[name], c.Path)
		c.describe(device)
		if n, err := nodeAt(filepath.Join(root, c.Path)); err == nil {
			c.HeldBy = holders(filepath.Join(root, "proc"), n, false)
			if unix.Access(n.path, unix.R_OK|unix.W_OK) != nil {
				c.NeedsGroup = n.groupName()
			}
		}
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b Candidate) int { return min(len(b.USBID), 1) - min(len(a.USBID), 1) })
	return found
}

// describe climbs from a port's folder in sysfs to its driver, and on to the USB device that it is part of.
func (c *Candidate) describe(device string) {
	for ; len(device) > 1; device = filepath.Dir(device) {
		// Since Linux 6.5, two layers of the serial core stand between a UART and its driver.
		driver, err := os.Readlink(filepath.Join(device, "driver"))
		if err == nil && c.Driver == "" && !strings.Contains(driver, "serial-base") {
			c.Driver = filepath.Base(driver)
		}
		if vendor := readLine(device, "idVendor"); vendor != "" {
			c.USBID = vendor + ":" + readLine(device, "idProduct")
			c.Label = strings.TrimSpace(readLine(device, "manufacturer") + " " + readLine(device, "product"))
			return
		}
	}
}

// stableNames maps a port's name to its best link: by-id follows the device, by-path the socket that it is in, and
// the Raspberry Pi's serial0 the pins.
func stableNames(root string) map[string]string {
	best := map[string]string{}
	for _, folder := range []struct{ path, prefix string }{
		{"/dev/serial/by-id", ""}, {"/dev/serial/by-path", ""}, {"/dev", "serial"},
	} {
		for _, name := range namesIn(filepath.Join(root, folder.path)) {
			target, err := os.Readlink(filepath.Join(root, folder.path, name))
			if port := filepath.Base(target); err == nil && strings.HasPrefix(name, folder.prefix) && best[port] == "" {
				best[port] = filepath.Join(folder.path, name)
			}
		}
	}
	return best
}
