package health

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/status/statustest"
)

// fillEverything gives every figure a value, and every text the name of its field.
func fillEverything(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString("<" + field + ">")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillEverything(v.Elem(), field)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fillEverything(v.Index(0), field)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fillEverything(key, field)
		fillEverything(value, field+"[]")
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for f, value := range v.Fields() {
			if f.IsExported() {
				fillEverything(value, v.Type().Name()+"."+f.Name)
			}
		}
	default:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	}
}

func TestStrangersReadOnlyTheListedTexts(t *testing.T) {
	r := newRig(t, "s3cret")
	r.Set(func(h *status.Health) { fillEverything(reflect.ValueOf(h).Elem(), "") })
	ask := func(path, host string, header http.Header) string {
		request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.RemoteAddr, request.Host, request.Header = "127.0.0.1:5000", host, header
		r.routes().ServeHTTP(answer, request)
		text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(answer.Body.String())
		if !strings.Contains(text, "<Sink.Name>") {
			t.Errorf("%s lacks the sink: %s", path, text)
		}
		for field := range publicTexts {
			text = strings.ReplaceAll(text, "<"+field+">", "")
		}
		return text
	}
	proxied := http.Header{"X-Forwarded-For": {"192.0.2.7"}}
	for _, text := range []string{ask("/healthz", "localhost", proxied), ask("/healthz", "example.com", nil), ask("/metrics", "localhost", proxied)} {
		if _, leak, found := strings.Cut(text, "<"); found {
			t.Errorf("a stranger reads %.40s", leak)
		}
	}
	proxied.Set("Authorization", "Bearer s3cret")
	for _, text := range []string{ask("/healthz", "localhost", nil), ask("/healthz", "example.com", proxied)} {
		if !strings.Contains(text, "<Sink.Error>") {
			t.Errorf("the operator cannot read the sink's error: %s", text)
		}
	}
}

func TestRedactionKeepsTheFiguresAndTheStatus(t *testing.T) {
	h := statustest.Healthy()
	h.Zones.Layers = nil
	statustest.ChangeMain(&h, func(c *status.Consumer) { c.Sinks[0].Down, c.Sinks[0].Error = true, "hunter2" })
	Diagnose(&h)
	got, _ := json.Marshal(Redacted(h))
	whole, _ := json.Marshal(h)
	if want := strings.ReplaceAll(string(whole), "hunter2", withheld); string(got) != want || want == string(whole) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
