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
	encoder.SetEscapeHTML(false) // Escaping would change the bytes of the record.
	return encoder.Encode(l)
}

var errSetAsideFull = errors.New("the file of set-aside records is full")

// setAside is the file of records that sinks would not take.
type setAside struct {
	disk     durable.Disk
	maxBytes int64
	counts   atomic.Pointer[Kept] // never changed in place
	dropped  atomic.Uint64

	mu   sync.Mutex // is held across I/O
	size int64      // of the file when it was last counted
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
	if err := a.appendLine(name, it, reason); err != nil {
		a.dropped.Add(1)
		return
	}
	counts := Kept{}
	maps.Copy(counts, a.kept())
	counts[name]++
	a.counts.Store(&counts)
}

func (a *setAside) appendLine(name SinkName, it item, reason string) error {
	var text bytes.Buffer
	if a.torn {
		text.WriteByte('\n')
	}
	line := setAsideLine{
		Time: string(record.AppendTime(nil, time.Now())), SinkName: name, Reason: reason, Record: it.line.JSON, Queued: it.stamp,
	}
	if err := line.writeTo(&text); err != nil {
		return err
	}
	size := a.size + int64(text.Len())
	if size > a.maxBytes {
		return errSetAsideFull
	}
	if err := a.appendDurably(text.Bytes()); err != nil {
		return err
	}
	a.size = size
	a.torn = false
	return nil
}

func (a *setAside) appendDurably(text []byte) error {
	file, err := a.disk.Append(store.SetAsideFile)
	if err != nil {
		return err
	}
	_, writeErr := file.Write(text)
	syncErr := file.Sync()
	closeErr := file.Close()
	if err := errors.Join(writeErr, syncErr, closeErr); err != nil {
		return err
	}
	if a.size == 0 { // The file may be new, and its name must last too.
		return a.disk.Sync()
	}
	return nil
}

// rewrite replaces the file with what edit writes for each of its lines, if finish then succeeds.
func (a *setAside) rewrite(edit func(out io.Writer, k keptLine) error, finish func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	err := durable.Replace(a.disk, store.SetAsideFile+".new", store.SetAsideFile, func(draft io.Writer) error {
		out := bufio.NewWriter(draft)
		editErr := readSetAside(a.disk, func(k keptLine) error { return edit(out, k) })
		flushErr := out.Flush()
		finishErr := finish()
		return cmp.Or(editErr, flushErr, finishErr)
	})
	a.size = -1 // This forces a count, since the new file may be just as long as the old.
	a.recount()
	return err
}

// rename has the records follow their sinks to new names.
func (a *setAside) rename(names map[SinkName]SinkName) error {
	if len(names) == 0 {
		return nil
	}
	a.refresh()
	if len(a.kept()) == 0 {
		return nil
	}
	edit := func(out io.Writer, k keptLine) error {
		if name, renamed := names[k.SinkName]; renamed {
			k.SinkName = name
			return k.writeTo(out)
		}
		_, err := out.Write(k.text)
		return err
	}
	return a.rewrite(edit, func() error { return nil })
}

// refresh counts again if the file has changed, as when a user has deleted it.
func (a *setAside) refresh() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.recount()
}

// recount is refresh for a caller that holds mu. If the file cannot be read, the counts stay as they were.
func (a *setAside) recount() {
	size, _ := a.disk.Size(store.SetAsideFile) // The size is 0 if there is no file.
	if size == a.size {
		return
	}
	counts, torn, err := countSetAside(a.disk)
	if err != nil {
		return
	}
	a.counts.Store(&counts)
	a.size = size
	a.torn = torn
}

// countSetAside counts the events and fixes in the file, and reports whether its last line has no end.
func countSetAside(disk durable.Disk) (counts Kept, torn bool, err error) {
	counts = Kept{}
	err = readSetAside(disk, func(k keptLine) error {
		torn = !bytes.HasSuffix(k.text, []byte("\n"))
		if k.parsed.Event != nil || k.parsed.Fix != nil {
			counts[k.SinkName]++
		}
		return nil
	})
	return counts, torn, err
}

// keptLine is a line of the file as it has been read back.
type keptLine struct {
	setAsideLine
	text   []byte      // the whole line, unchanged
	parsed record.Line // its record; zero if the line is torn or holds none
}

// readSetAside calls use with each line of the file, and stops at the first error.
func readSetAside(disk durable.Disk, use func(keptLine) error) error {
	file, err := disk.Open(store.SetAsideFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var parser record.Parser
	lines := bufio.NewReader(durable.Reader(file))
	for {
		text, err := lines.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(text) == 0 {
			return nil
		}
		k := keptLine{text: text}
		_ = json.Unmarshal(text, &k.setAsideLine) // A line that is no JSON is left with no record.
		if parsed, err := parser.Parse(k.Record); err == nil {
			k.parsed = parsed
		}
		if err := use(k); err != nil {
			return err
		}
	}
}
