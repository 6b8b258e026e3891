package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	logFileBatch     = 256
	logFileWriteSize = 256 << 10
)

// errMoved says that a logFile's path names another file by now, or none, and that nothing was written.
var errMoved = errors.New("the file keeps being moved or replaced")

// logFile appends to one regular file until it is rotated, by this sink or by anybody else.
type logFile struct {
	settings config.Sink
	syncAll  bool
	file     *os.File
	info     fs.FileInfo
	target   string // the path with its links followed, so that rotation leaves a link in place
	shared   *shared
	buffer   []byte

	mended       bool
	folderSynced bool
}

func openLogFile(c config.Sink, syncAll bool) (Sink, error) {
	if err := os.MkdirAll(filepath.Dir(c.Path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(c.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	target, err := filepath.EvalSymlinks(c.Path)
	if err != nil {
		target = c.Path // The file has been moved already, as Write will find.
	}
	return &logFile{settings: c, syncAll: syncAll, file: file, info: info, target: target, shared: share(info)}, nil
}

func (l *logFile) Batch() int { return logFileBatch }

// Ready mends the file, once. It takes a turn for that, since a line that another sink is writing looks torn too.
func (l *logFile) Ready(ctx context.Context) error {
	if l.mended {
		return ctx.Err()
	}
	if err := l.shared.takeTurn(ctx); err != nil {
		return err
	}
	defer l.shared.endTurn()
	err := mendTail(l.file)
	l.mended = err == nil
	return err
}

func (l *logFile) Write(ctx context.Context, lines []record.Line) (int, error) {
	if err := l.Ready(ctx); err != nil {
		return 0, err
	}
	taken, err := l.append(ctx, lines)
	if taken > 0 && (l.syncAll || slices.ContainsFunc(lines[:taken], isEvent)) {
		if err := l.sync(); err != nil { // The turn is over, so that other consumers do not wait for the disk.
			return 0, err
		}
	}
	return taken, err
}

func (l *logFile) append(ctx context.Context, lines []record.Line) (int, error) {
	if err := l.shared.takeTurn(ctx); err != nil {
		return 0, err
	}
	defer l.shared.endTurn()

	named, err := os.Stat(l.settings.Path)
	if err != nil || !os.SameFile(named, l.info) {
		return 0, errMoved
	}
	room := l.settings.MaxBytes - named.Size()
	if named.Size() > 0 && room < int64(len(lines[0].JSON)) {
		if err := rotate(l.target, l.settings.Keep); err != nil {
			return 0, fmt.Errorf("cannot rotate: %w", err)
		}
		return 0, errMoved
	}

	lines = leading(lines, min(room, logFileWriteSize))
	l.buffer = appendLines(l.buffer[:0], lines)
	n, err := l.file.Write(l.buffer)
	whole, torn := wholeLines(lines, n)
	if torn > 0 {
		// Should this fail too, the file is mended when it is next opened.
		if end, err := l.file.Seek(0, io.SeekCurrent); err == nil {
			_ = l.file.Truncate(end - int64(torn))
		}
	}
	return whole, err
}

// sync makes what was written survive a power cut, along with the file's name.
func (l *logFile) sync() error {
	if err := l.file.Sync(); err != nil {
		return err
	}
	if l.folderSynced {
		return nil
	}
	err := durable.Folder{Path: filepath.Dir(l.target)}.Sync()
	// A folder that may not be read, or whose file system cannot sync one, still holds records well enough.
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EINVAL) {
		return err
	}
	l.folderSynced = true
	return nil
}

func (l *logFile) Close() error {
	l.shared.leave()
	return l.file.Close()
}

// rotate renames path to path.1, path.1 to path.2 and so on, up to the first free name or over path.keep.
func rotate(path string, keep int) error {
	if keep == 0 {
		return os.Remove(path)
	}
	names := []string{path}
	for n := 1; n <= keep; n++ {
		names = append(names, fmt.Sprintf("%s.%d", path, n))
		if _, err := os.Lstat(names[n]); err != nil {
			break
		}
	}
	for n := len(names) - 1; n > 0; n-- {
		if err := os.Rename(names[n-1], names[n]); err != nil {
			return err
		}
	}
	return nil
}
