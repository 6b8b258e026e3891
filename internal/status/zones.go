package status

// Zones describes the layers in force.
type Zones struct {
	Count   int     `json:"count"`
	Error   string  `json:"error,omitempty"` // what is wrong with each broken layer, whose last good zones stay in force
	Skipped int     `json:"skipped"`         // in all layers
	Reloads uint64  `json:"reloads"`
	Layers  []Layer `json:"layers"`

	Broken []BrokenLayer `json:"broken,omitempty"` // by name; one that never loaded is not among Layers
}

// BrokenLayer is a layer whose file or URL cannot be used as it is now.
type BrokenLayer struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// Layer is one file or URL of zones.
type Layer struct {
	Name    string `json:"name"`
	Zones   int    `json:"zones"`
	Skipped int    `json:"skipped"` // features that enclose nothing, such as a point without radius_m
	Digest  string `json:"digest"`  // the start of the SHA-256 of its text
}
