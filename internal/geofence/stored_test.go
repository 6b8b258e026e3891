package geofence

import (
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

func TestAnOverspeedIsStoredOftenEnoughForACrash(t *testing.T) {
	index, err := spatial.NewIndex(nil)
	if err != nil {
		t.Fatal(err)
	}
	eastDegreeM, _ := gnss.MetresPerDegree(0)
	for limitMPS, want := range map[float64]int{10: 12, 20: 0} {
		settings := config.Default().Geofence
		settings.SpeedLimitMPS = limitMPS
		e := New(Options{Settings: settings, Index: index, Types: record.TypesOf(record.TypeOverspeed), IDs: new(IDs)})
		stores := 0
		for second := range 130 {
			f := gnss.Fix{Time: time.Unix(1.8e9+int64(second), 0), Lon: 14 * float64(second) / eastDegreeM, SpeedMPS: gnss.Some(14), AccuracyM: 3.3}
			e.Judge(&f)
			if events := e.Step(&f, index, nil); len(events) == 0 && !e.WorthStoring() {
				continue
			}
			e.Changes()
			if second >= 10 {
				stores++
			}
		}
		if stores != want {
			t.Errorf("under a limit of %g m/s, two minutes were stored %d times, not %d", limitMPS, stores, want)
		}
	}
}
