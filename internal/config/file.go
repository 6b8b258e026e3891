package config

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxFileBytes is some fifty times the commented example.
const maxFileBytes = 256 << 10

// readFile returns the file's values by dotted key, for viper, and its digest. The YAML is walked here because
// viper's own reading loses the line numbers, folds the keys' case, and drops a misspelt key that has no value.
func readFile(from origin, keys []key) (settings map[string]any, digest string, err error) {
	data, err := readBounded(from.file)
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the configuration %w", err)
	}
	settings, err = readSettings(from, data, keys)
	// Text copied from a web page may hold these, and they look like spaces to all but YAML.
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); err != nil && found {
		err = fmt.Errorf("%w (line %d has a no-break space; retype its spaces)", err, bytes.Count(before, []byte("\n"))+1)
	}
	return settings, fmt.Sprintf("%.6x", sha256.Sum256(data)), err
}

func readSettings(from origin, data []byte, keys []key) (map[string]any, error) {
	root, err := parseYAML(from.file, data)
	if err != nil {
		return nil, err
	}
	var topLevel []string
	sections := map[string][]string{}
	for _, k := range keys {
		outer, name, nested := strings.Cut(k.name, ".")
		if !slices.Contains(topLevel, outer) {
			topLevel = append(topLevel, outer)
		}
		if nested {
			sections[outer] = append(sections[outer], name)
		}
	}
	top, err := value{origin: from, node: root}.section(topLevel)
	if err != nil {
		return nil, err
	}
	settings := map[string]any{}
	for _, name := range topLevel {
		v, given := top[name]
		if !given {
			continue
		}
		if sections[name] == nil {
			settings[name] = v
			continue
		}
		inside, err := v.section(sections[name])
		if err != nil {
			return nil, err
		}
		for _, v := range inside {
			settings[v.key] = v
		}
	}
	return settings, nil
}

// readBounded reads a small file. Its errors start with the path.
func readBounded(path string) ([]byte, error) {
	f, err := os.Open(path)
	var data []byte
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", path, failed.Err)
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s: it is larger than %s; is this the right file?", path, formatSize(maxFileBytes))
	}
	return data, err
}

// parseYAML returns the one document of a file, which may be empty.
func parseYAML(file string, data []byte) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	found := false
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(file, err)
		case isNull(document.Content[0]):
			continue
		case found:
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; remove the ---", file, document.Line)
		default:
			root = document.Content[0]
			found = true
		}
	}
}

// syntaxError adds the cure to the parser's message. Only its messages about anchors quote the file,
// and what they quote may be a password that starts with *.
func syntaxError(file string, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	var line int
	if _, err := fmt.Sscanf(problem, "line %d:", &line); err == nil {
		_, problem, _ = strings.Cut(problem, ": ")
		file += ":" + strconv.Itoa(line)
	}
	cure := "check the indentation near there, and put quotes round a value that holds punctuation"
	switch {
	case strings.Contains(problem, "anchor"):
		problem = "a value starts with * but names no anchor"
		cure = "put quotes round it"
	case strings.Contains(problem, "UTF-"), strings.Contains(problem, "Unicode"), strings.Contains(problem, "control char"):
		cure = "save the file as plain UTF-8 text"
	case strings.Contains(problem, "tab"), strings.Contains(problem, "cannot start any token"):
		cure = "indent with spaces, not tabs, and put quotes round a value that starts with punctuation"
	}
	return fmt.Errorf("%s: not valid YAML (%s); %s", file, problem, cure)
}
