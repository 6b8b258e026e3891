package status

// Zones describes the layers in force.
type Zones struct {
	Count   int     `json:"count"`
	Error   string  `json:"error,omitempty"` // what is wrong with each broken layer, whose last good zones stay in force
	Skipped int     `json:"skipped"`         // in all layers
	Reloads uint64  `json:"reloads"`
	Layers  []Layer `json:"layers"`
}

// Layer is one file or URL of zones.
type Layer struct {
	Name    string `json:"name"`
	Zones   int    `json:"zones"`
	Skipped int    `json:"skipped"` // features that enclose nothing, such as a point without radius_m
	Digest  string `json:"digest"`  // the start of the SHA-256 of its text
}
