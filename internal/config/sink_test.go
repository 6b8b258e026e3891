package config

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

func TestSinkKeysThatDoNotGoTogether(t *testing.T) {
	const hook, broker = "type: webhook, url: 'http://a', ", "type: mqtt, url: 'ws://a', "
	for keys, want := range map[string]string{
		hook + "format: xml":                                 "is not one of ndjson, json, traccar, owntracks or thingsboard",
		hook + "format: traccar, gzip: true":                 "takes no gzip",
		hook + "linger: 5m":                                  "set policy: spool",
		"type: webhook, url: 'http://a/?k', format: traccar": "has a query",
		broker + "format: traccar":                           "is not one of json, owntracks or thingsboard",
		broker + "format: thingsboard, presence: plain":      "cannot have presence: plain",
		broker + "format: owntracks, presence: retained":     "cannot have presence: retained",
		broker + "alpn: mqtt":                                "ws:// is not encrypted; use wss://",
		broker + "version: 4":                                "is not one of 5 or 3.1.1 (or write auto)",
		broker + "keep_alive: 19h":                           "is not from 1s to 18h",
		broker + "max_rate: 0":                               "is not from",
		broker + "topic: /":                                  "cannot be published to",
	} {
		_, err := load(t, oneSink(keys))
		refused(t, err, want)
	}
}

func TestEmitMayNameOnlyWhatTheFormatCarries(t *testing.T) {
	with := func(emit string) string {
		return "consumers: [{emit: " + emit + ", sinks: [{type: stdout}, {type: mqtt, url: 'mqtt://a', format: owntracks}]}]"
	}
	for emit, want := range map[string]string{"[fix, Status]": "names status", "[event, gap]": "names gap", "dwell": "names dwell"} {
		_, err := load(t, with(emit))
		refused(t, err, want+", which format owntracks cannot carry")
	}
	sinks := mustLoad(t, with("[fix, event]")).Consumers[0].Sinks
	equal(t, []bool{sinks[0].Carries(record.TypeGap), sinks[1].Carries(record.TypeGap), sinks[1].Carries(record.TypeExit)}, []bool{true, false, true})
}

func TestLingerTakesAllThatGatheredUnlessBatchIsSet(t *testing.T) {
	sinks := mustLoad(t, "consumers: [{policy: spool, sinks: [&a {type: webhook, url: 'http://a', linger: 5m}, {<<: *a, batch: 7}]}]").Consumers[0].Sinks
	equal(t, []int{sinks[0].Batch, sinks[1].Batch}, []int{mostInBatch, 7})
	equal(t, sinks[0].Linger, 5*time.Minute)
}

func TestRereadKeepsTheLastGoodSecret(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/url", "https://a/first")
	c, err := Load(write(t, dir+"/gnssd.yaml", oneSink("type: webhook, url: {file: url}")), Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	s := c.Consumers[0].Sinks[0]
	for _, step := range [][2]string{{"https://a/second\r\n", "https://a/second"}, {"", "https://a/second"}, {"a/third", "https://a/second"}} {
		write(t, dir+"/url", step[0])
		s, err = s.Reread()
		equal(t, s.URL.Reveal(), step[1])
		equal(t, err == nil, len(step[0]) > len(step[1]))
		equal(t, s.Name, "webhook")
	}
}

func TestSinksPagesExamplesLoad(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", dir)
	token := write(t, dir+"/mqtt", "https://example.com/token") // which serves for a URL too
	for page, least := range map[string]int{"sinks.md": 1, "backends.md": 7} {
		text, err := os.ReadFile(filepath.Join("../../docs", page))
		examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(text, -1)
		if err != nil || len(examples) < least {
			t.Fatalf("%s has %d examples: %v", page, len(examples), err)
		}
		for _, example := range examples {
			mustLoad(t, string(regexp.MustCompile(`\{file: .*?\}`).ReplaceAll(example[1], []byte("{file: "+token+"}"))))
		}
	}
}
