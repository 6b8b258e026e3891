package delivery

import (
	"bytes"
	"cmp"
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
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/system/durable"
)

const (
	requestPrefix = "request-"
	// resendSyncBytes bounds the memory that resent records take on their way to the log.
	resendSyncBytes  = 256 << 10
	resendSyncWithin = 5 * time.Second
)

// Request asks the daemon to resend or to discard a sink's records. It is an empty file in the state folder that says
// all by its name, so the daemon alone changes the state, whoever asks and whether or not it is running yet.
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
	query, _ := url.ParseQuery(strings.TrimPrefix(file, requestPrefix)) // whatever is no query is no request
	r := Request{SinkName{query.Get("consumer"), query.Get("sink")}, query.Has("discard")}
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
	_ = os.Remove(filepath.Join(dir, Request{r.SinkName, !r.Discard}.file())) // usually there is none
	path = filepath.Join(dir, r.file())
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return "", err
	}
	return path, durable.Folder{Path: dir}.Sync()
}

func (o *Outbox) answerRequests() {
	files, _ := o.store.Disk.List() // the next tick tries again
	for _, file := range files {
		if r, ok := parseRequest(file); ok && o.store.Report().Error == "" {
			if err := o.answer(r); err != nil {
				o.store.Warn(fmt.Sprintf("'gnssd resend' failed for sink %s: %v; run it again, and restart gnssd to clear this warning", r, err))
			}
			_ = o.store.Disk.Remove(file) // one that stays finds nothing left to do
		}
	}
}

// answer takes the sink's records out of the file only once the logs have them, so a crash costs only repeats.
func (o *Outbox) answer(request Request) error {
	unsynced := 0
	sync := func() error {
		unsynced = 0
		return cmp.Or(o.store.Events.Sync(resendSyncWithin), o.store.Fixes.Sync(resendSyncWithin))
	}
	return o.setAside.rewrite(func(rest io.Writer, text []byte, line setAsideLine, r record.Line) error {
		if line.SinkName != request.SinkName || !request.Discard && !o.resend(line, r) {
			_, err := rest.Write(text)
			return err
		}
		if unsynced += len(text); unsynced >= resendSyncBytes {
			return sync()
		}
		return nil
	}, sync)
}

// resend queues a record again, and reports whether its sink still takes such records.
func (o *Outbox) resend(line setAsideLine, r record.Line) bool {
	i := slices.IndexFunc(o.senders, func(s *sender) bool { return s.name() == line.SinkName })
	if i < 0 {
		return false
	}
	switch s := o.senders[i]; {
	case r.Event != nil && s.events != nil:
		o.store.Events.Append(line.Queued, nil, store.Addition{Data: markResent(r.JSON, r.Event.Resent), To: []*store.Cursor{s.events}})
	case r.Fix != nil && s.fixes != nil:
		s.consumer.spool.add(line.Queued, store.Addition{Data: markResent(r.JSON, r.Fix.Resent), To: []*store.Cursor{s.fixes}})
	default:
		return r.Status != nil // format 1 kept statuses too, and they are of no use by now
	}
	return true
}

// markResent adds to the text rather than encoding again, which would bring back what `fields` left out.
func markResent(text []byte, marked bool) []byte {
	var line bytes.Buffer
	_ = json.Compact(&line, text) // it has been parsed, but may have been edited by hand
	if !marked {
		line.Truncate(line.Len() - len("}"))
		line.WriteString(`,"resent":true}`)
	}
	return append(line.Bytes(), '\n')
}
