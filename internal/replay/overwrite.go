package replay

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gnssd/gnssd/internal/replay/input"
)

// checkStdout refuses a redirection, such as >>, to a file that is read.
func (p *Playback) checkStdout() error {
	stdout, isFile := p.options.Stdout.(*os.File)
	if !isFile {
		return nil
	}
	info, _ := stdout.Stat() // A stdout that is closed fails at the first write.
	if what := p.describeIfRead(info); what != "" {
		return usagef("the output goes to %s; send it to another file", what)
	}
	return nil
}

// checkReportPath fails before a long replay rather than after it. It lets a report replace only a web page, since
// anything else there is a slip, as in `--html *.nmea`.
func (p *Playback) checkReportPath(path string) error {
	existing, _ := os.Stat(path) // Usually there is no such file.
	if what := p.describeIfRead(existing); what != "" {
		return usagef("--html %s is %s; name another file", path, what)
	}
	if isRegular(existing) && existing.Size() > 0 && !isWebPage(path) {
		return usagef("--html %s exists and is not a report; name another file, such as report.html", path)
	}
	return checkWritable(path)
}

// describeIfRead says what the playback reads a file for, under whatever name. It returns "" for any other file, or nil.
func (p *Playback) describeIfRead(file os.FileInfo) string {
	if !isRegular(file) {
		return ""
	}
	for _, f := range p.files {
		if os.SameFile(file, p.statInput(f.Path)) {
			return "the recording itself"
		}
	}
	for _, path := range p.setupFiles {
		read, _ := os.Stat(path) // A file that has gone is the same as no other.
		if os.SameFile(file, read) {
			return "a file that the zones or settings are read from"
		}
	}
	return ""
}

// statInput returns nil for an input that is no file, or has gone.
func (p *Playback) statInput(path string) (info os.FileInfo) {
	if path != input.Stdin {
		info, _ = os.Stat(path)
	} else if stdin, isFile := p.options.Stdin.(*os.File); isFile {
		info, _ = stdin.Stat()
	}
	return info
}

func isRegular(file os.FileInfo) bool { return file != nil && file.Mode().IsRegular() }

// checkWritable opens a file for writing, and leaves it as it was. So a replay that fails leaves no empty report.
func checkWritable(path string) error {
	_, err := os.Lstat(path)
	existed := err == nil
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	err = file.Close()
	if !existed {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func isWebPage(path string) bool {
	if strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm") {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const doctype = "<!doctype html"
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(doctype))))
	return bytes.EqualFold(head, []byte(doctype))
}
