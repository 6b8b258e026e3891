package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

func withBody(keys string) string {
	return "consumers: [{emit: enter, sinks: [{type: webhook, url: 'http://a', " + keys + "}]}]"
}

func entering(zone string) *record.Line {
	e := record.Event{Type: record.TypeEnter, Zone: zone, Time: time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC), Lat: 1.5, Lon: 2}
	return new(e.Line())
}

func TestBodyIsFilledInAsTyped(t *testing.T) {
	for typed, want := range map[string]string{
		`{m: "{text}"}`:                                                       `{"m":"van entered a/\"{lat}\\ (2027-01-01 12:00:00 UTC)."}`,
		`{m: {zone}, n: [{type}]}`:                                            `{"m":"a/\"{lat}\\","n":["enter"]}`,
		`{z: 1, chatId: {a.b: "geo:{lat},{lon}"}}`:                            `{"z":1,"chatId":{"a.b":"geo:1.5,2"}}`,
		`{"{zone}": "[{side}]", p: "{properties}"}`:                           `{"{zone}":"[]","p":"{}"}`,
		`{a: -1001234567890123456789, b: 1.50, c: True, d: ~, e: "5", f: []}`: `{"a":-1001234567890123456789,"b":1.50,"c":true,"d":null,"e":"5","f":[]}`,
		`{a: 0123, b: +4912345, c: no, d: 2027-01-01, e: .inf, f: ""}`:        `{"a":"0123","b":"+4912345","c":"no","d":"2027-01-01","e":".inf","f":""}`,
		`{a: &x "}{ {whatever} {{type}}", b: *x}`:                             `{"a":"}{ {whatever} {enter}","b":"}{ {whatever} {enter}"}`,
	} {
		s := mustLoad(t, withBody("body: "+typed)).Consumers[0].Sinks[0]
		equal(t, string(s.Body.Fill(entering(`a/"{lat}\`), "van")), want)
		equal(t, s.Batch, 1)
	}
}

func TestBodyHoldsNoFieldThatTheConsumerLeavesOut(t *testing.T) {
	s := mustLoad(t, withBody(`body: {m: "{text} {lat}{seq}"}`)).Consumers[0].Sinks[0]
	fix := record.Fix{Fix: &gnss.Fix{Seq: 7, Lat: 1, Lon: 2}, Verdict: &record.Verdict{}, Omit: record.FieldsOf("lat")}
	equal(t, string(s.Body.Fill(&record.Line{Type: record.TypeFix, Fix: &fix}, "van")), `{"m":"van has a fix. 7"}`)
}

func TestBodysSecretsAreReadAgainAndNeverShown(t *testing.T) {
	token := write(t, t.TempDir()+"/token", "hunter{zone}\n")
	s := mustLoad(t, withBody("body: {token: {file: "+token+"}, user: hunter3}")).Consumers[0].Sinks[0]
	equal(t, string(s.Body.Fill(entering("a/b"), "van")), `{"token":"hunter{zone}","user":"hunter3"}`)
	equal(t, fmt.Sprintf("%v %+v %#v", s.Body, s.Body, s.Body), "[hidden] [hidden] [hidden]")

	write(t, token, "hunter4")
	s, err := s.Reread()
	equal(t, err, nil)
	equal(t, string(s.Body.Fill(entering("a/b"), "van")), `{"token":"hunter4","user":"hunter3"}`)
}

func TestBodiesThatAreRefused(t *testing.T) {
	tower := "a0: &a0 [hunter2, hunter2]"
	for i := range 25 {
		tower += fmt.Sprintf(", a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	for keys, want := range map[string]string{
		"body: hunter2":                    `needs "key: value" lines`,
		"body: {text}":                     `needs "key: value" lines`,
		"body: {token: a,hunter2}":         "has no value",
		"body: {hunter2: 1, hunter2: 2}":   "has this key on line 1 already",
		"body: {a: 'hunter2 {zoen}'}":      "did you mean {zone}?",
		"body: {a: {speed}}":               "did you mean {speed_mps}?",
		"body: {<<: {a: hunter2}}":         "write the keys out",
		"body: &loop {hunter2: [*loop]}":   "nested more than 32 deep",
		"body: {" + tower + "}":            "is larger than 64KiB",
		"body: {a: hunter2}, format: json": "format: does not go with body",
		"body: {a: hunter2}, batch: 5":     "batch: does not go with body",
	} {
		_, err := load(t, withBody(keys))
		refused(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the body is shown: %v", err)
		}
	}
	_, err := load(t, oneSink("type: webhook, url: 'http://a', body: {a: b}"))
	refused(t, err, "give the consumer an emit")
}
