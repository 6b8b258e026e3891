package health

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"
)

// meter emits gnssd_ metrics that share some labels.
type meter struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (m meter) with(label, value string) meter {
	labels := prometheus.Labels{label: value}
	maps.Copy(labels, m.labels)
	return meter{m.out, labels}
}

func (m meter) gauge(name, help string, value float64) {
	m.emit(name, help, prometheus.GaugeValue, value)
}

func (m meter) counter(name, help string, count uint64) {
	m.emit(name+"_total", help, prometheus.CounterValue, float64(count))
}

func (m meter) flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	m.gauge(name, help, value)
}

// oneOf emits a series for every state, so that an alert on one never finds it absent.
func oneOf[State ~string](m meter, name, label, help string, current State, states ...State) {
	for _, state := range states {
		m.with(label, string(state)).flag(name, help, state == current)
	}
}

func (m meter) emit(name, help string, kind prometheus.ValueType, value float64) {
	desc := prometheus.NewDesc("gnssd_"+name, help, nil, m.labels)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	m.out <- metric
}
