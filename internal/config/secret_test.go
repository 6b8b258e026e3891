package config

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecretsFromFilesAndCredentials(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CREDENTIALS_DIRECTORY", dir)
	for _, saved := range []string{"hunter2", "hunter2\n", "\ufeffhunter2\r\n\r\n"} {
		write(t, dir+"/token", saved)
		for _, source := range []string{"{file: token}", "{credential: token}"} {
			c, err := Load(write(t, dir+"/gnssd.yaml", "http: {token: "+source+"}"), Overrides{})
			if err != nil {
				t.Fatal(err)
			}
			equal(t, c.HTTP.Token.Reveal(), "hunter2")
		}
	}

	write(t, dir+"/blank", "\n")
	write(t, dir+"/two", "a\nb\n")
	for source, want := range map[string]string{
		"{credential: blank}":      "blank is empty",
		"{credential: two}":        "must be one line",
		"{credential: none}":       "add LoadCredential=none:PATH",
		"{credential: ../token}":   "is not a name",
		"{file: none}":             "none: no such file",
		"{file: a, credential: b}": "needs text, {file: PATH} or {credential: NAME}",
	} {
		_, err := load(t, "http: {token: "+source+"}")
		refused(t, err, want)
	}
}

func TestCredentialsOutsideTheService(t *testing.T) {
	t.Setenv("CREDENTIALS_DIRECTORY", "")
	path := write(t, filepath.Join(t.TempDir(), "gnssd.yaml"), oneSink("type: mqtt, url: {credential: broker}, password: p"))
	const why = "consumers[0].sinks[0].url: the credential broker is only there in a service"

	_, err := Load(path, Overrides{})
	refused(t, err, why)

	c, err := Load(path, Overrides{SecretsOptional: true})
	if err != nil {
		t.Fatal(err)
	}
	if len(c.UnreadSecrets) != 1 || !strings.Contains(c.UnreadSecrets[0], why) {
		t.Errorf("unread secrets: %q", c.UnreadSecrets)
	}
}

func TestPrintingHidesSecrets(t *testing.T) {
	c := mustLoad(t, "http: {token: hunter2}\n"+
		oneSink("type: webhook, url: 'https://a/hunter2', hmac_key: hunter2, headers: [{name: A, value: hunter2}]"))
	encoded, err := json.Marshal(c)
	if shown := fmt.Sprintf("%v %+v %#v %s", c, c, c, encoded); err != nil || strings.Contains(shown, "hunter2") {
		t.Error(shown, err)
	}
}

// Passwords hold punctuation that YAML and URLs give a meaning to, and people paste them in without quotes.
func TestErrorsHideSecrets(t *testing.T) {
	places := []string{
		"http:\n  token: %s",
		"http:\n  token:%s",
		"http:\n  tokn: %s",
		"http: {token: %s}",
		"http: {token:%s}",
		"http:\n  listen: localhost:1\n    token:%s",
		"http:\n  token: first\n  token: %s",
		oneSink("type: mqtt, url: 'mqtt://a', username: u, password: %s"),
		oneSink("type: mqtt, url: 'mqtt://u:%s@a'"),
		oneSink("type: mqtt, url: mqtt://u:%s@a"),
		oneSink("type: file, url: 'https://a/%s'"),
		oneSink("type: file, path: 'https://a/%s'"),
		oneSink("type: 'https://a/%s'"),
		oneSink("type: webhook, url: 'https://a', headers: {Authorization: %s}"),
		oneSink("type: webhook, url: 'https://a', headers: ['Authorization: %s']"),
		oneSink("type: webhook, url: 'https://a', headers: [{Authorization: %s}]"),
		oneSink("type: webhook, url: 'https://a', headers: [{name: 'Authorization: %s', value: v}]"),
		oneSink("type: webhook, url: 'https://a', headers: [{name: A, value: %s}]"),
	}
	const punctuation = "*&!%@`|>{}[],:#?-'\"\\/=~ \t"
	random := rand.New(rand.NewPCG(1, 2))
	path := filepath.Join(t.TempDir(), "gnssd.yaml")
	rounds := 3000
	if testing.Short() {
		rounds = 200
	}
	for range rounds {
		var password strings.Builder
		for range 3 {
			for range random.IntN(3) {
				password.WriteByte(punctuation[random.IntN(len(punctuation))])
			}
			password.WriteString("hunter2")
		}
		text := fmt.Sprintf(places[random.IntN(len(places))], password.String())
		if _, err := Load(write(t, path, text), Overrides{}); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
