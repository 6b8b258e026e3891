package sink

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// maxReopens bounds how often one Write chases a path that keeps naming another file.
const maxReopens = 100

// fileSink writes to whatever its path names at the moment: a logFile or a stream.
type fileSink struct {
	settings config.Sink
	syncAll  bool
	isStream bool // stays set, so that a FIFO that is removed for a while is not replaced by a file
	current  Sink // nil while closed
}

func openFile(c config.Sink, env Environment) (Sink, error) {
	if named, err := os.Stat(c.Path); err == nil && c.Path != os.DevNull {
		for _, standard := range []*os.File{env.Stdout, os.Stderr} {
			if info, err := standard.Stat(); err == nil && os.SameFile(named, info) {
				return inheritStream(standard, c.Path)
			}
		}
	}
	return &fileSink{settings: c, syncAll: env.Spool, isStream: isSystemPath(c.Path)}, nil
}

// isSystemPath reports whether path is a device or somebody's descriptor, such as /dev/fd/3, whatever it leads to.
func isSystemPath(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
}

func (f *fileSink) open() (err error) {
	if f.current != nil {
		return nil
	}
	if info, err := os.Stat(f.settings.Path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		f.isStream = true
	}
	if f.isStream {
		f.current, err = openStream(f.settings.Path)
	} else {
		f.current, err = openLogFile(f.settings, f.syncAll)
	}
	return err
}

func (f *fileSink) Batch() int {
	if f.isStream {
		return streamBatch
	}
	return logFileBatch
}

func (f *fileSink) Ready(ctx context.Context) error {
	if err := f.open(); err != nil {
		return err
	}
	err := f.current.Ready(ctx)
	f.closeAfter(ctx, err)
	return err
}

func (f *fileSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	for range maxReopens {
		if err := f.open(); err != nil {
			return 0, err
		}
		taken, err := f.current.Write(ctx, lines)
		f.closeAfter(ctx, err)
		if !errors.Is(err, errMoved) {
			return taken, err
		}
	}
	return 0, errMoved
}

// closeAfter lets the next call start afresh after a failure. A caller that gives up is no failure,
// and closing a FIFO then would end its reader.
func (f *fileSink) closeAfter(ctx context.Context, err error) {
	if err != nil && !errors.Is(err, ctx.Err()) {
		_ = f.Close() // The failure that led to this says more.
	}
}

func (f *fileSink) Close() error {
	if f.current == nil {
		return nil
	}
	err := f.current.Close()
	f.current = nil
	return err
}
