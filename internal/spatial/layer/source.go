package layer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// An input is one layer before it is read.
type input struct {
	source      config.ZoneSource
	label       string // for messages: a path, or a URL without its secrets
	file        string
	layer       string
	open        opener   // nil for a URL that has not been downloaded yet
	validators  string   // of a download, to keep with its copy
	openOptions []string // what ogr2ogr needs to read the file, if it comes to that
}

type (
	format func(content *io.SectionReader, b *builder) error
	opener func() (content *io.SectionReader, done func(), err error)
)

// formatOf goes by a file's extension. It gives nil for one that gnssd does not read.
func formatOf(file string) format {
	switch ext := extension(file); {
	case isGeoJSON(file):
		return readGeoJSON
	case ext == ".kml":
		return readKML
	case ext == ".kmz":
		return readKMZ
	case isCSV(file):
		return readCSV
	}
	return nil
}

func extension(file string) string { return strings.ToLower(filepath.Ext(file)) }
func isGeoJSON(file string) bool   { return extension(file) == ".geojson" || extension(file) == ".json" }
func isCSV(file string) bool       { return extension(file) == ".csv" || extension(file) == ".tsv" }
func isZip(file string) bool       { return extension(file) == ".zip" }

func layerName(file string) string {
	return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
}

func newInput(source config.ZoneSource, label, file string, open opener) input {
	return input{source: source, label: label, file: file, layer: layerName(file), open: open}
}

func (in input) isLocal() bool  { return !isURL(in.source.Path) }
func (in input) inFolder() bool { return in.isLocal() && in.file != in.source.Path }

// isOptional says whether the file may well lie among layers without being one.
func (in input) isOptional() bool { return in.inFolder() && (isCSV(in.file) || isZip(in.file)) }

// A version tells a change to a layer from a touch.
type version struct {
	label    string
	checksum string
}

// version refuses what is not worth reading through.
func (in input) version(content *io.SectionReader) (version, error) {
	switch {
	case formatOf(in.file) == nil:
		return version{}, explainConversion(foreignFault(in.file, content), in)
	case content.Size() > maxFileBytes:
		return version{}, fmt.Errorf("the file is larger than the limit of %d MiB; %s", maxFileBytes>>20, cureSize)
	}
	sum, err := checksum(content)
	return version{in.label, sum}, err
}

func (in input) parse(ctx context.Context, content *io.SectionReader, emit record.Types, room size) (*parsed, error) {
	read := formatOf(in.file)
	switch {
	case read == nil:
		return nil, explainConversion(foreignFault(in.file, content), in)
	case content.Size() == 0:
		return nil, errEmpty
	}
	b := &builder{ctx: ctx, input: in, emit: emit, room: room}
	if err := read(content, b); err != nil {
		return nil, explainConversion(err, b.input)
	}
	layer, err := b.finish()
	return layer, explainConversion(err, b.input)
}

func onDisk(path string) opener {
	return func() (*io.SectionReader, func(), error) {
		file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would otherwise wait for a writer
		if err != nil {
			return nil, nil, explainFileError(err)
		}
		info, err := file.Stat()
		if err == nil && !info.Mode().IsRegular() {
			err = errors.New("not a regular file; save the layer to one")
		}
		if err != nil {
			file.Close()
			return nil, nil, explainFileError(err)
		}
		return io.NewSectionReader(file, 0, info.Size()), func() { file.Close() }, nil
	}
}

func inMemory(data []byte) opener {
	return func() (*io.SectionReader, func(), error) { return sectionOf(data), func() {}, nil }
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// fromStart reads all of content, wherever other readers of it have got to.
func fromStart(content *io.SectionReader) io.Reader {
	return io.NewSectionReader(content, 0, content.Size())
}

// asText drops a byte order mark, and turns the UTF-16 that one may announce into UTF-8.
func asText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// cancellable reads until its context ends.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
