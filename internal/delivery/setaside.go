package delivery

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/system/durable"
)

// SinkName names a sink among all consumers.
type SinkName struct {
	Consumer string `json:"consumer"`
	Sink     string `json:"sink"`
}

func (n SinkName) String() string { return n.Consumer + "/" + n.Sink }

// Kept counts the records that are set aside for each sink.
type Kept map[SinkName]uint64

// Sinks returns the sinks in order of their names.
func (k Kept) Sinks() []SinkName {
	return slices.SortedFunc(maps.Keys(k), func(a, b SinkName) int { return cmp.Compare(a.String(), b.String()) })
}

// setAsideLine is one line of the set-aside file, which users read.
type setAsideLine struct {
	Time string `json:"time"`
	SinkName
	Reason string          `json:"reason"`
	Record json.RawMessage `json:"record"`
	Queued store.Stamp     `json:"queued"` // for max_age
}

func (l setAsideLine) writeTo(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // or the record would not keep its bytes
	return encoder.Encode(l)
}

// setAside is the file of records that sinks would not take.
type setAside struct {
	disk     durable.Disk
	maxBytes int64
	counts   atomic.Pointer[Kept] // never changed in place
	dropped  atomic.Uint64

	mu   sync.Mutex // is held across I/O
	size int64      // that counts is true of
	torn bool       // the last line has no end
}

func (a *setAside) kept() Kept {
	if counts := a.counts.Load(); counts != nil {
		return *counts
	}
	return nil
}

func (a *setAside) warnings() (warnings []string) {
	for _, name := range a.kept().Sinks() {
		warnings = append(warnings, fmt.Sprintf("records that sink %s of consumer %s would not take are kept in %s; "+
			"'gnssd resend --sink %s' sends them again, and --discard deletes them", name.Sink, name.Consumer, store.SetAsideFile, name))
	}
	return warnings
}

// add durably keeps a record, or counts it as dropped if the file or the disk is full.
func (a *setAside) add(name SinkName, it item, reason string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recount()
	var line bytes.Buffer
	if a.torn {
		line.WriteByte('\n')
	}
	err := setAsideLine{string(record.AppendTime(nil, time.Now())), name, reason, it.line.JSON, it.stamp}.writeTo(&line)
	if err != nil || a.size+int64(line.Len()) > a.maxBytes || a.write(line.Bytes()) != nil {
		a.dropped.Add(1)
		return
	}
	counts := Kept{}
	maps.Copy(counts, a.kept())
	counts[name]++
	a.counts.Store(&counts)
	a.size, a.torn = a.size+int64(line.Len()), false
}

func (a *setAside) write(line []byte) error {
	file, err := a.disk.Append(store.SetAsideFile)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil || a.size > 0 {
		return err
	}
	return a.disk.Sync()
}

// rewrite replaces the file with what edit writes for each of its lines, if finish then succeeds.
func (a *setAside) rewrite(edit func(out io.Writer, text []byte, line setAsideLine, r record.Line) error, finish func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.recount()
	a.size = -1 // the new file may be as long as the old
	return durable.Replace(a.disk, store.SetAsideFile+".new", store.SetAsideFile, func(draft io.Writer) error {
		out := bufio.NewWriter(draft)
		err := readSetAside(a.disk, func(text []byte, line setAsideLine, r record.Line) error { return edit(out, text, line, r) })
		return cmp.Or(err, out.Flush(), finish())
	})
}

// rename has the records follow their sinks to new names.
func (a *setAside) rename(names map[SinkName]SinkName) error {
	if len(names) == 0 {
		return nil
	}
	if a.refresh(); len(a.kept()) == 0 {
		return nil
	}
	return a.rewrite(func(out io.Writer, text []byte, line setAsideLine, _ record.Line) error {
		if name, renamed := names[line.SinkName]; renamed {
			line.SinkName = name
			return line.writeTo(out)
		}
		_, err := out.Write(text)
		return err
	}, func() error { return nil })
}

// refresh counts again if the file has changed, as when a user has deleted it.
func (a *setAside) refresh() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recount()
}

func (a *setAside) recount() {
	if size, _ := a.disk.Size(store.SetAsideFile); size != a.size { // 0 if there is none
		if counts, torn, err := countSetAside(a.disk); err == nil {
			a.counts.Store(&counts)
			a.size, a.torn = size, torn
		}
	}
}

func countSetAside(disk durable.Disk) (counts Kept, torn bool, err error) {
	counts = Kept{}
	err = readSetAside(disk, func(text []byte, line setAsideLine, r record.Line) error {
		if torn = text[len(text)-1] != '\n'; r.Event != nil || r.Fix != nil {
			counts[line.SinkName]++
		}
		return nil
	})
	return counts, torn, err
}

// readSetAside calls use with each line. One that is torn, or holds no record, comes with a zero record.
func readSetAside(disk durable.Disk, use func(text []byte, line setAsideLine, r record.Line) error) error {
	file, err := disk.Open(store.SetAsideFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	var parser record.Parser
	for lines := bufio.NewReader(durable.Reader(file)); ; {
		text, err := lines.ReadBytes('\n')
		if len(text) == 0 && errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		var line setAsideLine
		_ = json.Unmarshal(text, &line) // it then has no record
		r, err := parser.Parse(line.Record)
		if err != nil {
			r = record.Line{}
		}
		if err := use(text, line, r); err != nil {
			return err
		}
	}
}
