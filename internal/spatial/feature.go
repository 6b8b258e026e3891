package spatial

import "encoding/json"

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

// Approach returns the named zone's ApproachM, and whether there is such a zone.
func (ix *Index) Approach(name string) (metres float64, ok bool) {
	zone, ok := ix.find(name)
	if !ok {
		return 0, false
	}
	return ix.zones[zone].ApproachM, true
}

// Within reports whether the position is in the named zone, or within some metres of it.
func (ix *Index) Within(name string, lon, lat, metres float64) bool {
	zone, ok := ix.find(name)
	if !ok {
		return false
	}
	p, end := point{lon, lat}, ix.end(zone)
	// The tree passes the edges of every neighbour too, which pays only for a zone with very many of its own.
	const fewPieces = 256
	pieces := ix.approaches.piecesOf(zone, end)
	if len(pieces) == 0 || len(pieces) > fewPieces {
		_, distance := ix.nearestFeature(zone, p, metres)
		return distance <= metres
	}
	from := viewpoint{p, scaleAt(lat)}
	for i := range pieces {
		if ix.reaches(&pieces[i], from, metres) {
			return true
		}
	}
	return ix.holder(zone, end, p) < end
}

// PropertiesNear returns those of the named zone's feature that is nearest to the position, which is within limitM.
func (ix *Index) PropertiesNear(name string, lon, lat, limitM float64) json.RawMessage {
	zone, ok := ix.find(name)
	if !ok {
		return nil
	}
	return ix.propertiesNear(zone, point{lon, lat}, limitM)
}

func (ix *Index) propertiesNear(zone uint32, p point, limitM float64) json.RawMessage {
	if ix.end(zone) > zone+1 {
		zone, _ = ix.nearestFeature(zone, p, limitM)
	}
	return ix.zones[zone].Properties
}

func (ix *Index) nearestFeature(zone uint32, p point, limitM float64) (feature uint32, metres float64) {
	end := ix.end(zone)
	if holder := ix.holder(zone, end, p); holder < end {
		return holder, 0
	}
	return ix.exact.nearest(zone, end, p, limitM)
}

// holder returns the first feature from first up to end that holds p, or else end.
func (ix *Index) holder(first, end uint32, p point) uint32 {
	ix.exact.eachHolder(p, func(place uint32) {
		if place >= first {
			end = min(end, place)
		}
	})
	return end
}
