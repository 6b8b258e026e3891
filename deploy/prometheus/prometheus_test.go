// Package prometheus_test checks the alert rules and the dashboard against promtool and against what gnssd exports.
package prometheus_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/health"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	rig.NeedsProgram(t)
	if out, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool (from the prometheus package) %s: %v\n%s", args, err, out)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestAlerts(t *testing.T) {
	promtool(t, "check", "config", "prometheus.yml")
	promtool(t, "test", "rules", "alerts_test.yml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "alerts.yml"), -1) {
		for _, file := range []string{"alerts_test.yml", "../../docs/monitoring.md"} {
			if !strings.Contains(read(t, file), alert[1]) {
				t.Errorf("%s is not in %s", alert[1], file)
			}
		}
	}
}

// dashboardQueries returns every query, with Grafana's variables filled in.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, "dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	variables := strings.NewReplacer(`job=~"$job", instance=~"$instance"`, "", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(variables.Replace(target.Expr), "{, ", "{"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestDashboardQueriesParse(t *testing.T) {
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	path := filepath.Join(t.TempDir(), "rules.yml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "check", "rules", path)
}

// scrape returns the lines of /metrics from a daemon that has every part and has done nothing yet.
func scrape(t *testing.T) []string {
	t.Helper()
	server, err := health.Listen(health.Options{Listen: "127.0.0.1:0", Snapshot: func() status.Health {
		return status.Health{
			Signal:   status.Signal{HDOP: new(float64), AccuracyM: new(float64)},
			Receiver: status.Receiver{Overruns: new(uint64)},
			GPSD:     &status.Clients{},
			Recorder: &status.Recorder{}, Corrections: &status.Corrections{AgeS: new(float64)},
			Consumers: map[string]status.Consumer{"main": {Spool: &status.Spool{}, Sinks: []status.Sink{{Name: "mqtt"}}}},
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { server.Run(ctx) })
	defer running.Wait()
	defer cancel()
	response, err := http.Get(server.URL() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(string(body), "\n")
}

func TestEveryMetricNamedExists(t *testing.T) {
	lines := scrape(t)
	exists := func(name, label string) bool {
		return slices.ContainsFunc(lines, func(line string) bool {
			return (strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")) && strings.Contains(line, label)
		})
	}
	text := strings.Join(append(dashboardQueries(t), read(t, "dashboard.json"), read(t, "alerts.yml"), read(t, "../../docs/monitoring.md")), "\n")
	selector := regexp.MustCompile(`\b((?:gnssd|process)_\w+)(?:\{(\w+)=~?"([^"]+)")?`)
	for _, match := range selector.FindAllStringSubmatch(text, -1) {
		for value := range strings.SplitSeq(match[3], "|") {
			label := ""
			if value != "" {
				label = fmt.Sprintf("%s=%q", match[2], value)
			}
			if !exists(match[1], label) {
				t.Errorf("gnssd exports no %s{%s}", match[1], label)
			}
		}
	}
}
