package layer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
)

// A cache is the path of the file that keeps a URL's last good download, or "" for none. The file has the text's
// checksum on its first line, the ETag on its second, and then the text, so that one rename replaces all three.
type cache string

const cachePattern = "layer-*.cache"

// newCache names the file by a hash: the URL may hold a token, and another URL must not boot with this one's zones.
func newCache(dir, url string) cache {
	if dir == "" {
		return ""
	}
	hash := sha256.Sum256([]byte(url))
	return cache(filepath.Join(dir, fmt.Sprintf("layer-%x.cache", hash[:12])))
}

func checksum(text []byte) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text)) }

// load gives nil when there is no sound copy.
func (c cache) load() *download {
	data, err := os.ReadFile(string(c))
	parts := bytes.SplitN(data, []byte{'\n'}, 3)
	if err != nil || len(parts) < 3 || string(parts[0]) != checksum(parts[2]) {
		return nil
	}
	return &download{etag: string(parts[1]), text: parts[2]}
}

// save survives a power cut: afterwards the file holds the old download or the new one.
func (c cache) save(d *download) error {
	if c == "" {
		return nil
	}
	dir, part := filepath.Dir(string(c)), string(c)+".part"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(part)
	if _, err = fmt.Fprintf(file, "%s\n%s\n", checksum(d.text), d.etag); err == nil {
		_, err = file.Write(d.text)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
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

// pruneCache removes the copies of URLs that are no longer layers, as after a change of token.
func pruneCache(dir string, remotes []*remote) {
	entries, _ := os.ReadDir(dir) // a folder that is not there holds nothing to remove
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		ours, _ := filepath.Match(cachePattern+"*", entry.Name())
		if ours && !slices.ContainsFunc(remotes, func(r *remote) bool { return r.cache == cache(path) }) {
			os.Remove(path)
		}
	}
}
