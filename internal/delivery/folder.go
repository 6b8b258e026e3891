package delivery

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/system/wake"
)

// folderEvents leaves out plain writes, or each entry of a log would wake the watcher. fsnotify cannot leave them out,
// so inotify is used directly.
const folderEvents = unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_MOVED_FROM | unix.IN_DELETE | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// folderPause follows each look at the folder. A look may itself change the folder, and would otherwise wake the next.
const folderPause = 250 * time.Millisecond

// tendFolder notices what others have done in the state folder, until ctx ends. It is a goroutine of its own because
// it waits for the disk.
func (o *Outbox) tendFolder(ctx context.Context) {
	watcher, err := watchFolder(o.options.Watch, o.folderChanged)
	if err != nil {
		o.store.Warn(fmt.Sprintf("state_dir cannot be watched, so 'gnssd resend' needs a restart and 'gnssd skip' fails: %v; "+
			"raise fs.inotify.max_user_instances", err))
	}
	defer watcher.close()
	for {
		watcher.renew()
		o.store.Check()
		o.setAside.refresh()
		o.answerRequests()
		o.passOnSkips()
		o.setAsideChanged.Send()
		select {
		case <-time.After(folderPause):
		case <-ctx.Done():
			return
		}
		select {
		case <-o.folderChanged:
		case <-ctx.Done():
			return
		}
	}
}

// folderWatcher signals when a file in the state folder has been made, replaced or removed. The zero value
// watches nothing.
type folderWatcher struct {
	path    string
	fd      int
	file    *os.File
	reading sync.WaitGroup
}

func watchFolder(path string, changed wake.Signal) (*folderWatcher, error) {
	if path == "" {
		return &folderWatcher{}, nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return &folderWatcher{}, err
	}
	w := &folderWatcher{path: path, fd: fd, file: os.NewFile(uintptr(fd), "inotify")}
	w.reading.Go(func() {
		events := make([]byte, 4096)
		for {
			if _, err := w.file.Read(events); err != nil {
				return
			}
			changed.Send()
		}
	})
	return w, nil
}

// renew watches the folder that now has the path. While there is none, this fails, and the store signals once
// it has made the folder again.
func (w *folderWatcher) renew() {
	if w.file != nil {
		_, _ = unix.InotifyAddWatch(w.fd, w.path, folderEvents)
	}
}

func (w *folderWatcher) close() {
	if w.file != nil {
		_ = w.file.Close()
		w.reading.Wait()
	}
}
