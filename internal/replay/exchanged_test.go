package replay

import (
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

func TestExchangedCoordinatesArePointedOut(t *testing.T) {
	for rows, due := range map[string]bool{"a,13,52,50": true, "a,14,52,50": false, "a,13,52,50\nb,52,13.1,50": false} {
		zones, err := layer.Parse("site.csv", []byte("name,lat,lon,radius\n"+rows))
		if err != nil {
			t.Fatal(err)
		}
		var said strings.Builder
		p := &Playback{options: Options{Stderr: &said}, bar: newProgress(&said, false)}
		p.exchange.see(&gnss.Fix{Lat: 52, Lon: 13}, zones.Index)
		p.exchange.see(&gnss.Fix{Lat: 52, Lon: 13.1}, zones.Index)
		p.noteExchange()
		if strings.Contains(said.String(), `"site/a"`) != due {
			t.Errorf("%q: said %q", rows, &said)
		}
	}
}
