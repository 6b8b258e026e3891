package config

import "go.yaml.in/yaml/v3"

// ZoneSource is one entry of zones.
type ZoneSource struct {
	Path     string  // a file, a folder or an https URL
	NameFrom string  // the property that names a zone; empty leaves that to the layer
	RadiusM  float64 // for points and lines that have none; 0 is unset
}

func (s *ZoneSource) keys() []key {
	return []key{
		{"path", "", into(&s.Path, pathOrURL)},
		{"name_from", "", into(&s.NameFrom, plainText)},
		{"radius_m", "", into(&s.RadiusM, number(0.01, 1_000_000))},
	}
}

func zoneSource(v value) (s ZoneSource, err error) {
	if v.node.Kind != yaml.MappingNode {
		s.Path, err = pathOrURL(v)
		return s, err
	}
	if _, err := v.decode(s.keys()); err != nil {
		return s, err
	}
	if s.Path == "" {
		return s, v.errorf("needs the key path")
	}
	return s, nil
}
