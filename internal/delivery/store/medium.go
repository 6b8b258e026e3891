package store

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Medium is what a folder is kept on, as far as that bears on whether it outlasts a power-off.
type Medium int

// A medium that cannot be identified counts as Lasting.
const (
	Lasting Medium = iota
	Memory         // tmpfs or ramfs
	Overlay        // an overlay, whose upper layer may be on a disk or in memory
)

// MediumOf returns the medium of a folder, or the one that it would be made on.
func MediumOf(dir string) Medium {
	var system unix.Statfs_t
	err := unix.Statfs(dir, &system)
	parent := filepath.Dir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		return MediumOf(parent)
	}
	return mediumOfType(uint32(system.Type)) // The type is signed on 32-bit machines.
}

func mediumOfType(magic uint32) Medium {
	switch magic {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		return Memory
	case unix.OVERLAYFS_SUPER_MAGIC:
		return Overlay
	}
	return Lasting
}

// Caution says what a state folder on this medium may lose, and what to do. It is empty for Lasting.
func (m Medium) Caution(dir string) string {
	const loses = "undelivered events, spools, open visits and the gateway's id"
	switch m {
	case Memory:
		return "state_dir " + dir + " is in memory (tmpfs or ramfs), so each power-off loses " + loses + "; set it to a folder on a disk"
	case Overlay:
		return "state_dir " + dir + " is on an overlay; if that is a container's, or has its upper layer in memory, " +
			loses + " go with it, so use a volume or a data partition"
	}
	return ""
}
