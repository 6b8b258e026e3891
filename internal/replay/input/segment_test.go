package input

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/spatial"
)

func TestWhatADamagedSegmentLacksIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		index, _ := spatial.NewIndex(nil)
		r := recorder.New(recorder.Options{
			Dir: dir, MaxBytes: 1 << 20, Index: index, Stopping: func() bool { return false }, OnStatus: func(record.Status) {},
		})
		live := reader.NewDecoder(time.Time{}, reader.Handler{Fix: func(f *gnss.Fix) { r.Fix(f, index) }, Bytes: r.Bytes})
		live.SetClock(time.Now)
		ctx, stop := context.WithCancel(t.Context())
		go r.Run(ctx) // the bubble waits for it
		for second := range 60 {
			_, _ = live.Write(gnss.Sentence(fmt.Sprintf("GPGGA,0000%02d.00,4712.3,N,00824.6,E,1,09,0.9,120.5,M,47.0,M,,", second)))
			time.Sleep(3 * time.Second)
		}
		stop()
		synctest.Wait()

		paths, _ := filepath.Glob(dir + "/*.rec")
		segment, err := os.ReadFile(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		segment[len(segment)/3] ^= 1
		if err := os.WriteFile(paths[0], segment, 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := os.Open(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		got := play(file)
		if got.dropped == 0 || uint64(len(got.fixes))+got.dropped != live.Report().Fixes || got.notes == "" {
			t.Errorf("of %d fixes, %d were read and %d counted: %q", live.Report().Fixes, len(got.fixes), got.dropped, got.notes)
		}
		if day := got.fixes[0].Time.Format(time.DateOnly); day != time.Now().UTC().Format(time.DateOnly) {
			t.Errorf("undated fixes are of %s, not of the host's day", day)
		}
	})
}
