package recorder

import (
	"bufio"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gnssd/gnssd/internal/spatial"
)

// Bookmark is where a replay of the whole recording stands as a segment begins. With it, a replay of a short period
// can pass over the segments that say nothing of that period. Older recordings have none.
type Bookmark struct {
	// From and To span all that the segment before tells of: its fixes, its events, and whatever those events end.
	// They are zero if it tells of nothing.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`

	State map[string][]byte `json:"state,omitempty"` // the engine's
	// Open has the records of the visits, stop or trip that are under way, and of the first gap after each.
	Open []json.RawMessage `json:"open,omitempty"`
}

// Follower replays a recording as it is written, and so can make its bookmarks.
type Follower interface {
	// Follow takes the next batch that is on the disk. Its zones are nil if they must be read from there.
	Follow(b *Batch, zones *spatial.Index)
	// Bookmark returns where things stand after that batch, or nil before the first.
	Bookmark() *Bookmark
}

// catchUp gives the follower the last segment of the run before, which has the bookmark to go on from.
func (f *folder) catchUp() {
	for _, s := range slices.Backward(f.segments) {
		if f.follow(s) {
			return
		}
	}
}

// follow reports whether the segment has any batch that can be read.
func (f *folder) follow(s segment) (found bool) {
	file, err := os.Open(filepath.Join(f.path, s.name))
	if err != nil {
		return false
	}
	defer file.Close()
	var zones *spatial.Index
	if s.zones == f.fingerprint {
		zones = f.index
	}
	scanner := NewScanner(bufio.NewReader(file))
	for {
		b, err := scanner.Next()
		if err != nil {
			return found
		}
		f.follower.Follow(&b, zones)
		found = true
	}
}

// FirstContexts returns the context with which each segment begins, or a zero one where that cannot be read.
func FirstContexts(paths []string) []Context {
	contexts := make([]Context, len(paths))
	scanner := NewScanner(bufio.NewReader(nil))
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		scanner.in.Reset(file)
		if context, ok := scanner.decodeContext(); ok {
			contexts[i] = context
		}
		file.Close()
	}
	return contexts
}

// Follows reports whether two files are segments that the recorder wrote one straight after the other.
func Follows(before, after string) bool {
	first, isSegment := segmentNumber(filepath.Base(before))
	second, _ := segmentNumber(filepath.Base(after))
	return isSegment && second == first+1
}

func segmentNumber(name string) (number uint64, isSegment bool) {
	match := segmentName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	number, _ = strconv.ParseUint(match[1], 10, 64) // The pattern takes only eight digits.
	return number, true
}
