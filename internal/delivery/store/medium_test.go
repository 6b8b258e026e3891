package store

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMediumOf(t *testing.T) {
	link := filepath.Join(t.TempDir(), "state")
	if err := os.Symlink("/dev/shm", link); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]Medium{
		"/dev/shm": Memory, "/dev/shm/not/made/yet": Memory, link: Memory, link + "/below": Memory, "/proc/none": Lasting,
	} {
		if got := MediumOf(dir); got != want {
			t.Errorf("%s: %d, not %d", dir, got, want)
		}
	}
}

func TestFileSystemsThatATestCannotMount(t *testing.T) {
	const ramfs, overlay, ext4 = 0x858458f6, 0x794c7630, 0xef53 // from statfs(2)
	for magic, want := range map[uint32]Medium{ramfs: Memory, overlay: Overlay, ext4: Lasting} {
		if got := mediumOfType(magic); got != want || (got.Caution("state") == "") != (want == Lasting) {
			t.Errorf("%#x: %d, %q", magic, got, got.Caution("state"))
		}
	}
}
