package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// node is a device file.
type node struct {
	path   string // with links resolved, as /proc shows it
	device uint64
	group  uint32
}

func nodeAt(path string) (node, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return node{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFCHR {
		return node{}, unix.ENOTTY
	}
	resolved, err := filepath.EvalSymlinks(path)
	return node{path: resolved, device: stat.Rdev, group: stat.Gid}, err
}

func (n node) isPty() bool {
	major := unix.Major(n.device)
	return major >= 136 && major <= 143
}

func (n node) groupName() string {
	id := strconv.FormatUint(uint64(n.group), 10)
	if group, err := user.LookupGroupId(id); err == nil {
		return group.Name
	}
	return id
}

// holders names the other processes that have n open, such as "gpsd (pid 412)". The maker of a pty, such as
// socat or a simulator, keeps it open without reading it, and is named only on request.
func holders(proc string, n node, makers bool) string {
	var names []string
	for _, pid := range namesIn(proc) {
		if id, err := strconv.Atoi(pid); err != nil || id == os.Getpid() {
			continue
		}
		if !holds(filepath.Join(proc, pid, "fd"), n, makers) {
			continue
		}
		if name := readLine(proc, pid, "comm"); name != "" {
			names = append(names, fmt.Sprintf("%s (pid %s)", name, pid))
		}
	}
	return strings.Join(names, " and ")
}

func holds(descriptors string, n node, makers bool) bool {
	found := false
	for _, fd := range namesIn(descriptors) {
		target, _ := os.Readlink(filepath.Join(descriptors, fd))
		if !makers && n.isPty() && filepath.Base(target) == "ptmx" {
			return false
		}
		found = found || target == n.path
	}
	return found
}

// namesIn lists a folder, which in /proc and /sys may be gone or hidden at any moment.
func namesIn(folder string) []string {
	entries, _ := os.ReadDir(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// readLine reads a file of /proc or /sys, which is empty if it is gone or hidden.
func readLine(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

// explain gives the cause and the cure of a failure to open or keep a port.
func explain(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENODEV), errors.Is(err, unix.ENXIO), errors.Is(err, unix.EIO):
		return fmt.Errorf("no device at %s: plug the receiver in, or run `gnssd devices` to find its name", path)
	case errors.Is(err, unix.ENOTTY):
		return fmt.Errorf("%s is not a serial port, a GNSS device or a FIFO: `gnssd devices` lists the ports, and `gnssd replay` reads a recording", path)
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("%s is not permitted to this service: allow it with DeviceAllow= in the unit, or pass it to the container", path)
	case errors.Is(err, unix.EACCES):
		return fmt.Errorf("no permission to open %s: %s", path, accessCure(path))
	case errors.Is(err, unix.EBUSY):
		return fmt.Errorf("%s is held by %s: stop it, or if it is gpsd read through it with gpsd://localhost", path, holderOf(path))
	}
	return fmt.Errorf("cannot use %s: %w", path, err)
}

func accessCure(path string) string {
	if n, err := nodeAt(path); err == nil && n.group != 0 && !n.isPty() {
		return fmt.Sprintf("add this user to its group with `sudo usermod -aG %s USER`, then log in again", n.groupName())
	}
	return "let the dialout group read and write it, and add this user to that group"
}

func holderOf(path string) string {
	if n, err := nodeAt(path); err == nil {
		for _, makers := range [...]bool{false, true} {
			if names := holders("/proc", n, makers); names != "" {
				return names
			}
		}
	}
	return "another program, often gpsd or ModemManager (`sudo gnssd devices` names it)"
}
