package store

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

const patience = 20 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	return s
}

// stop closes the store, with more patience for a busy disk than Close has.
func stop(t testing.TB, s *Store) {
	t.Helper()
	must(t, s.Sync(patience))
	if s.Close() != nil {
		until(t, "the folder to be released", func() bool { return s.folder.handle.Load() == nil })
	}
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// payload is the data of the entry numbered seq.
func payload(seq uint64) []byte { return fmt.Appendf(nil, "entry %0100d", seq) }

// onlyQueue returns the store's one queue, which it makes if need be.
func onlyQueue(s *Store, maxBytes int64) *Queue {
	if len(s.Queues()) == 0 {
		s.NewQueue()
	}
	q := s.Queues()[0]
	q.Claim("test", maxBytes, func() {})
	return q
}

func appendEntries(q *Queue, n int) {
	for range n {
		q.Append(time.Now(), payload(q.Stats().Next))
	}
}

func postEntry(q *Queue) {
	data := payload(q.Stats().Next)
	q.store.Post(q.store.Cell("state"), data, []Addition{{q, data}})
}

// storeWithBacklog returns the folder of a closed store with one cell and one queue of n entries.
func storeWithBacklog(t testing.TB, n int) string {
	t.Helper()
	dir := t.TempDir()
	s := open(t, dir)
	must(t, s.Cell("cell").Save([]byte("value")))
	for q := onlyQueue(s, math.MaxInt64); n > 0; n -= 10_000 {
		appendEntries(q, min(n, 10_000))
		must(t, s.Sync(patience))
	}
	stop(t, s)
	return dir
}

// consume takes at least limit numbers off the queue, or all that can be read, and checks that each comes in
// its place, either intact or as lost.
func consume(t testing.TB, q *Queue, limit uint64) (read, lost uint64) {
	t.Helper()
	for q.Pending() && read+lost < limit {
		head := q.Stats().Head
		entries, loss, err := q.Peek(nil, 100)
		must(t, err)
		if loss != nil {
			if loss.From != head || loss.To <= head {
				t.Fatalf("a loss of %+v at %d", loss, head)
			}
			lost, head = lost+loss.To-loss.From, loss.To
		}
		for _, e := range entries {
			if e.Seq != head || string(e.Data) != string(payload(head)) {
				t.Fatalf("entry %d holds %q at %d", e.Seq, e.Data, head)
			}
			read, head = read+1, head+1
		}
		q.Done(head)
	}
	return read, lost
}

func consumeAll(t testing.TB, q *Queue) (read, lost uint64) {
	t.Helper()
	return consume(t, q, math.MaxUint64)
}

func readFile(t testing.TB, elements ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elements...))
	must(t, err)
	return data
}

// crashImage copies the folder of a quiet store as kill -9 would leave it.
func crashImage(t testing.TB, dir string) string {
	t.Helper()
	image := filepath.Join(t.TempDir(), "image")
	must(t, os.CopyFS(image, os.DirFS(dir)))
	return image
}

// inChild reports whether this is a process that runs only this test, and may change its limits and its user.
// If not, it runs one.
func inChild(t *testing.T) bool {
	t.Helper()
	if os.Getenv("STORE_TEST_CHILD") != "" {
		return true
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "STORE_TEST_CHILD=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}
