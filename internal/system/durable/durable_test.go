package durable_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gnssd/gnssd/internal/system/durable"
	"github.com/gnssd/gnssd/internal/system/durable/durabletest"
)

func TestAPowerCutLeavesTheOldContentOrTheNew(t *testing.T) {
	before, after := bytes.Repeat([]byte("old "), 100), bytes.Repeat([]byte("new "), 200)
	random := rand.New(rand.NewPCG(1, 1))
	disk := durabletest.New(map[string][]byte{"file": before})
	cutPower := func(allowed ...[]byte) {
		for range 100 {
			got := disk.Cut(random)["file"]
			if !slices.ContainsFunc(allowed, func(want []byte) bool { return bytes.Equal(got, want) }) {
				t.Fatalf("a power cut left %q", got)
			}
		}
	}
	disk.OnChange = func() { cutPower(before, after) }
	if err := durable.WriteFile(disk, "draft", "file", after); err != nil {
		t.Fatal(err)
	}
	cutPower(after)
}

func TestAFailedReplacementLeavesOnlyTheOldFile(t *testing.T) {
	folder := durable.Folder{Path: t.TempDir()}
	if err := durable.WriteFile(folder, "draft", "file", []byte("old")); err != nil {
		t.Fatal(err)
	}
	failure := errors.New("the source has changed")
	err := durable.Replace(folder, "draft", "file", func(w io.Writer) error {
		_, _ = io.WriteString(w, "half")
		return failure
	})
	names, _ := folder.List()
	content, _ := durable.ReadFile(folder, "file")
	if !errors.Is(err, failure) || !slices.Equal(names, []string{"file"}) || string(content) != "old" {
		t.Errorf("%v, and the folder holds %v with %q", err, names, content)
	}
	info, err := os.Stat(filepath.Join(folder.Path, "file"))
	if err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
}
