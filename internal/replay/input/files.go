package input

import (
	"cmp"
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
	"github.com/gnssd/gnssd/internal/replay/recorder"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is one file of the input.
type File struct {
	Path  string
	Bytes int64 // 0 for a pipe

	kind   kind
	begins time.Time // zero if its beginning does not say
	order  time.Time // begins, or else that of the file before
}

// List returns the files that paths name, with a folder's in its place, in the order of their first records.
// So rotated logs, whose names count backwards, are read forwards. Whatever else a folder holds is noted.
func List(paths []string, note func(format string, args ...any)) ([]File, error) {
	var files []File
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == Stdin:
			files = append(files, File{Path: path})
		case err != nil:
			return nil, err
		case info.IsDir():
			inside, err := listFolder(path, note)
			if err != nil {
				return nil, err
			}
			files = append(files, inside...)
		case !info.Mode().IsRegular():
			files = append(files, File{Path: path}) // A pipe can be read only once, so it gets no preview.
		case !recorder.IsZonesCopy(info.Name()):
			file := File{Path: path, Bytes: info.Size()}
			if len(paths) > 1 {
				file.preview(files)
			}
			files = append(files, file)
		}
	}
	var order time.Time
	for i := range files {
		order = cmp.Or(files[i].begins, order)
		files[i].order = order
	}
	slices.SortStableFunc(files, func(a, b File) int { return a.order.Compare(b.order) })
	return withoutCopies(files), nil
}

// withoutCopies keeps each segment once, where copies of a recording overlap. The longest was copied last.
func withoutCopies(files []File) (kept []File) {
	places := map[string]int{}
	for _, file := range files {
		name := filepath.Base(file.Path)
		i, met := places[name]
		if !met || !recorder.IsSegmentName(name) {
			places[name] = len(kept)
			kept = append(kept, file)
		} else if file.Bytes > kept[i].Bytes {
			kept[i] = file
		}
	}
	return kept
}

// Name returns what messages call the file.
func (f *File) Name() string {
	if f.Path == Stdin {
		return "standard input"
	}
	return f.Path
}

func listFolder(dir string, note func(format string, args ...any)) (files []File, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return strings.Compare(padNumbers(a.Name()), padNumbers(b.Name())) })
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || recorder.IsZonesCopy(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			note("%s is passed over: it is not a file", path)
			continue
		}
		file := File{Path: path, Bytes: info.Size()}
		usable := file.preview(files)
		if usable {
			files = append(files, file)
		} else if info.Size() > 0 {
			note("%s is passed over: it does not begin like a recording", path)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no recording", dir)
	}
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

// preview finds the time of the file's first dated record, and reports whether a replay can use it at all.
// A file that cannot be read counts as usable, so that the reason is told when its turn comes.
func (f *File) preview(before []File) (usable bool) {
	file, err := os.Open(f.Path)
	if err != nil {
		return true
	}
	defer file.Close()
	stopOnceFound := func(int) error {
		if f.begins.IsZero() {
			return nil
		}
		return errPreviewed
	}
	in, kind, err := unpack(f.Path, &progressReader{from: io.LimitReader(file, previewBytes), report: stopOnceFound})
	f.kind = kind
	if err != nil {
		return true
	}
	// A recorder numbers its segments, as no clock can be trusted for that. Only the first is placed by its time.
	if len(before) > 0 && f.continues(before[len(before)-1]) {
		return true
	}
	var p *Player
	found := func(t time.Time, assumed bool) {
		if f.begins.IsZero() && !assumed {
			f.begins = t
			p.previewed = !t.IsZero()
		}
	}
	p = NewPlayer(time.Time{}, Handler{
		Fix:     func(fix *gnss.Fix) { found(fix.Time, fix.DateAssumed) },
		Event:   func(e *record.Event) { found(e.Time, e.DateAssumed) },
		Note:    func(string, ...any) {},
		Start:   func(Setup, map[string][]byte) {},
		Rezone:  func(Setup) {},
		Dropped: func(uint64) {},
	})
	_ = p.play(f.Path, in, kind) // A fault comes again when the file is played, and is told then.
	counts := p.decoder.Report()
	return kind != rawKind || counts.Sentences+counts.BinaryFrames > 0
}

// continues reports whether both files are segments of one recording.
func (f *File) continues(before File) bool {
	return f.kind == segmentKind && before.kind == segmentKind && filepath.Dir(f.Path) == filepath.Dir(before.Path)
}
