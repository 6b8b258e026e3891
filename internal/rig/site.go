package rig

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paulmach/orb"

	"github.com/gnssd/gnssd/internal/sim"
)

// At is the place x metres east and y north of the middle of an invented site.
func At(x, y float64) orb.Point { return orb.Point{8.41 + x/75_770, 47.205 + y/111_175} }

func feature(name string, corners []orb.Point) string {
	ring := make([]string, 0, len(corners)+1)
	for _, p := range append(corners, corners[0]) {
		ring = append(ring, fmt.Sprintf("[%.9f,%.9f]", p[0], p[1]))
	}
	return fmt.Sprintf(`{"type":"Feature","properties":{"name":%q},"geometry":{"type":"Polygon","coordinates":[[%s]]}}`,
		name, strings.Join(ring, ","))
}

// Box is a GeoJSON feature between two corners, in metres.
func Box(name string, x0, y0, x1, y1 float64) string {
	return feature(name, []orb.Point{At(x0, y0), At(x1, y0), At(x1, y1), At(x0, y1)})
}

// With adds properties, such as `"approach_m":50`, to a feature.
func With(feature, properties string) string {
	return strings.Replace(feature, `"properties":{`, `"properties":{`+properties+",", 1)
}

// Blobs are n ragged zones of 24 to 50 m across, on a grid of 60 m that starts at x, 0.
func Blobs(n, vertices int, x float64) []string {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	side := int(math.Ceil(math.Sqrt(float64(n))))
	features := make([]string, n)
	for i := range features {
		corners := make([]orb.Point, vertices)
		for v := range corners {
			radius, angle := 12+13*random.Float64(), 2*math.Pi*float64(v)/float64(vertices)
			corners[v] = At(x+float64(i%side)*60+radius*math.Cos(angle), float64(i/side)*60+radius*math.Sin(angle))
		}
		features[i] = feature(fmt.Sprint("z", i), corners)
	}
	return features
}

// WriteLayer replaces the file at path in one step, as an editor does, and returns the path.
func WriteLayer(tb testing.TB, path string, features ...string) string {
	tb.Helper()
	draft := filepath.Join(filepath.Dir(path), ".draft")
	text := `{"type":"FeatureCollection","features":[` + strings.Join(features, ",\n") + "]}"
	Check(tb, os.WriteFile(draft, []byte(text), 0o600))
	Check(tb, os.Rename(draft, path))
	return path
}

// Drive is a track with the time at which it sets out.
type Drive struct {
	Start  time.Time
	Track  sim.Track
	Sky    bool
	Binary bool // u-blox's protocol, in place of NMEA
}

// NewDrive sets out now, round the corners.
func NewDrive(speedMPS float64, corners ...orb.Point) Drive {
	return Drive{Start: time.Now().UTC().Truncate(time.Second), Track: sim.Loop(speedMPS, corners...)}
}

// Epochs returns the sentences of the epochs from first up to but not including end, a period apart.
func (d Drive) Epochs(first, end int, period time.Duration) []byte {
	var text []byte
	appendEpoch := sim.AppendEpoch
	if d.Binary {
		appendEpoch = sim.AppendBinaryEpoch
	}
	for n := first; n < end; n++ {
		elapsed := time.Duration(n) * period
		lon, lat, speed, course := d.Track(elapsed)
		text = appendEpoch(text, d.Start.Add(elapsed), lon, lat, speed, course, d.Sky)
	}
	return text
}
