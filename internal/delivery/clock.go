package delivery

import (
	"crypto/rand"
	"hash/crc32"
	"os"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/system/uptime"
)

// SystemClock returns the clock that stamps records. Beside the wall clock, which a gateway sets late and by jumps,
// it reads the time since boot, which nothing sets and which runs on through a suspend.
func SystemClock() func() store.Stamp {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		id = []byte(rand.Text()) // Each run then passes for another boot.
	}
	boot := int64(crc32.ChecksumIEEE(id)) + 1
	return func() store.Stamp {
		return store.Stamp{UnixMicro: time.Now().UnixMicro(), Boot: boot, UpMicro: uptime.Now().Microseconds()}
	}
}

// heldSince returns how long the pipeline has had a fix, or 0 if there is none. That counts towards a record's age.
func heldSince(read time.Time) time.Duration {
	if read.IsZero() {
		return 0
	}
	return time.Since(read)
}

// age returns the time between two stamps, which is certain only if they are of one boot.
func age(then, now store.Stamp) (elapsed time.Duration, certain bool) {
	return time.Duration(now.UpMicro-then.UpMicro) * time.Microsecond, then.Boot == now.Boot
}

// likelyAge is age, but goes by the wall clock across a boot. The age is unknown if that clock has plainly been set
// since, as on a gateway that boots in 1970.
func likelyAge(then, now store.Stamp) (elapsed time.Duration, known bool) {
	const tenYears = 10 * 365 * 24 * time.Hour
	if elapsed, certain := age(then, now); certain {
		return elapsed, true
	}
	elapsed = time.UnixMicro(now.UnixMicro).Sub(time.UnixMicro(then.UnixMicro))
	if then.UnixMicro == 0 || elapsed < 0 || elapsed > tenYears {
		return 0, false
	}
	return elapsed, true
}
