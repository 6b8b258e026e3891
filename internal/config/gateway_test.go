package config

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

const fleetFile = `
zones: ["https://maps.example.com/{gateway}.kml", {path: {file: url}, ca_file: "{gateway}.pem"}]
ntrip: {url: "ntrip://{gateway}:x@caster.example.com/A"}
consumers:
  - sinks:
      - {type: webhook, url: {file: url}, ca_file: "{gateway}.pem", cert_file: "{gateway}.crt", key_file: "{gateway}.key"}
      - {type: mqtt, url: "mqtt://{gateway}.example.com", topic: "a/{gateway}/", client_id: "{gateway}", username: "u-{gateway}",
         password: "{gateway}"}
`

func TestOneFileServesAFleet(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/url", "https://example.com/{gateway}?id={gateway}\n")
	path := write(t, dir+"/gnssd.yaml", fleetFile)

	_, err := Load(path, Overrides{})
	refused(t, err, "gnssd.yaml:2: zones[0]: holds {gateway}, but the gateway has no name")
	inAShell, err := Load(path, Overrides{SecretsOptional: true})
	equal(t, err, nil)
	equal(t, inAShell.Layers[0].OutOfReach(), true)
	equal(t, strings.Contains(inAShell.UnreadSecrets[0], "set GNSSD_GATEWAY"), true)

	t.Setenv("GNSSD_GATEWAY", "van")
	c, err := Load(path, Overrides{})
	equal(t, err, nil)
	equal(t, c.Digest, fmt.Sprintf("%x", sha256.Sum256([]byte(fleetFile)))[:12])
	hook, err := c.Consumers[0].Sinks[0].Reread()
	equal(t, err, nil)
	broker := c.Consumers[0].Sinks[1]
	equal(t, []string{c.Layers[0].Path, c.Layers[1].Path, c.Layers[1].CAFile, c.NTRIP.URL.Reveal()},
		[]string{"https://maps.example.com/van.kml", "https://example.com/van?id=van", dir + "/van.pem", "ntrip://van:x@caster.example.com/A"})
	equal(t, []string{hook.URL.Reveal(), hook.CAFile, hook.CertFile, hook.KeyFile},
		[]string{"https://example.com/van?id=van", dir + "/van.pem", dir + "/van.crt", dir + "/van.key"})
	equal(t, []string{broker.URL.Reveal(), broker.Topic, broker.ClientID, broker.Username, broker.Password.Reveal()},
		[]string{"mqtt://van.example.com", "a/van", "van", "u-van", "{gateway}"})
}
