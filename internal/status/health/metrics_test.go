package health

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

// withEveryPart adds what a snapshot has only when it is configured.
func withEveryPart(h *status.Health) {
	h.GPSD, h.Receiver.Overruns = &status.Clients{}, new(uint64)
	statustest.ChangeMain(h, func(c *status.Consumer) { c.Spool = &status.Spool{} })
}

func TestMetricsPassPromtoolAndStartAtZero(t *testing.T) {
	r := newRig(t, "")
	r.Set(func(h *status.Health) {
		withEveryPart(h)
		h.Consumers["a \"b\"\n"] = status.Consumer{Mode: status.Degraded}
	})
	_, text := r.Get(t, "/metrics")
	if r.Snapshots.Load() != 1 {
		t.Errorf("one scrape took %d snapshots", r.Snapshots.Load())
	}
	for _, line := range []string{
		`gnssd_fixes_total{consumer="main",outcome="full"} 790`,
		`gnssd_fixes_total{consumer="main",outcome="shed"} 2`,
		`gnssd_fixes_total{consumer="main",outcome="decimated"} 0`,
		`gnssd_consumer_mode{consumer="a \"b\"\n",mode="degraded"} 1`,
		`gnssd_consumer_age_p99_seconds{consumer="main"} 0.0004`,
		`gnssd_receiver_state{state="ok"} 1`,
		`gnssd_receiver_state{state="silent"} 0`,
		`gnssd_events_total{type="gap"} 0`,
		`gnssd_sink_down{consumer="main",sink="stdout"} 0`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	if testing.Short() {
		return // the rest needs promtool
	}
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(text)
	if out, err := lint.CombinedOutput(); err != nil {
		t.Errorf("promtool (from the prometheus package): %v\n%s", err, out)
	}
}

// A figure added to the snapshot fails this test until it has a metric.
func TestEveryFigureHasAMetric(t *testing.T) {
	h := statustest.Healthy()
	withEveryPart(&h)
	consumer := h.Consumers["main"]
	scrape := func() string {
		h.Consumers["main"] = consumer
		answer := httptest.NewRecorder()
		metricsHandler(func() status.Health { return h })(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		return answer.Body.String()
	}
	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		switch {
		case path == "Zones.Layers": // layers come and go; only their total is a metric
		case v.Kind() == reflect.Pointer:
			visit(path, v.Elem())
		case v.Kind() == reflect.Slice && v.Len() > 0:
			visit(path, v.Index(0))
		case v.Kind() == reflect.Struct:
			for field, value := range v.Fields() {
				visit(strings.TrimPrefix(path+"."+field.Name, "."), value)
			}
		case v.CanInt() || v.CanUint() || v.CanFloat():
			v.Set(reflect.ValueOf(987000).Convert(v.Type()))
			if text := scrape(); !strings.Contains(text, " 987000\n") && !strings.Contains(text, " 987\n") {
				t.Errorf("%s has no metric", path)
			}
			v.SetZero()
		}
	}
	visit("", reflect.ValueOf(&h))
	visit("Consumer", reflect.ValueOf(&consumer))
}

func BenchmarkMetrics(b *testing.B) {
	for _, consumers := range []int{1, 16} {
		b.Run(fmt.Sprint(consumers, " consumers"), func(b *testing.B) {
			h := statustest.Healthy()
			for i := 1; i < consumers; i++ {
				h.Consumers[fmt.Sprint(i)] = h.Consumers["main"]
			}
			handler := metricsHandler(func() status.Health { return h })
			b.ReportAllocs()
			for b.Loop() {
				handler(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil))
			}
		})
	}
}
