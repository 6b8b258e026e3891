package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Secret is text that must never be shown. Printing or encoding it gives a placeholder.
type Secret string

const hidden = "[hidden]"

// Reveal returns the text, for the one place that sends it.
func (s Secret) Reveal() string { return string(s) }

func (Secret) String() string { return hidden }

// GoString hides the text from %#v.
func (Secret) GoString() string { return hidden }

// MarshalText hides the text from encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// secrets is how one Load treats a secret that is out of its reach.
type secrets struct {
	optional  bool
	unread    []string
	filesRead int
}

// outOfReach returns the reason, or notes it and returns nil if the secret can be done without.
func (s *secrets) outOfReach(reason error) error {
	if !s.optional {
		return reason
	}
	s.unread = append(s.unread, reason.Error())
	return nil
}

// secret reads text, {file: PATH} or {credential: NAME}. The result is empty only if it was out of reach.
func secret(v value) (Secret, error) {
	if v.node.Kind == yaml.MappingNode {
		return storedSecret(v)
	}
	text, err := v.scalar()
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(text) == "":
		return "", v.errorf("is empty; give a value, or leave the key out")
	case strings.HasPrefix(text, "${") && strings.HasSuffix(text, "}"):
		return "", v.errorf("variables are not expanded; use {file: PATH} or {credential: NAME}")
	}
	return Secret(text), nil
}

func storedSecret(v value) (Secret, error) {
	// The error of section is left out: it would quote a password that starts with {.
	given, err := v.section([]string{"file", "credential"})
	if err != nil || len(given) != 1 {
		return "", v.errorf("needs text, {file: PATH} or {credential: NAME}; put quotes round text that starts with {")
	}
	var path, cure string
	if file, set := given["file"]; set {
		path, err = absolutePath(file)
		if err != nil {
			return "", err
		}
		cure = "it must be a file that gnssd's user can read"
	} else {
		name, err := identifier(given["credential"])
		if err != nil {
			return "", err
		}
		folder := os.Getenv("CREDENTIALS_DIRECTORY")
		if folder == "" {
			return "", v.secrets.outOfReach(v.errorf("the credential %s is only there in a service that has LoadCredential=%[1]s:PATH", name))
		}
		path = filepath.Join(folder, name)
		cure = "add LoadCredential=" + name + ":PATH to the unit"
	}

	data, err := readBounded(path)
	if err != nil {
		err = v.errorf("cannot read %w; %s", err, cure)
		if errors.Is(err, fs.ErrPermission) {
			err = v.secrets.outOfReach(err)
		}
		return "", err
	}
	v.secrets.filesRead++
	// What editors add is not part of the secret.
	text := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	if strings.TrimSpace(text) == "" {
		return "", v.errorf("%s is empty; put the secret in it", path)
	}
	return Secret(text), nil
}

// oneLineSecret is a secret that goes into an HTTP header or a URL.
func oneLineSecret(v value) (Secret, error) {
	s, err := secret(v)
	text := strings.TrimSpace(s.Reveal())
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", v.errorf("holds a line break or a control character; it must be one line of UTF-8 text")
	}
	return Secret(text), err
}
