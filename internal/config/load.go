package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/viper"
)

// Overrides is what the command line says. It wins over the environment, which wins over the file.
type Overrides struct {
	Device string
	Baud   string
	Zones  []string // replace the file's

	// SecretsOptional is for every command but `run`. Outside the service there are no systemd credentials, and
	// a secret's file may be closed to the user: such a secret is then left empty and listed in UnreadSecrets.
	SecretsOptional bool
}

// Load reads the file at path, or none if path is empty, under the environment and the overrides.
// The device may stay empty.
func Load(path string, o Overrides) (*Config, error) {
	c := &Config{}
	keys := c.keys()
	ranked := withDefaults(keys)
	outside := origin{secrets: &secrets{optional: o.SecretsOptional}}

	if path != "" {
		settings, digest, err := readFile(origin{file: path, secrets: outside.secrets}, keys)
		if err != nil {
			return nil, err
		}
		c.Digest = digest
		if err := ranked.MergeConfigMap(settings); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := checkEnvironment(keys); err != nil {
		return nil, err
	}
	for _, k := range keys {
		ranked.MustBindEnv(k.name, variable(k.name))
	}
	if o.Device != "" {
		ranked.Set("receiver.device", outside.text("--device", o.Device))
	}
	if o.Baud != "" {
		ranked.Set("receiver.baud", outside.text("--baud", o.Baud))
	}
	if len(o.Zones) > 0 {
		ranked.Set("zones", outside.list("--zones", o.Zones))
	}

	if err := c.fill(ranked, outside); err != nil {
		return nil, err
	}
	if c.StateDir == "" {
		c.StateDir = defaultStateDir()
	}
	c.UnreadSecrets = outside.secrets.unread
	return c, nil
}

// Default returns the defaults alone, with no file and no environment, and so with no StateDir.
// It has one consumer, "main", on stdout.
func Default() *Config {
	c := &Config{}
	if err := c.fill(withDefaults(c.keys()), origin{}); err != nil {
		panic(err) // Only a mistake in the tables of keys can cause this.
	}
	return c
}

func withDefaults(keys []key) *viper.Viper {
	ranked := viper.New()
	for _, k := range keys {
		if k.byDefault != "" {
			ranked.SetDefault(k.name, origin{}.text(k.name, k.byDefault))
		}
	}
	return ranked
}

// fill sets each key from the flag, variable, file or default that ranks highest. Viper only picks: its
// own conversions would read 250 as 250 ns and 0123 as 83, so every value stays as typed until its key parses it.
func (c *Config) fill(ranked *viper.Viper, environment origin) error {
	keys := c.keys()
	given := section{}
	for _, k := range keys {
		switch v := ranked.Get(k.name).(type) {
		case value:
			given[k.name] = v
		case string:
			given[k.name] = environment.text(variable(k.name), v)
		}
	}
	if err := given.nameGateway(); err != nil {
		return err
	}
	if err := given.apply(keys); err != nil {
		return err
	}
	if c.Ladder.RecoverAt >= c.Ladder.DegradeAt {
		return given.setByUser("ladder.recover_at", "ladder.degrade_at").errorf(
			"recover_at (%g) must be below degrade_at (%g), or the mode would flap", c.Ladder.RecoverAt, c.Ladder.DegradeAt)
	}
	if err := c.checkPorts(given); err != nil {
		return err
	}
	if c.NTRIP.URL != "" && c.Receiver.Protocol == "none" {
		return given["ntrip.url"].errorf("corrections are written to the receiver, which receiver.protocol: none forbids; remove one of the two")
	}
	if len(c.Receiver.Init) > 0 && c.Receiver.Protocol == "none" {
		return given["receiver.init"].errorf("is written to the receiver, which receiver.protocol: none forbids; remove one of the two")
	}
	if len(c.Consumers) == 0 {
		return c.addConsumer(environment.emptyMapping("consumers[0]"))
	}
	return nil
}

func (c *Config) checkPorts(given section) error {
	keyOf := map[string]string{c.HTTP.Listen: "http.listen"}
	for _, server := range []struct{ key, address string }{{"gpsd.listen", c.GPSD.Listen}, {"nmea.listen", c.NMEA.Listen}} {
		if server.address == "" || strings.HasSuffix(server.address, ":0") {
			continue
		}
		if other, taken := keyOf[server.address]; taken {
			return given[server.key].invalid("is also %s; give each a port of its own", other)
		}
		keyOf[server.address] = server.key
	}
	return nil
}

// variable is the name of the environment variable that overrides a key.
func variable(key string) string {
	return "GNSSD_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// checkEnvironment refuses a misspelt override. It lets other GNSSD_ names be: an exec sink and
// container platforms set some of their own.
func checkEnvironment(keys []key) error {
	var known []string
	for _, k := range keys {
		if strings.ContainsAny(k.name, "._") { // GNSSD_ZONE, of an exec sink, is no slip for GNSSD_ZONES
			known = append(known, variable(k.name))
		}
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "GNSSD_") {
			continue
		}
		if meant := nearest(name, known); meant != "" && meant != name {
			return fmt.Errorf("%s: unknown variable; did you mean %s?", name, meant)
		}
	}
	return nil
}

func defaultStateDir() string {
	if dir, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); dir != "" {
		return dir
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "gnssd")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "gnssd")
	}
	return "/var/lib/gnssd" // started by an init that sets no HOME
}
