package input

import (
	"io"
	"os"
	"time"

	"github.com/gnssd/gnssd/internal/reader"
)

// FirstDay returns the day on which a receiver's bytes begin, where only a later sentence has the date. It reads the
// files as far as that sentence. The day is zero if there is none, or if the input begins with anything else.
func FirstDay(files []File) time.Time {
	bytes := rawFiles{files: files}
	defer bytes.close()
	return reader.FirstDay(&bytes)
}

// rawFiles reads files one after another, up to the first that is a pipe, cannot be opened, or is of another kind.
type rawFiles struct {
	files   []File
	file    *os.File
	content io.Reader // of that file; nil between two
}

func (r *rawFiles) Read(p []byte) (int, error) {
	if r.content == nil && !r.openNext() {
		return 0, io.EOF
	}
	n, err := r.content.Read(p)
	if err != nil {
		r.close()
	}
	return n, nil
}

func (r *rawFiles) openNext() bool {
	if len(r.files) == 0 || r.files[0].Bytes == 0 {
		return false
	}
	file, err := os.Open(r.files[0].Path)
	if err != nil {
		return false
	}
	r.file = file
	r.files = r.files[1:]
	content, kind, err := unpack(file.Name(), file)
	r.content = content
	return err == nil && kind == rawKind
}

func (r *rawFiles) close() {
	if r.file != nil {
		r.file.Close()
	}
	r.file = nil
	r.content = nil
}
