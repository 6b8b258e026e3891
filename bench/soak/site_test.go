package soak

import (
	"fmt"
	"math"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

// radiusM is that of the circle that the vehicle drives round, clockwise from the north.
const radiusM = 120.0

// polar returns metres east and north of the middle of the circle.
func polar(bearingDeg, metres float64) (x, y float64) {
	sin, cos := math.Sincos(bearingDeg * math.Pi / 180)
	return metres * sin, metres * cos
}

// box is a square zone with its middle on the track.
type box struct {
	name               string
	bearingDeg, reachM float64
	properties         string
}

// outsideM is negative inside.
func (b box) outsideM(x, y float64) float64 {
	middleX, middleY := polar(b.bearingDeg, radiusM)
	return max(math.Abs(x-middleX), math.Abs(y-middleY)) - b.reachM
}

const (
	watchPeriod = 2 * time.Second
	// berthMarginM is fixed, since a jump widens the automatic margin for minutes.
	berthMarginM = 10
)

// berth is the watched zone. Each lap leaves it by 40 m.
var berth = box{"berth", 0, 200, fmt.Sprintf(`"watch":%q,"margin_m":%d`, watchPeriod, berthMarginM)}

func boxes() []box {
	all := []box{berth, {"gate", 45, 2, `"approach_m":20`}, {"yard", 180, 40, `"dwell":"2s"`}, {"apron", 270, 60, `"speed_limit":"60 km/h"`}}
	for i := range 20 {
		all = append(all, box{name: fmt.Sprint("post", i), bearingDeg: 10 + 18*float64(i), reachM: 5})
	}
	return all
}

// tripLine is drawn outward through the track, so the vehicle always crosses it to the right.
type tripLine struct {
	name       string
	bearingDeg float64
	counts     string
}

var tripLines = []tripLine{{"finish", 20, "any"}, {"way-in", 110, "right"}, {"way-out", 200, "left"}, {"barrier", 325, "any"}}

func featuresOnTrack() (features []string) {
	for _, b := range boxes() {
		x, y := polar(b.bearingDeg, radiusM)
		feature := rig.Box(b.name, x-b.reachM, y-b.reachM, x+b.reachM, y+b.reachM)
		if b.properties != "" {
			feature = rig.With(feature, b.properties)
		}
		features = append(features, feature)
	}
	for _, l := range tripLines {
		from, to := rig.At(polar(l.bearingDeg, radiusM-30)), rig.At(polar(l.bearingDeg, radiusM+30))
		features = append(features, fmt.Sprintf(
			`{"type":"Feature","properties":{"name":%q,"cross":%q},"geometry":{"type":"LineString","coordinates":[[%.9f,%.9f],[%.9f,%.9f]]}}`,
			l.name, l.counts, from.Lon(), from.Lat(), to.Lon(), to.Lat()))
	}
	return features
}
