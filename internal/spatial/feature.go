package spatial

import (
	"encoding/json"
	"math"
)

// Feature is one of the features that make up a zone, without its shape.
type Feature struct {
	Zone          string
	Properties    json.RawMessage
	SpeedLimitMPS float64 // 0: none
	ApproachM     float64 // 0: none
}

func (ix *Index) feature(place uint32) Feature {
	e := &ix.zones[place]
	return Feature{ix.names[place], e.Properties, e.SpeedLimitMPS, e.ApproachM}
}

// Holding appends the features that hold the position, in the order of their zones.
func (ix *Index) Holding(dst []Feature, lon, lat float64) []Feature {
	ix.exact.eachHolder(point{lon, lat}, func(place uint32) { dst = append(dst, ix.feature(place)) })
	return dst
}

// Within reports whether the position is in the named zone, or within some metres of it.
func (ix *Index) Within(zone string, lon, lat, metres float64) bool {
	distance, _ := ix.Distance(zone, lon, lat, metres)
	return distance <= metres
}

// Distance returns the metres from the position to a zone, and the properties of the zone's nearest feature.
// They are 0 inside it, and +Inf if it is further than limitM or there is no such zone.
func (ix *Index) Distance(zone string, lon, lat, limitM float64) (metres float64, properties json.RawMessage) {
	first, ok := ix.find(zone)
	if !ok {
		return math.Inf(1), nil
	}
	feature, metres := ix.nearestFeature(first, point{lon, lat}, limitM)
	return metres, ix.zones[feature].Properties
}

// propertiesAt returns those of the zone's feature that holds p or, failing that, is beside it.
func (ix *Index) propertiesAt(zone uint32, p point) json.RawMessage {
	const besideM = 1000
	if ix.end(zone) > zone+1 {
		zone, _ = ix.nearestFeature(zone, p, besideM)
	}
	return ix.zones[zone].Properties
}

func (ix *Index) nearestFeature(zone uint32, p point, limitM float64) (feature uint32, metres float64) {
	end := ix.end(zone)
	holder := end
	ix.exact.eachHolder(p, func(place uint32) {
		if place >= zone {
			holder = min(holder, place)
		}
	})
	if holder < end {
		return holder, 0
	}
	// The tree passes the edges of every neighbour too, which pays only for a zone with very many of its own.
	const fewPieces = 256
	if pieces := ix.approaches.piecesOf(zone, end); len(pieces) > 0 && len(pieces) <= fewPieces {
		return ix.nearestPiece(pieces, p, limitM)
	}
	return ix.exact.nearest(zone, end, p, limitM)
}
