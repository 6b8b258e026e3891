package replay

import (
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

// An exchange looks for the sign of a layer that has latitude and longitude the wrong way round: no fix is in any zone,
// and one would be if they were exchanged.
type exchange struct {
	metAZone bool
	zone     string // the first that would have been met
	verdict  record.Verdict
}

func (e *exchange) see(f *gnss.Fix, index *spatial.Index) {
	if e.metAZone || index.Len() == 0 {
		return
	}
	index.Exact(f.Lon, f.Lat, &e.verdict)
	e.metAZone = len(e.verdict.Zones) > 0
	if e.zone != "" || f.Lon < -90 || f.Lon > 90 {
		return
	}
	index.Exact(f.Lat, f.Lon, &e.verdict)
	if len(e.verdict.Zones) > 0 {
		e.zone = e.verdict.Zones[0]
	}
}

func (p *Playback) noteExchange() {
	if !p.exchange.metAZone && p.exchange.zone != "" {
		p.note("%s meets no zone, but would meet %q if that layer's latitude and longitude were exchanged; "+
			"GeoJSON, KML and WKT have longitude first", p.name, p.exchange.zone)
	}
}
