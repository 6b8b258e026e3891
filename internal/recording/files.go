package recording

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/recorder"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is one file of a recording.
type File struct {
	Path  string
	Bytes int64 // 0 for a pipe

	begins time.Time // zero if its beginning does not say
}

// List returns the files that paths name, with a folder's in its place, in the order of their first records.
// So rotated logs, whose names count backwards, are read forwards. What a folder holds that is no recording is noted.
func List(paths []string, note func(format string, args ...any)) ([]File, error) {
	var files []File
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular():
			files = append(files, File{Path: path})
		case err != nil:
			return nil, err
		case info.IsDir():
			inside, err := listFolder(path, note)
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		case !recorder.IsZonesCopy(info.Name()):
			file := File{Path: path, Bytes: info.Size()}
			if len(paths) > 1 {
				file.begins, _ = preview(path)
			}
			files = append(files, file)
		}
	}
	for i := 1; i < len(files); i++ {
		if files[i].begins.IsZero() {
			files[i].begins = files[i-1].begins // so that it stays behind that one
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.begins.Compare(b.begins) })
	return files, nil
}

func listFolder(dir string, note func(format string, args ...any)) (files []File, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || recorder.IsZonesCopy(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			note("%s is passed over: it is not a file", path)
		} else if begins, usable := preview(path); usable {
			files = append(files, File{path, info.Size(), begins})
		} else if info.Size() > 0 {
			note("%s is passed over: it does not begin like a recording", path)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no recording", dir)
	}
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(padNumbers(a.Path), padNumbers(b.Path)) })
	return files, nil
}

var number = regexp.MustCompile(`\d+`)

// padNumbers lets drive-9 sort before drive-10.
func padNumbers(name string) string {
	return number.ReplaceAllStringFunc(name, func(digits string) string { return fmt.Sprintf("%020s", digits) })
}

// previewBytes is how far into a file its first record is looked for.
const previewBytes = 1 << 20

var errPreviewed = errors.New("previewed")

// preview returns the time of a file's first dated record, and whether it is a recording at all.
// A file that cannot be read counts as one, so that the reason is told when its turn comes.
func preview(path string) (begins time.Time, usable bool) {
	file, err := os.Open(path)
	if err != nil {
		return begins, true
	}
	defer file.Close()
	note := func(t time.Time, assumed bool) {
		if begins.IsZero() && !assumed {
			begins = t
		}
	}
	p := NewPlayer(time.Time{}, Handler{
		Fix:   func(f *gnss.Fix) { note(f.Time, f.DateAssumed) },
		Event: func(e *record.Event) { note(e.Time, e.DateAssumed) },
		Note:  func(string, ...any) {},
	})
	in, kind, err := open(path, &progressReader{from: io.LimitReader(file, previewBytes), report: func(int) error {
		if begins.IsZero() {
			return nil
		}
		return errPreviewed
	}})
	if err != nil || kind == Segment { // a recorder numbers its files, as no clock can be trusted for that
		return begins, true
	}
	_ = p.play(path, in, kind)
	counts := p.decoder.Report()
	return begins, kind != Raw || counts.Sentences+counts.BinaryFrames > 0
}
