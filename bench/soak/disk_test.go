package soak

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/rig"
)

// disk is a small ext4 of the soak's own for the state folder, so that it can be filled and can lose power.
type disk struct {
	tb           testing.TB
	image, mount string
}

// newDisk needs root. Without, it returns nil, and the folder is an ordinary one.
func newDisk(tb testing.TB, mount string) *disk {
	d := &disk{tb, filepath.Join(tb.TempDir(), "disk"), mount}
	rig.Check(tb, os.Mkdir(mount, 0o700))
	if os.Geteuid() != 0 {
		tb.Log("not root, so there will be no power cut and no full disk")
		return nil
	}
	d.run("mkfs.ext4", "-q", "-m", "0", d.image, "256M")
	d.run("mount", "-o", "loop", d.image, mount)
	tb.Cleanup(func() { d.run("umount", mount) })
	return d
}

func (d *disk) run(command ...string) {
	d.tb.Helper()
	if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		d.tb.Fatalf("%q: %v: %s", command, err, out)
	}
}

// open opens the mounted folder, and makes sure that it is the soak's own file system and not the one beneath.
func (d *disk) open() *os.File {
	var own, beneath unix.Stat_t
	folder, err := os.Open(d.mount)
	rig.Check(d.tb, err)
	rig.Check(d.tb, unix.Fstat(int(folder.Fd()), &own))
	rig.Check(d.tb, unix.Stat(filepath.Dir(d.mount), &beneath))
	if own.Dev == beneath.Dev {
		d.tb.Fatal("the disk is not mounted")
	}
	return folder
}

// cutPower has ext4 stop at once and forget all that was not synced.
func (d *disk) cutPower() {
	const shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH
	folder := d.open()
	defer folder.Close()
	rig.Check(d.tb, unix.IoctlSetPointerInt(int(folder.Fd()), shutdown, withoutFlushing))
}

func (d *disk) restorePower() {
	d.run("umount", d.mount)
	d.run("mount", "-o", "loop", d.image, d.mount)
}

func (d *disk) fill() {
	d.open().Close()
	filler, err := os.Create(filepath.Join(d.mount, "filler"))
	rig.Check(d.tb, err)
	defer filler.Close()
	for size, step := int64(0), int64(16<<20); step >= 1024; {
		if unix.Fallocate(int(filler.Fd()), 0, size, step) == nil {
			size += step
		} else {
			step /= 2
		}
	}
}

// free syncs, or a power cut would bring the filler back.
func (d *disk) free() {
	rig.Check(d.tb, os.Remove(filepath.Join(d.mount, "filler")))
	folder := d.open()
	defer folder.Close()
	rig.Check(d.tb, folder.Sync())
}

// damage flips a byte near the end of what one of the stored files holds, where the backlog is.
func (s *soak) damage() {
	var paths []string
	rig.Check(s, filepath.WalkDir(s.daemon.Path("state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "gateway-id" && filepath.Base(filepath.Dir(path)) != "layers" {
			paths = append(paths, path)
		}
		return err
	}))
	path := paths[s.random.IntN(len(paths))]
	data, err := os.ReadFile(path)
	rig.Check(s, err)
	used := len(data)
	for used > 0 && data[used-1] == 0 {
		used--
	}
	if used > 0 {
		data[used-1-s.random.IntN(min(used, 2000))] ^= 0x55
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_SYNC, 0)
		rig.Check(s, err)
		defer file.Close()
		_, err = file.Write(data)
		rig.Check(s, err)
	}
}
