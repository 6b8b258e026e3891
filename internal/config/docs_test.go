package config

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/record"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func defaults(keys []key) map[string]string {
	m := map[string]string{}
	for _, k := range keys {
		m[k.name] = k.byDefault
	}
	return m
}

func TestManualListsEveryKeyWithItsDefault(t *testing.T) {
	row := regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\| (?:`(.*?)` )?\\|")
	tables := map[string]map[string]string{}
	for section := range strings.SplitSeq(read(t, "../../docs/configuration.md"), "\n##") {
		heading, _, _ := strings.Cut(strings.TrimLeft(section, "# "), "\n")
		tables[heading] = map[string]string{}
		for _, match := range row.FindAllStringSubmatch(section, -1) {
			tables[heading][match[1]] = match[2]
		}
	}

	equal(t, tables["Keys"], defaults(new(Config).keys()))
	equal(t, tables["Consumers"], defaults(append(new(Consumer).keys(), key{name: "sinks"})))
	for _, kind := range sinkTypes() {
		documented := maps.Clone(tables["Sinks"])
		maps.Copy(documented, tables[string(kind)])
		if kind == Webhook || kind == MQTT {
			maps.Copy(documented, tables["TLS"])
		}
		equal(t, documented, defaults((&Sink{Type: kind}).keys()))
	}
}

func TestManualsExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, "../../docs/configuration.md"), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		loadExample(t, example[1])
	}
}

// loadExample loads text from one fixed folder, so that relative paths compare equal, and without its credentials.
func loadExample(t *testing.T, text string) *Config {
	t.Helper()
	t.Setenv("CREDENTIALS_DIRECTORY", "")
	c, err := Load(write(t, t.TempDir()+"/../gnssd.yaml", text), Overrides{SecretsOptional: true})
	if err != nil {
		t.Fatal(err)
	}
	c.Digest = "" // Tests compare the settings of different files.
	return c
}

func TestExampleShowsEveryKeyWithItsDefault(t *testing.T) {
	example := read(t, "../../configs/gnssd.yaml")
	shipped := loadExample(t, example)
	if shipped.Receiver.Device == "" || shipped.Consumers[0].Types.Has(record.TypeFix) {
		t.Errorf("the example must name a device, and keep positions out of the journal: %+v", shipped)
	}

	// Prose has one space after the #; a key has none, or its indentation.
	commentedKey := regexp.MustCompile(`(?m)^( *)#([a-z-]|  )`)
	_, body, _ := strings.Cut(example, "\n\n")
	everything := commentedKey.ReplaceAllString(body, "$1$2")
	equal(t, len(loadExample(t, everything).Consumers), 3)
	for _, name := range slices.Concat(names(new(Config).keys()), consumerKeyNames(), sinkKeyNames()) {
		if leaf := name[strings.Index(name, ".")+1:]; !regexp.MustCompile(`(?m)^[ -]*` + leaf + `:`).MatchString(everything) {
			t.Errorf("the example lacks %s", name)
		}
	}

	withDefaults := loadExample(t, regexp.MustCompile(`(?m)^.*# example.*$`).ReplaceAllString(everything, ""))
	withDefaults.Consumers, withDefaults.UnreadSecrets = withDefaults.Consumers[:1], nil
	equal(t, withDefaults, shipped)
}
