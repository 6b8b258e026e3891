package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gnssd/gnssd/internal/replay/input"
)

// readFrom says which of the playback's inputs a file is, if any, under whatever name. The file may be nil.
func (p *playback) readFrom(file os.FileInfo) (what string) {
	if file == nil || !file.Mode().IsRegular() {
		return ""
	}
	for _, f := range p.files {
		read, _ := os.Stat(f.Path)
		if f.Path == input.Stdin {
			stdin, _ := p.cmd.InOrStdin().(*os.File)
			read, _ = stdin.Stat()
		}
		if os.SameFile(file, read) {
			return "the recording itself"
		}
	}
	for _, path := range p.sources {
		if read, _ := os.Stat(path); os.SameFile(file, read) {
			return "a file that the zones or settings are read from"
		}
	}
	return ""
}

// checkStdout refuses a redirection such as >> to an input.
func (p *playback) checkStdout() error {
	stdout, _ := p.cmd.OutOrStdout().(*os.File)
	output, _ := stdout.Stat()
	if what := p.readFrom(output); what != "" {
		return usagef("the output goes to %s; send it to another file", what)
	}
	return nil
}

// checkReportPath lets a report replace only a web page. Anything else there is a slip, as in `--html *.nmea`.
func (p *playback) checkReportPath(path string) error {
	existing, _ := os.Stat(path)
	if what := p.readFrom(existing); what != "" {
		return usagef("--html %s is %s; name another file", path, what)
	}
	if existing != nil && existing.Mode().IsRegular() && existing.Size() > 0 && !isWebPage(path) {
		return usagef("--html %s exists and is not a report; name another file, such as report.html", path)
	}
	return nil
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
