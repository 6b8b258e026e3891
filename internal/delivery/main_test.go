package delivery

import (
	"runtime"
	"testing"
)

// TestMain keeps to one processor. With more, the race detector itself now and then crashes under synctest's clock:
// see https://github.com/golang/go/issues/78156. It still finds races, as it goes by what orders two accesses.
func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	m.Run()
}
