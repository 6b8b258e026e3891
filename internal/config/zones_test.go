package config

import (
	"strings"
	"testing"
)

func TestLayerBehindALogin(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/url", "https://maps.example.com/a.json?key=1\n")
	write(t, dir+"/token", "old\n")
	path := write(t, dir+"/gnssd.yaml", "zones: [{path: {file: url}, ca_file: ca.pem, headers: [{name: X-Key, value: {file: token}}]}]")
	c, err := Load(path, Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/token", "new\n")
	source, err := c.Layers[0].Reread()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, source.Path, "https://maps.example.com/a.json?key=1")
	equal(t, source.Headers, []Header{{"X-Key", "new"}})
	equal(t, source.CAFile, dir+"/ca.pem")
}

func TestLayersSecretMayBeOutOfReach(t *testing.T) {
	c := loadExample(t, "zones: [{path: {credential: maps}}, {path: 'https://a/b.kml', headers: [{name: K, value: {credential: k}}]}, b.kml]")
	equal(t, []bool{c.Layers[0].OutOfReach(), c.Layers[1].OutOfReach(), c.Layers[2].OutOfReach()}, []bool{true, true, false})
}

func TestSecretInPlaceOfAPathIsNotShown(t *testing.T) {
	const sink = "consumers:\n- name: a\n  sinks:\n  - type: webhook\n    url: https://a\n    cert_file: a.pem\n    key_file: "
	body := "MIGHhush" + strings.Repeat("A+/9", 14)
	for text, want := range map[string]string{
		"zones: ['https:/maps.example.com/hush/a.json']":                          "https://",
		"zones: ['https//maps.example.com/hush/a.json']":                          "https://",
		"zones: ['maps.example.com/hush/a.json']":                                 "https://",
		"zones: ['hptts:maps/a.json?key=hush']":                                   "https://",
		"zones: [{path: 'me:hush@maps/a.json'}]":                                  "https://",
		sink + "|\n      -----BEGIN PRIVATE KEY-----\n      hush\n      -----END": "path of its file",
		sink + "-----BEGIN EC PRIVATE KEY----- hush":                              "path of its file",
		sink + body + "\n      " + body:                                           "path of its file",
	} {
		_, err := Load(write(t, t.TempDir()+"/gnssd.yaml", text), Overrides{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
