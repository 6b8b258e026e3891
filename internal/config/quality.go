package config

import "github.com/gnssd/gnssd/internal/gnss"

// leastQuality reads a quality that a fix can fall short of.
func leastQuality(v value) (gnss.Quality, error) {
	qualities := map[string]gnss.Quality{"dgps": gnss.QualityDGPS, "rtk_float": gnss.QualityRTKFloat, "rtk_fixed": gnss.QualityRTKFixed}
	name, err := oneOf("dgps", "rtk_float", "rtk_fixed")(v)
	return qualities[name], err
}
