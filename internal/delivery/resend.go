package delivery

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	requestPrefix = "request-"
	// resendSyncBytes bounds the memory that resent records take on their way to the log.
	resendSyncBytes  = 256 << 10
	resendSyncWithin = 5 * time.Second
)

// Request asks the daemon to resend or to discard a sink's records. It is an empty file in the state folder, whose
// name says what is asked. So only the daemon changes the state, and a request can be left while it is not running.
type Request struct {
	SinkName
	Discard bool
}

func (r Request) file() string {
	query := url.Values{"consumer": {r.Consumer}, "sink": {r.Sink}}
	if r.Discard {
		query.Set("discard", "yes")
	}
	return requestPrefix + query.Encode()
}

func parseRequest(file string) (Request, bool) {
	query, _ := url.ParseQuery(strings.TrimPrefix(file, requestPrefix)) // A name that is no query fails the comparison below.
	r := Request{SinkName: SinkName{Consumer: query.Get("consumer"), Sink: query.Get("sink")}, Discard: query.Has("discard")}
	return r, r.file() == file
}

// KeptIn counts the records that are set aside in a state folder.
func KeptIn(dir string) (Kept, error) {
	counts, _, err := countSetAside(durable.Folder{Path: dir})
	return counts, err
}

// Leave puts the request in a state folder, in place of any other for that sink, and returns its path.
// The file goes once the request has been met.
func (r Request) Leave(dir string) (path string, err error) {
	opposite := Request{SinkName: r.SinkName, Discard: !r.Discard}
	_ = os.Remove(filepath.Join(dir, opposite.file())) // Usually there is none.
	path = filepath.Join(dir, r.file())
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return "", err
	}
	return path, durable.Folder{Path: dir}.Sync()
}

// renameRequests has the requests among files follow their sinks to new names. It removes every old file before it
// makes a new one, since two sinks may have exchanged names.
func renameRequests(disk durable.Disk, files []string, renamed map[SinkName]SinkName) error {
	var moved []Request
	for _, file := range files {
		request, isRequest := parseRequest(file)
		name, isRenamed := renamed[request.SinkName]
		if !isRequest || !isRenamed {
			continue
		}
		if err := disk.Remove(file); err != nil {
			return err
		}
		request.SinkName = name
		moved = append(moved, request)
	}
	for _, request := range moved {
		file, err := disk.Create(request.file())
		if err != nil {
			return err
		}
		if err := file.Close(); err != nil {
			return err
		}
	}
	return nil
}

// answerRequests meets each request in the folder. While the store is failing they wait.
func (o *Outbox) answerRequests() {
	files, _ := o.store.Disk.List() // The next look tries again.
	for _, file := range files {
		request, isRequest := parseRequest(file)
		if !isRequest || o.store.Report().Error != "" {
			continue
		}
		if err := o.answer(request); err != nil {
			o.store.Warn(fmt.Sprintf("'gnssd resend' failed for sink %s: %v; run it again, and restart gnssd to clear this warning", request, err))
		}
		_ = o.store.Disk.Remove(file) // A request that stays finds nothing left to do.
	}
}

// answer takes the sink's records out of the file only once the logs have them, so a crash costs only repeats.
func (o *Outbox) answer(request Request) error {
	unsynced := 0
	syncLogs := func() error {
		unsynced = 0
		return o.store.Sync(resendSyncWithin)
	}
	edit := func(out io.Writer, k keptLine) error {
		leaves := k.SinkName == request.SinkName
		if leaves && !request.Discard {
			leaves = o.resend(k)
		}
		if !leaves {
			_, err := out.Write(k.text)
			return err
		}
		unsynced += len(k.text)
		if unsynced < resendSyncBytes {
			return nil
		}
		return syncLogs()
	}
	return o.setAside.rewrite(edit, syncLogs)
}

// resend queues a record again if its sink still takes such records, and reports whether the file is done with it.
func (o *Outbox) resend(k keptLine) bool {
	i := slices.IndexFunc(o.senders, func(s *sender) bool { return s.name() == k.SinkName })
	if i < 0 {
		return false
	}
	s := o.senders[i]
	r := k.parsed
	switch {
	case r.Event != nil && s.events != nil:
		o.store.Events.Append(k.Queued, nil, store.Addition{Data: markResent(r.JSON, r.Event.Resent), To: []*store.Cursor{s.events}})
	case r.Fix != nil && s.fixes != nil:
		s.consumer.spool.add(k.Queued, store.Addition{Data: markResent(r.JSON, r.Fix.Resent), To: []*store.Cursor{s.fixes}})
	default:
		return r.Status != nil // Format 1 set statuses aside too, and they are of no use by now.
	}
	return true
}

// markResent adds "resent" to a record, unless it is marked already. It edits the text, because encoding the record
// again would bring back what `fields` left out.
func markResent(text []byte, marked bool) []byte {
	var line bytes.Buffer
	_ = json.Compact(&line, text) // The text has been parsed, so it is sound, but a user may have added spaces.
	if !marked {
		line.Truncate(line.Len() - len("}"))
		line.WriteString(`,"resent":true}`)
	}
	return append(line.Bytes(), '\n')
}
