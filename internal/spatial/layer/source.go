package layer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

// An input is one layer before it is read.
type input struct {
	source     config.ZoneSource // the entry of the configuration that leads to it
	label      string            // for messages: a path, or a URL without its secrets
	file       string            // a path, or the file name in a URL
	layer      string            // the layer's name
	open       opener            // nil for a URL that has not been downloaded yet
	validators string            // of a download, to keep with its copy
}

// An opener gives a layer's content, which can be read until done is called.
type opener func() (content *io.SectionReader, done func(), err error)

func newInput(source config.ZoneSource, label, file string, open opener) input {
	return input{source: source, label: label, file: file, layer: format.LayerName(file), open: open}
}

func (in input) kind() format.Kind { return format.KindOf(in.file) }
func (in input) isLocal() bool     { return !isURL(in.source.Path) }
func (in input) inFolder() bool    { return in.isLocal() && in.file != in.source.Path }

// isOptional reports whether the file may well lie among layers without being one.
func (in input) isOptional() bool {
	return in.inFolder() && (in.kind() == format.CSV || in.isArchive())
}

func (in input) isArchive() bool { return in.kind() == format.Zip || in.kind() == format.Compressed }

// missingColumns says why a CSV is no table of places. It returns nil if it is one, or cannot be read.
func (in input) missingColumns() error {
	if content, done, err := in.open(); err == nil {
		defer done()
		return format.MissingColumns(content)
	}
	return nil
}

func (in input) asFile(content *io.SectionReader) format.File {
	return format.File{Name: in.file, Content: content, Downloaded: !in.isLocal()}
}

// A version identifies a layer's text, so that a file that was only touched is not parsed again.
type version struct {
	label    string
	checksum string // as a copy states it
	digest   string // as users see it
}

// version reads the content through, unless it can be refused without that.
func (in input) version(content *io.SectionReader) (version, error) {
	if err := format.Check(in.asFile(content)); err != nil {
		return version{}, err
	}
	hash := sha256.New()
	sum, err := copyWithChecksum(hash, content)
	return version{label: in.label, checksum: sum, digest: fmt.Sprintf("%.6x", hash.Sum(nil))}, err
}

// copyWithChecksum copies all of content, wherever other readers of it have got to.
func copyWithChecksum(w io.Writer, content *io.SectionReader) (checksum string, err error) {
	hash := crc32.NewIEEE()
	_, err = io.Copy(io.MultiWriter(w, hash), io.NewSectionReader(content, 0, content.Size()))
	return fmt.Sprintf("%08x", hash.Sum32()), err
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

// explainFileError drops the operation and the path, which the caller names, and adds the cure.
func explainFileError(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; put the layer there, or correct the path", err)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; let the user that gnssd runs as read it", err)
	}
	return err
}

func inMemory(data []byte) opener {
	return func() (*io.SectionReader, func(), error) { return sectionOf(data), func() {}, nil }
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// untilDone returns content whose reads fail once ctx has ended, so that a stop does not wait for a large layer.
func untilDone(ctx context.Context, content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(cancellable{ctx, content}, 0, content.Size())
}

type cancellable struct {
	ctx     context.Context
	content io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.content.ReadAt(p, offset)
}
