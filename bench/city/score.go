package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/gnss"
)

// A visit counts as true if the surveyed track was this near, in place and time.
const slackM, slackSeconds = 15, 3

// drive is the surveyed track.
type drive struct {
	first  int64 // Unix time
	places []gnss.Place
}

func readTruth(path string) (*drive, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var d drive
	rows := strings.Fields(string(text))
	for i := 1; i < len(rows); i++ {
		var unix int64
		var p gnss.Place
		_, err := fmt.Sscanf(rows[i], "%d,%f,%f", &unix, &p.Lat, &p.Lon)
		if i == 1 {
			d.first = unix
		}
		if err != nil || unix != d.first+int64(len(d.places)) {
			return nil, fmt.Errorf("%s: row %d is not the next second's unix_time,lat,lon", path, i+1)
		}
		d.places = append(d.places, p)
	}
	return &d, nil
}

func (d *drive) at(l *line) (p gnss.Place, ok bool) {
	i := l.Time.Unix() - d.first
	if l.Type != "fix" || l.Time.Nanosecond() != 0 || i < 0 || i >= int64(len(d.places)) {
		return p, false
	}
	return d.places[i], true
}

type circle struct {
	centre  gnss.Place
	radiusM float64
}

// scatter returns circles of 20 to 100 m, some over the track and some beside it.
func (d *drive) scatter(seed uint64) []circle {
	random, circles := rand.New(rand.NewPCG(seed, 1)), make([]circle, 400)
	for i := range circles {
		p, radiusM := d.places[random.IntN(len(d.places))], 20+80*random.Float64()
		awayM := (radiusM + 40) * random.Float64()
		sin, cos := math.Sincos(2 * math.Pi * random.Float64())
		east, north := gnss.MetresPerDegree(p.Lat)
		circles[i] = circle{gnss.Place{Lat: p.Lat + awayM*cos/north, Lon: p.Lon + awayM*sin/east}, radiusM}
	}
	return circles
}

func layerOf(circles []circle) []byte {
	features := make([]string, len(circles))
	for i, c := range circles {
		features[i] = fmt.Sprintf(`{"type":"Feature","properties":{"name":"%d","radius_m":%f},`+
			`"geometry":{"type":"Point","coordinates":[%.8f,%.8f]}}`, i, c.radiusM, c.centre.Lon, c.centre.Lat)
	}
	return []byte(`{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + "]}")
}

// spell is a span of Unix seconds.
type spell struct{ from, to float64 }

func (s spell) overlaps(o spell) bool {
	return s.from-slackSeconds <= o.to && o.from-slackSeconds <= s.to
}

// extend adds a moment to the last spell, if that ended at the moment before, or else begins another.
func extend(spells []spell, before, now float64) []spell {
	if last := len(spells) - 1; last >= 0 && spells[last].to == before {
		spells[last].to = now
		return spells
	}
	return append(spells, spell{now, now})
}

// spells returns when the surveyed track was within some metres of a circle.
func (d *drive) spells(c circle, metres float64) (spells []spell) {
	for i, p := range d.places {
		if now := float64(d.first) + float64(i); p.MetresTo(c.centre) <= c.radiusM+metres {
			spells = extend(spells, now-1, now)
		}
	}
	return spells
}

func toldVisits(lines []line) map[string][]spell {
	visits := map[string][]spell{}
	for _, l := range lines {
		switch told := visits[l.Zone]; l.Type {
		case "enter":
			visits[l.Zone] = append(told, spell{l.seconds(), math.Inf(1)})
		case "exit":
			told[len(told)-1].to = l.seconds()
		}
	}
	return visits
}

// plainVisits returns those that a point-in-zone test on each fix gives.
func plainVisits(lines []line) map[string][]spell {
	visits, before := map[string][]spell{}, 0.0
	for _, l := range lines {
		if l.Type == "fix" {
			for _, zone := range l.Zones {
				visits[zone] = extend(visits[zone], before, l.seconds())
			}
			before = l.seconds()
		}
	}
	return visits
}

type faults struct {
	repeated int // one stay, told again
	untrue   int // the track was never near
	missed   int // the track was well inside while there were fixes
}

func (f *faults) add(d *drive, circles []circle, lines []line, visits map[string][]spell) {
	for i, c := range circles {
		told, near, inside := visits[fmt.Sprint("site/", i)], d.spells(c, slackM), d.spells(c, 0)
		times := make([]int, len(near))
		for _, visit := range told {
			if n := slices.IndexFunc(near, visit.overlaps); n >= 0 {
				times[n]++
			} else {
				f.untrue++
			}
		}
		for n, stay := range near {
			crossings := slices.DeleteFunc(slices.Clone(inside), func(s spell) bool { return !stay.overlaps(s) })
			f.repeated += max(0, times[n]-max(1, len(crossings)))
		}
		for _, stay := range d.spells(c, -slackM) {
			seen := func(l line) bool { return l.Type == "fix" && l.seconds() >= stay.from && l.seconds() <= stay.to }
			if !slices.ContainsFunc(told, stay.overlaps) && slices.ContainsFunc(lines, seen) {
				f.missed++
			}
		}
	}
}

// pastAccuracy returns the share of fixes that are further out than three times their accuracy_m, and its median.
func (d *drive) pastAccuracy(lines []line) (share, medianM float64) {
	var accuracies []float64
	for _, l := range lines {
		if p, ok := d.at(&l); ok {
			accuracies = append(accuracies, l.AccuracyM)
			if p.MetresTo(gnss.Place{Lat: l.Lat, Lon: l.Lon}) > 3*l.AccuracyM {
				share++
			}
		}
	}
	return share / float64(len(accuracies)), median(accuracies)
}

// metresAlong returns the length of the surveyed track through the times of some fixes.
func (d *drive) metresAlong(fixes []line) (metres float64) {
	for i := 1; i < len(fixes); i++ {
		from, known := d.at(&fixes[i-1])
		if to, ok := d.at(&fixes[i]); ok && known {
			metres += from.MetresTo(to)
		}
	}
	return metres
}

// medianDelay returns the seconds from a crossing to the fix that confirmed it.
func medianDelay(lines []line, kind string) float64 {
	var delays []float64
	now := 0.0
	for _, l := range lines {
		if l.Type == "fix" {
			now = l.seconds()
		} else if l.Type == kind && l.Cause == "crossed" {
			delays = append(delays, now-l.seconds())
		}
	}
	return median(delays)
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	return values[len(values)/2]
}
