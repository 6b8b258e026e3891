package layer

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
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
		if !strings.HasPrefix(entry.Name(), copyStem(path)) || extension(entry.Name()) != ".cache" {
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

func checksum(content *io.SectionReader) (string, error) {
	hash := crc32.NewIEEE()
	_, err := io.Copy(hash, fromStart(content))
	return fmt.Sprintf("%08x", hash.Sum32()), err
}

// peek calls use if there is a copy, sound or not.
func (c copyFile) peek(use func(sum, note string, content *io.SectionReader)) {
	whole, done, err := onDisk(string(c))()
	if err != nil {
		return
	}
	defer done()
	lines := bufio.NewReader(io.LimitReader(whole, 1<<20))
	sum, _ := lines.ReadString('\n') // the next line fails too
	if note, err := lines.ReadString('\n'); err == nil {
		start := int64(len(sum) + len(note))
		use(sum[:len(sum)-1], note[:len(note)-1], io.NewSectionReader(whole, start, whole.Size()-start))
	}
}

// read calls use if there is a sound copy.
func (c copyFile) read(use func(note string, content *io.SectionReader)) {
	c.peek(func(want, note string, content *io.SectionReader) {
		if sum, err := checksum(content); err == nil && sum == want {
			use(note, content)
		}
	})
}

// holds reports whether the copy is sound and has this checksum.
func (c copyFile) holds(sum string) (same bool) {
	c.peek(func(stated, _ string, content *io.SectionReader) {
		if stated == sum {
			actual, err := checksum(content)
			same = err == nil && actual == sum
		}
	})
	return same
}

// save survives a power cut: afterwards the file holds the old text or the new one.
// It keeps the old one if the text does not have the checksum, because it has changed again.
func (c copyFile) save(sum, note string, text io.Reader) error {
	dir, part := filepath.Dir(string(c)), string(c)+".part"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(part)
	if _, err = fmt.Fprintf(file, "%s\n%s\n", sum, note); err == nil {
		_, err = io.Copy(file, text)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil || !copyFile(part).holds(sum) {
		return err
	}
	if err := os.Rename(part, string(c)); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// saveCopies copies the layers in force that have changed, and removes the copies of what is no longer a layer.
// It reports whether all is saved.
func (c *catalog) saveCopies(ctx context.Context) (all bool) {
	if c.CacheDir == "" {
		return true
	}
	all = true
	wanted := map[copyFile]bool{}
	for _, s := range c.layers {
		wanted[c.copyOf(s.input)] = true
		if !s.unsaved || s.err != nil {
			continue
		}
		err := c.saveCopy(ctx, s)
		if s.unsaved, s.saveErr = err != nil, nil; err != nil {
			s.saveErr = fmt.Errorf("%s: in force, but no copy of it can be kept for the next start: %w", s.input.label, err)
			all = false
		}
	}
	entries, _ := os.ReadDir(c.CacheDir) // a folder that is not there holds nothing to remove
	for _, entry := range entries {
		path := filepath.Join(c.CacheDir, entry.Name())
		if ours, _ := filepath.Match("layer-*.cache*", entry.Name()); ours && !wanted[copyFile(path)] {
			os.Remove(path)
		}
	}
	return all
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
	return file.save(s.inForce.checksum, note, cancellable{ctx, content})
}
