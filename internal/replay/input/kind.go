package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"path/filepath"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/recorder"
)

// kind is what a file holds.
type kind uint8

const (
	rawKind     kind = iota // a receiver's bytes, and whatever is not recognised
	gpxKind                 // a track
	recordsKind             // gnssd's own records
	segmentKind             // a part of a recording
)

// bufferBytes is the most that is read at once, and that is looked at to tell the kind.
const bufferBytes = 64 << 10

var (
	gzipStart   = []byte("\x1f\x8b\x08")
	gpxStart    = regexp.MustCompile(`^\s*(?s:<[?!].*?)?<(\w+:)?gpx[\s>]`)
	recordStart = regexp.MustCompile(`"type"\s*:\s*"(\w+)"`)
	// rawStart is a whole NMEA sentence, or a byte that no text has.
	rawStart = regexp.MustCompile(`(?m)^\$[A-Z]{4,}\w*,.*[\r\n]|\x00`)
)

// unpack returns a file's content, unzipped and in UTF-8 if need be, and tells its kind.
func unpack(path string, file io.Reader) (*bufio.Reader, kind, error) {
	packed := bufio.NewReaderSize(file, bufferBytes)
	head, _ := packed.Peek(recorder.SignatureLen) // An error comes again at the next read.
	if recorder.IsSegment(head) || recorder.IsSegmentName(filepath.Base(path)) {
		return packed, segmentKind, nil
	}
	var content io.Reader = packed
	if bytes.HasPrefix(head, gzipStart) {
		unzipped, err := gzip.NewReader(packed)
		if err != nil {
			return nil, rawKind, err
		}
		content = unzipped
	}
	content = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	in := bufio.NewReaderSize(content, bufferBytes)
	return in, kindOf(in), nil
}

// kindOf looks no further than it must, so that a pipe is answered as it fills.
func kindOf(in *bufio.Reader) kind {
	for {
		_, err := in.Peek(in.Buffered() + 1)
		head, _ := in.Peek(in.Buffered())
		switch {
		case gpxStart.Match(head):
			return gpxKind
		case holdsRecord(head):
			return recordsKind
		case err != nil || rawStart.Match(head):
			return rawKind
		}
	}
}

func holdsRecord(head []byte) bool {
	for _, match := range recordStart.FindAllSubmatch(head, 16) {
		if record.TypesOf(record.Type(match[1])) != 0 {
			return true
		}
	}
	return false
}
