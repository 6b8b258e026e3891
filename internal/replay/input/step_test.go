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

func TestARecordingKeepsTheStepsOfTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		index, _ := spatial.NewIndex(nil)
		r := recorder.New(recorder.Options{
			Dir: dir, MaxBytes: 1 << 20, Index: index, Stopping: func() bool { return false }, OnStatus: func(record.Status) {},
		})
		stepAt := func(seq uint64) time.Duration { return time.Duration(seq%3) * -time.Hour }
		live := reader.NewDecoder(time.Time{}, reader.Handler{Bytes: r.Bytes, Fix: func(f *gnss.Fix) {
			f.ClockStep = stepAt(f.Seq)
			r.Fix(f, index)
			time.Sleep(7 * time.Second) // Now and then the batch ends between a fix and its bytes.
		}})
		live.SetClock(time.Now)
		ctx, stop := context.WithCancel(t.Context())
		go r.Run(ctx) // the bubble waits for it
		for second := range 60 {
			_, _ = live.Write(gnss.Sentence(fmt.Sprintf("GPGGA,0000%02d.00,4712.3,N,00824.6,E,1,09,0.9,120.5,M,47.0,M,,", second)))
		}
		stop()
		synctest.Wait()

		paths, _ := filepath.Glob(dir + "/*.rec")
		file, err := os.Open(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		got := play(file).fixes
		if len(got) < 59 {
			t.Fatalf("%d fixes were read", len(got))
		}
		for _, f := range got {
			if f.ClockStep != stepAt(f.Seq) {
				t.Errorf("fix %d has a step of %v", f.Seq, f.ClockStep)
			}
		}
	})
}
