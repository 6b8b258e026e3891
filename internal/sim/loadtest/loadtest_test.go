package loadtest

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/spatial"
)

func TestOutcomeAndSuggestion(t *testing.T) {
	const ms = time.Millisecond
	index, err := spatial.NewIndex(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		o               Options
		says            string
		atLeast, atMost int
	}{
		"fits":     {Options{RateHz: 100, Burst: 10, Service: 2 * ms}, "PASS", 10, 10},
		"too old":  {Options{RateHz: 100, Burst: 10, Service: 2 * ms, MaxP99: 5 * ms}, "FAIL main: p99 age", 10, 10},
		"too much": {Options{RateHz: 1000, Burst: 500, Service: 10 * ms}, "of positions were shed", 90, 110}, // 100 drain in the budget
	} {
		synctest.Test(t, func(t *testing.T) {
			c.o.Config, c.o.Index, c.o.Duration = config.Default(), index, 10*time.Second
			consumer := &c.o.Config.Consumers[0]
			consumer.LatencyBudget, consumer.Capacity, consumer.Policy = time.Second, 200, config.DropNewest
			result, err := Run(t.Context(), c.o)
			if err != nil {
				t.Fatal(err)
			}
			var text strings.Builder
			result.Print(&text)
			got := result.Consumers[0]
			if !strings.Contains(text.String(), c.says) || result.Passed != (c.says == "PASS") || got.Offered != uint64(10*c.o.RateHz) ||
				got.Pending != 0 || got.SuggestedCapacity < c.atLeast || got.SuggestedCapacity > c.atMost {
				t.Errorf("%s:\n%s", name, &text)
			}
		})
	}
}

func TestAnInterruptedRunFailsAndSaysWhenConflationBegan(t *testing.T) {
	index, err := spatial.NewIndex(nil)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 5*time.Second)
		defer stop()
		result, err := Run(ctx, Options{
			Config: config.Default(), Index: index, RateHz: 50, Burst: 1, Duration: time.Minute, Service: 50 * time.Millisecond, MaxLost: 1,
		})
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		result.Print(&text)
		if result.Passed || !strings.Contains(text.String(), "FAIL interrupted after 5.0 s") || !strings.Contains(text.String(), "first degraded after 0.") {
			t.Error(&text)
		}
	})
}

func TestASpoolMustKeepUp(t *testing.T) {
	index, err := spatial.NewIndex(nil)
	if err != nil {
		t.Fatal(err)
	}
	for service, passes := range map[time.Duration]bool{8 * time.Millisecond: true, 11 * time.Millisecond: false, time.Second: false} {
		synctest.Test(t, func(t *testing.T) {
			cfg := config.Default()
			cfg.Consumers[0].Policy = config.Spool
			result, err := Run(t.Context(), Options{Config: cfg, Index: index, RateHz: 100, Burst: 1, Duration: 10 * time.Second, Service: service})
			if err != nil {
				t.Fatal(err)
			}
			if result.Passed != passes || !passes && !strings.Contains(result.Failures[0], "does not catch up") {
				t.Errorf("at %v a fix: %q", service, result.Failures)
			}
		})
	}
}
