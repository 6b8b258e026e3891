package sink

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/record"
)

// history returns a file's rotations, oldest first, and then the file.
func history(path string) []string {
	files := []string{read(path)}
	for n := 1; read(fmt.Sprintf("%s.%d", path, n)) != ""; n++ {
		files = append([]string{read(fmt.Sprintf("%s.%d", path, n))}, files...)
	}
	return files
}

func TestRotationKeepsTheNewestWithinTheSize(t *testing.T) {
	t.Parallel()
	for _, keep := range []int{0, 1, 3} {
		settings := fileSettings(filepath.Join(t.TempDir(), "out"))
		settings.MaxBytes, settings.Keep = 1000, keep
		lines := eventLines(60)
		deliver(t, open(t, settings), lines...)
		files := history(settings.Path)
		if len(files) != keep+1 || !strings.HasSuffix(text(lines...), strings.Join(files, "")) {
			t.Fatalf("keep %d left %q", keep, files)
		}
		for _, content := range files {
			if len(content) > 1000 || !strings.HasPrefix(content, `{"type"`) || !strings.HasSuffix(content, "}\n") {
				t.Errorf("a file holds %q", content)
			}
		}
	}
}

func TestSinksShareRotation(t *testing.T) {
	slow(t)
	t.Parallel()
	settings := fileSettings(filepath.Join(t.TempDir(), "out"))
	settings.MaxBytes, settings.Keep = 8000, 1000 // some records are longer than a whole file
	writeTogether(t, &destination{settings: settings})
	wantEachInOrder(t, strings.Join(history(settings.Path), ""))
}

func TestRotationLeavesALinkInPlace(t *testing.T) {
	t.Parallel()
	link, target := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "out")
	check(t, os.Symlink(target, link))
	settings := fileSettings(link)
	settings.MaxBytes = 1
	deliver(t, open(t, settings), eventLines(3)...)
	if files := history(target); len(files) != 3 || read(link) != text(eventLine(2, "yard")) {
		t.Fatalf("got %q", files)
	}
	if info, err := os.Stat(target); err != nil || info.Mode().Perm()&0o027 != 0 {
		t.Fatalf("mode %v, %v", info, err)
	}
}

func TestFileFollowsAnotherRotator(t *testing.T) {
	t.Parallel()
	for name, disturb := range map[string]func(path string) error{
		"renamed":        func(path string) error { return os.Rename(path, path+".old") },
		"replaced":       func(path string) error { write(t, path+".new", ""); return os.Rename(path+".new", path) },
		"truncated":      func(path string) error { return os.Truncate(path, 0) },
		"folder removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		path := filepath.Join(t.TempDir(), "logs", "out")
		s := open(t, fileSettings(path))
		deliver(t, s, fixLine(1))
		check(t, disturb(path))
		deliver(t, s, fixLine(2))
		if got := read(path); got != text(fixLine(2)) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func afterRestart(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "out")
	write(t, path, content)
	s := open(t, fileSettings(path))
	check(t, s.Ready(t.Context()))
	check(t, s.Close())
	return read(path)
}

func TestTornRecordIsCut(t *testing.T) {
	t.Parallel()
	whole := text(fixLine(1))
	lines := []record.Line{fixLine(2), record.Status{What: record.WhatSink}.Line()}
	for _, kind := range []record.Type{record.TypeEnter, record.TypeExit, record.TypeDwell, record.TypeGap} {
		lines = append(lines, (&record.Event{Type: kind, ID: "e1", Properties: []byte(`{"a":{}}`)}).Line())
	}
	for _, line := range lines {
		for n := range len(line.JSON) - 1 {
			for _, zeros := range []string{"", "\x00\x00\x00"} {
				if torn := string(line.JSON[:n]) + zeros; debrisAtEnd([]byte(whole+torn)) != len(torn) {
					t.Fatalf("%q was not cut", torn)
				}
			}
		}
	}
	for content, want := range map[string]string{
		whole + whole[:40]:                 whole,
		whole[:40]:                         "",
		"my notes\n" + whole[:40]:          "my notes\n",
		whole + strings.Repeat("\x00", 99): whole,
	} {
		if got := afterRestart(t, content); got != want {
			t.Errorf("%q became %q", content, got)
		}
	}
}

func TestOtherTextIsOnlyEnded(t *testing.T) {
	t.Parallel()
	for _, content := range []string{
		"my notes",
		text(fixLine(1)) + "# checked up to here",
		strings.TrimSuffix(text(fixLine(1)), "\n"),
		`{"type":"FeatureCollection","features":[`,
		"int main()\n{",
		"h\x00i\x00\n\x00",
		"x" + strings.Repeat("\x00", maxTail),
	} {
		if got := afterRestart(t, content); got != content+"\n" {
			t.Errorf("%.80q became %.80q", content, got)
		}
	}
}

func FuzzDebrisIsAtMostTheLastLine(f *testing.F) {
	f.Add([]byte("a\n{\"type\":\"fix\",\"consumer\":\"m\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		kept := len(content) - debrisAtEnd(content)
		if kept < len(content) && (kept != bytes.LastIndexByte(content, '\n')+1 || content[kept] != '{' && content[kept] != 0) {
			t.Fatalf("cut %q from %q", content[kept:], content)
		}
	})
}

// A limit on file size fails a write midway, as a full disk does. It binds the whole process, so this test runs alone.
func TestFullDiskLeavesWholeLines(t *testing.T) {
	const room = 1 << 20
	var usual unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	for _, kind := range []string{"file", "stdout-file"} {
		d, lines := destinations[kind](t), eventLines(8000)
		s, done := d.open(t), 0

		check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: usual.Max}))
		var err error
		for taken := 0; err == nil; done += taken {
			taken, err = attempt(t.Context(), s, lines[done:]...)
		}
		check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual))

		wantError(t, err, "file too large")
		want := text(lines[:done]...)
		if kind == "file" {
			d.await(t, want)
		} else {
			want += text(lines[done]) // stdout is never truncated, so the line is finished instead
		}
		deliver(t, s, lines[done:]...)
		d.await(t, want+text(lines[done:]...))
	}
}

func TestDescriptorsAreNeitherRotatedNorTruncated(t *testing.T) {
	t.Parallel()
	torn := text(fixLine(1))[:40]
	for _, isStdout := range []bool{true, false} {
		d := redirectedDestination(t)
		file := d.stdout
		_, err := file.WriteString(torn)
		check(t, err)
		d.settings = fileSettings(fmt.Sprintf("/dev/fd/%d", file.Fd()))
		d.settings.MaxBytes = 1
		if !isStdout {
			d.stdout = nil
		}
		deliver(t, d.open(t), eventLines(3)...)
		d.await(t, torn+text(eventLines(3)...))
	}
}

func TestPathToStdoutWorksWhereItCannotBeReopened(t *testing.T) {
	t.Parallel()
	d := socketDestination(t)
	d.settings = fileSettings(fmt.Sprintf("/dev/fd/%d", d.stdout.Fd()))
	deliver(t, d.open(t), fixLine(1))
	d.await(t, text(fixLine(1)))
}

func TestDeviceIsNotRotated(t *testing.T) {
	t.Parallel()
	master, slave := terminal(t)
	link := filepath.Join(t.TempDir(), "port")
	check(t, os.Symlink(slave.Name(), link))
	d := stdoutTo(t, master, nil)
	d.settings = fileSettings(link)
	d.settings.MaxBytes = 1
	deliver(t, d.open(t), eventLines(3)...)
	d.await(t, text(eventLines(3)...))
}
