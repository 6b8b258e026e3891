package layer

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gnssd/gnssd/internal/system/durable"
)

// A copyFile is the path of the file that keeps a layer's last good text, or "" for none. The file has the text's
// checksum on its first line, a note on its second, and then the text, so that one rename replaces all three.
// The note is a download's validators, or the escaped name of a local file.
type copyFile string

// copyStem names copies by a hash: a URL may hold a token, and another source must not boot with this one's zones.
func copyStem(source string) string {
	if !isURL(source) {
		source = absolute(source)
	}
	return "layer-" + shortHash(source)
}

func shortHash(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func (c *catalog) copyOf(in input) copyFile {
	if c.CacheDir == "" {
		return ""
	}
	name := copyStem(in.source.Path)
	if in.isLocal() {
		name += "-" + shortHash(filepath.Base(in.file))
	}
	return copyFile(filepath.Join(c.CacheDir, name+".cache"))
}

// localNote is empty for a file that the configuration names, and otherwise names it within its folder.
func localNote(in input) string {
	if !in.inFolder() {
		return ""
	}
	return url.PathEscape(filepath.Base(in.file))
}

// copiedFiles gives the files at or in a path that have a copy.
func copiedFiles(dir, path string) (files []string) {
	entries, _ := os.ReadDir(dir) // a folder that is not there holds no copies
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), copyStem(path)) || filepath.Ext(entry.Name()) != ".cache" {
			continue
		}
		copyFile(filepath.Join(dir, entry.Name())).peek(func(_, note string, _ *io.SectionReader) {
			if note == "" {
				files = append(files, path)
			} else if name, err := url.PathUnescape(note); err == nil {
				files = append(files, filepath.Join(path, name))
			}
		})
	}
	return files
}

func hasChecksum(content *io.SectionReader, want string) bool {
	sum, err := copyWithChecksum(io.Discard, content)
	return err == nil && sum == want
}

// peek calls use if there is a copy, sound or not.
func (c copyFile) peek(use func(sum, note string, content *io.SectionReader)) {
	whole, done, err := onDisk(string(c))()
	if err != nil {
		return
	}
	defer done()
	lines := bufio.NewReader(io.LimitReader(whole, 1<<20))
	sum, _ := lines.ReadString('\n') // if this fails, so does the next
	if note, err := lines.ReadString('\n'); err == nil {
		start := int64(len(sum) + len(note))
		use(sum[:len(sum)-1], note[:len(note)-1], io.NewSectionReader(whole, start, whole.Size()-start))
	}
}

// read calls use if there is a sound copy.
func (c copyFile) read(use func(note string, content *io.SectionReader)) {
	c.peek(func(sum, note string, content *io.SectionReader) {
		if hasChecksum(content, sum) {
			use(note, content)
		}
	})
}

// holds reports whether the copy is sound and has this checksum.
func (c copyFile) holds(sum string) (same bool) {
	c.peek(func(stated, _ string, content *io.SectionReader) {
		same = stated == sum && hasChecksum(content, sum)
	})
	return same
}

var errChangedAgain = errors.New("the layer has changed since it was loaded")

// save replaces the copy durably. If the content no longer has the checksum, the old copy stays. That is no error,
// since the change brings another load.
func (c copyFile) save(sum, note string, content *io.SectionReader) error {
	dir := filepath.Dir(string(c))
	name := filepath.Base(string(c))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	err := durable.Replace(durable.Folder{Path: dir}, name+".part", name, func(w io.Writer) error {
		if _, err := fmt.Fprintf(w, "%s\n%s\n", sum, note); err != nil {
			return err
		}
		written, err := copyWithChecksum(w, content)
		if err == nil && written != sum {
			return errChangedAgain
		}
		return err
	})
	if errors.Is(err, errChangedAgain) {
		return nil
	}
	return err
}

// restoreDownloads gives each URL its copy as its latest download.
func (c *catalog) restoreDownloads() {
	for _, r := range c.remotes {
		c.copyOf(r.input).read(func(validators string, content *io.SectionReader) {
			if text, err := io.ReadAll(content); err == nil {
				r.latest.Store(&download{validators, text})
			}
		})
	}
}

// forgetRefusedValidators has each URL whose text did not load at the start downloaded in full. An earlier gnssd may
// have kept what this one refuses, such as a first page alone, and the server would answer that it is current.
func (c *catalog) forgetRefusedValidators() {
	for _, r := range c.remotes {
		if latest := r.latest.Load(); latest != nil && c.layers[r.input.layer].err != nil {
			r.latest.Store(&download{text: latest.text})
		}
	}
}

// saveCopies copies the layers in force that have changed, and removes the copies of what is no longer a layer.
// It reports whether all is saved.
func (c *catalog) saveCopies(ctx context.Context) (all bool) {
	if c.CacheDir == "" {
		return true
	}
	all = true
	for _, s := range c.layers {
		if !s.unsaved || s.err != nil {
			continue
		}
		if err := c.saveCopy(ctx, s); err != nil {
			s.saveErr = fmt.Errorf("%s: in force, but no copy of it can be kept for the next start: %w", s.input.label, err)
			all = false
			continue
		}
		s.unsaved = false
		s.saveErr = nil
	}
	c.removeOtherCopies()
	return all
}

func (c *catalog) removeOtherCopies() {
	wanted := map[copyFile]bool{}
	for _, s := range c.layers {
		wanted[c.copyOf(s.input)] = true
	}
	entries, _ := os.ReadDir(c.CacheDir) // a folder that is not there holds nothing to remove
	for _, entry := range entries {
		path := filepath.Join(c.CacheDir, entry.Name())
		if ours, _ := filepath.Match("layer-*.cache*", entry.Name()); ours && !wanted[copyFile(path)] {
			os.Remove(path)
		}
	}
}

func (c *catalog) saveCopy(ctx context.Context, s *state) error {
	file := c.copyOf(s.input)
	// New validators on the same text are not worth a write to flash: they cost one download after a restart.
	if file.holds(s.inForce.checksum) {
		return nil
	}
	content, done, err := s.input.open()
	if err != nil {
		return err
	}
	defer done()
	note := s.input.validators
	if s.input.isLocal() {
		note = localNote(s.input)
	}
	return file.save(s.inForce.checksum, note, untilDone(ctx, content))
}
