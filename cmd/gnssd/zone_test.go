package main

import (
	"os"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestZoneHereAndRm(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "zones: [{path: zones, name_from: Site}]")
	rig.Check(t, os.Mkdir(d.Path("zones"), 0o700))
	drawn := rig.WriteLayer(t, d.Path("zones/drawn.geojson"), rig.With(rig.Box("far", 900, 0, 950, 50), `"Site":"far"`))
	rig.Check(t, os.WriteFile(d.Path("zones/pins.csv"), []byte("Site,lat,lon,radius_m\na,1,1,5\n"), 0o600))
	zone := func(code int, says string, args ...string) outcome {
		t.Helper()
		got := gnssd(t, nil, append([]string{"zone", "--config", d.Path("gnssd.yaml")}, args...)...)
		if got.code != code || !strings.Contains(got.stderr, says) {
			t.Errorf("zone %q: %+v; want exit %d and %q", args, got, code, says)
		}
		return got
	}
	stateHas := func(text string) bool {
		state, _ := d.Get("/state")
		return strings.Contains(string(state), text)
	}
	zone(1, "start gnssd", "here", "anchor", "--radius", "40")
	d.Start()
	rig.Until(t, "a fix", func() bool { return stateHas(`"stale":false`) })

	path := d.Path("zones/anchor.geojson")
	if got := zone(0, "nothing will ring", "here", "anchor", "--radius", "40", "--watch", "1m"); got.stdout != path+"\n" {
		t.Errorf("printed %q", got.stdout)
	}
	info, err := os.Stat(path)
	rig.Check(t, err)
	if info.Mode().Perm() != 0o644 {
		t.Errorf("the service could not read a file of mode %v", info.Mode())
	}
	rig.Until(t, "the circle to be entered", func() bool { return stateHas("anchor/anchor") })
	zone(0, "was watched", "here", "anchor.geojson", "--radius", "50")

	zone(0, "rest_radius_m", "here", "anchor", "--radius", "0.5")
	zone(2, "--radius", "here", "anchor")
	zone(1, "radius_m", "here", "anchor", "--radius", "1e9")
	zone(2, "--watch", "here", "anchor", "--radius", "40", "--watch", "10ms")
	for _, name := range []string{"../anchor", ".anchor", ""} {
		zone(2, "cannot name a circle", "here", name, "--radius", "40")
	}
	zone(1, "pins.csv", "here", "pins", "--radius", "40")
	zone(1, drawn, "here", "drawn", "--radius", "40")
	zone(1, drawn, "rm", "drawn")

	zone(0, "", "rm", "anchor")
	rig.Until(t, "the circle to be left", func() bool { return !stateHas("anchor/anchor") })
	zone(1, "there is no", "rm", "anchor")
	left, err := os.ReadDir(d.Path("zones"))
	rig.Check(t, err)
	if len(left) != 2 {
		t.Errorf("the folder holds %v", left)
	}
	d.Stop()
}
