package sink

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"

	"github.com/gnssd/gnssd/internal/record"
)

// maxTail is how far back a torn record's start is looked for.
const maxTail = 4 << 20

// recordOpenings is how every record begins.
var recordOpenings = func() []string {
	openings := []string{`{"type":"status","what":"`}
	for _, name := range record.FieldNames(record.TypesOf(record.TypeFix)) { // any may come first after `fields`
		openings = append(openings, `{"type":"fix","`+name+`":`)
	}
	for _, t := range record.AllTypes {
		if t.IsEvent() {
			openings = append(openings, `{"type":"`+string(t)+`","id":"`)
		}
	}
	return openings
}()

// mendTail makes a file end with a whole line. What a crash left of a record is cut; anything else gets a newline.
func mendTail(file *os.File) error {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err != nil {
		return err
	}
	if last[0] == '\n' {
		return nil
	}

	end := make([]byte, min(info.Size(), maxTail))
	if _, err := file.ReadAt(end, info.Size()-int64(len(end))); err != nil {
		return err
	}
	debris := debrisAtEnd(end)
	if debris > 0 && (debris < len(end) || info.Size() <= maxTail) {
		return file.Truncate(info.Size() - int64(debris))
	}
	_, err = file.WriteString("\n")
	return err
}

// debrisAtEnd returns the length of text's unfinished last line if a crash left it, and otherwise 0.
// A power cut may leave zeros in place of what was written last.
func debrisAtEnd(text []byte) int {
	before, last := cutLastLine(text)
	legible := bytes.TrimRight(last, "\x00")
	if !opensRecord(legible) || json.Valid(last) {
		return 0
	}
	// A scrap too short to be recognized is ours only if the line before it is.
	_, previous := cutLastLine(before)
	if len(legible) <= len(`{"type":"`) && !opensRecord(previous) {
		return 0
	}
	return len(last)
}

func cutLastLine(text []byte) (before, last []byte) {
	newline := bytes.LastIndexByte(text, '\n')
	return text[:max(newline, 0)], text[newline+1:]
}

// opensRecord reports whether line, as far as it goes, begins as a record does.
func opensRecord(line []byte) bool {
	return slices.ContainsFunc(recordOpenings, func(opening string) bool {
		n := min(len(line), len(opening))
		return string(line[:n]) == opening[:n]
	})
}
