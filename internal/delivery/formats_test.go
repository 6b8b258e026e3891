package delivery

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
)

// zoneNumber finds an event in any format. ThingsBoard's names each zone twice.
var zoneNumber = regexp.MustCompile(`site(?:/|%2F)z(\d+)`)

// flakyServer keeps what it is sent, and loses the answer to some requests. It has a unique key if it answers 409.
type flakyServer struct {
	uniqueKey bool
	proxied   bool // a proxy then answers 504 in place of the hang-up

	mu         sync.Mutex
	random     *rand.Rand
	kept       []int
	answered   map[int]bool
	complaints []string
}

func (f *flakyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var numbers []int
	for _, match := range zoneNumber.FindAllSubmatch(body, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		numbers = append(numbers, n)
	}
	numbers = slices.Compact(numbers)

	f.mu.Lock()
	defer f.mu.Unlock()
	if len(numbers) == 0 || slices.ContainsFunc(numbers, func(n int) bool { return f.answered[n] }) {
		f.complaints = append(f.complaints, string(body))
	}
	isKept := func(n int) bool { return slices.Contains(f.kept, n) }
	if f.uniqueKey && slices.ContainsFunc(numbers, isKept) {
		w.WriteHeader(http.StatusConflict)
		return
	}
	f.kept = append(f.kept, slices.DeleteFunc(slices.Clone(numbers), isKept)...)
	if len(f.answered) == 0 && len(numbers) > 1 || f.random.IntN(4) == 0 {
		if !f.proxied {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusGatewayTimeout)
		return
	}
	for _, n := range numbers {
		f.answered[n] = true
	}
}

// TestTraccarsTimeAfterAHangUp has a position go unanswered, in its turn and then behind a refused alarm.
func TestTraccarsTimeAfterAHangUp(t *testing.T) {
	for _, outOfTurn := range []bool{false, true} {
		var stamp atomic.Value
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if r.FormValue("alarm") == "" {
				panic(http.ErrAbortHandler)
			}
			stamp.Store(r.FormValue("timestamp"))
		}))
		defer server.Close()
		settings := config.Sink{Type: config.Webhook, URL: config.Secret(server.URL), Format: "traccar", Timeout: sinktest.Patience}
		opened, err := sink.Open(settings, sink.Environment{GatewayID: "gw"})
		must(t, err)
		s := newSender(nil, &consumer{}, settings, opened)
		defer s.close()

		alarm, later := enter(1), fixOf(50)
		want := later.Time
		if outOfTurn {
			s.dispatcher.state = lookingBehind
			want = alarm.Time
		}
		if _, err := s.write(t.Context(), []record.Line{fixLine(later)}); err == nil {
			t.Fatal("the position was answered")
		}
		_, err = s.write(t.Context(), []record.Line{alarm.Line()})
		must(t, err)
		if stamp.Load() != fmt.Sprint(want.UnixMilli()) {
			t.Errorf("out of turn %v: the alarm is stamped %v, not %d", outOfTurn, stamp.Load(), want.UnixMilli())
		}
	}
}

func TestAFlakyLinkRepeatsOnlyWhatWentUnanswered(t *testing.T) {
	const events = 12
	for _, format := range []string{
		"format: ndjson", "format: json", "format: traccar", "format: owntracks", "format: thingsboard", `body: {message: "{text}"}`,
	} {
		for _, uniqueKey := range []bool{false, true} {
			t.Run(fmt.Sprint(format, " ", uniqueKey), func(t *testing.T) {
				t.Parallel()
				server := &flakyServer{uniqueKey: uniqueKey, proxied: format == "format: json", random: rand.New(rand.NewPCG(3, 4)), answered: map[int]bool{}}
				listening := httptest.NewServer(server)
				defer listening.Close()
				path := filepath.Join(t.TempDir(), "gnssd.yaml")
				yaml := fmt.Sprintf("consumers: [{name: main, emit: [enter], sinks: [{type: webhook, url: %q, %s}]}]", listening.URL, format)
				must(t, os.WriteFile(path, []byte(yaml), 0o600))
				cfg, err := config.Load(path, config.Overrides{})
				must(t, err)

				r := newRig(t)
				r.openSink = func(_ *config.Consumer, c config.Sink) (sink.Sink, error) {
					return sink.Open(c, sink.Environment{GatewayID: "gw"})
				}
				r.start(cfg.Consumers...)
				for n := 1; n <= events; n++ {
					r.Publish(nil, []record.Event{eventIn(n, record.TypeEnter, fmt.Sprint("site/z", n))})
				}
				sinktest.Until(t, "the backlog to drain", func() bool { return r.sinkReport(0).Backlog == 0 })
				must(t, r.stop())

				server.mu.Lock()
				defer server.mu.Unlock()
				report := r.sinkReport(0)
				if !slices.Equal(server.kept, series(1, events)) || len(server.complaints) > 0 {
					t.Errorf("the server has %v, and had no need of %q", server.kept, server.complaints)
				}
				if report.SetAside > 0 || report.Delivered != events || (report.AlreadyHad > 0) != uniqueKey {
					t.Errorf("%+v", report)
				}
			})
		}
	}
}
