package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// ZoneSource is one entry of zones.
type ZoneSource struct {
	Path     string   // a file, a folder or an https URL, which may carry a token and is never to be shown
	NameFrom string   // the property that names a zone; empty leaves that to the layer
	RadiusM  float64  // for points and lines that have none; 0 is unset
	Headers  []Header // for a URL
	CAFile   string   // for a URL

	source *value // the entry, kept only if it names a secret in a file
}

func (s *ZoneSource) keys() []key {
	return []key{
		{"path", "", into(&s.Path, layerPath)},
		{"name_from", "", into(&s.NameFrom, plainText)},
		{"radius_m", "", into(&s.RadiusM, number(0.01, 1_000_000))},
		{"headers", "", into(&s.Headers, listOf(mostEntries, header))},
		{"ca_file", "", into(&s.CAFile, perGateway(absolutePath))},
	}
}

// Equal reports whether two entries give the same zones.
func (s ZoneSource) Equal(other ZoneSource) bool {
	return s.Path == other.Path && s.NameFrom == other.NameFrom && s.RadiusM == other.RadiusM && slices.Equal(s.Headers, other.Headers)
}

// OutOfReach reports whether Overrides.SecretsOptional has left one of the entry's secrets empty.
func (s ZoneSource) OutOfReach() bool {
	return s.Path == "" || slices.ContainsFunc(s.Headers, func(h Header) bool { return h.Value == "" })
}

// Reread returns the entry with the secrets that their files hold now.
func (s ZoneSource) Reread() (ZoneSource, error) {
	if s.source == nil {
		return s, nil
	}
	source := *s.source
	source.secrets = &secrets{}
	return zoneSource(source)
}

func zoneSource(v value) (s ZoneSource, err error) {
	if v.node.Kind != yaml.MappingNode {
		s.Path, err = layerPath(v)
		return s, err
	}
	filesBefore := v.secrets.filesRead
	given, err := v.decode(s.keys())
	if err != nil {
		return s, err
	}
	if v.secrets.filesRead > filesBefore {
		s.source = &v
	}
	if _, set := given["path"]; !set {
		return s, v.errorf("needs the key path")
	}
	if filepath.IsAbs(s.Path) && (len(s.Headers) > 0 || s.CAFile != "") {
		return s, v.errorf("headers and ca_file are for a URL, and this path is a file's; remove them")
	}
	return s, nil
}

// likeURL matches what is left of a URL when its scheme is mistyped or left out: the scheme, a password, a host or a query.
var likeURL = regexp.MustCompile(`(?i)^(ht+ps?[:;/\\]|[^/]*:[^/]*@|([\w-]+\.){2,}\w+(:\d+)?/)|\?.*=`)

// layerPath reads a path or a URL, which may be a secret.
func layerPath(v value) (string, error) {
	if v.node.Kind == yaml.MappingNode {
		url, err := secretURL("https")(v)
		return url.Reveal(), err
	}
	path, err := pathOrURL(v)
	if err == nil && !filepath.IsAbs(path) {
		return v.withGateway(path)
	}
	if err != nil || !likeURL.MatchString(v.node.Value) {
		return path, err
	}
	// Any later message would quote it as a file's name, token and all.
	if _, err := os.Lstat(path); err != nil {
		return "", v.errorf("is no file, and looks like a URL; start a URL with https://")
	}
	return path, nil
}
