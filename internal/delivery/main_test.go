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

// fewerIfShort returns how many rounds a test makes: all of them, or a tenth under -short.
func fewerIfShort(rounds uint64) uint64 {
	if testing.Short() {
		return max(1, rounds/10)
	}
	return rounds
}
