package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestSkipFreesASinkThatIsStuck(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "")
	// The command asks for ever to be tried later with the first event, and takes the others.
	d.Configure(fmt.Sprintf(`zones: [site.geojson]
consumers: [{name: a, emit: [enter], sinks: [{type: exec, command: [sh, -c,
  'test -e "$0.first" || echo $GNSSD_ID >"$0.first"; grep -q $GNSSD_ID "$0.first" && exit 75; cat >>"$0"', %q]}]}]`, d.Path("ran")))
	rig.WriteLayer(t, d.Path("site.geojson"), yard, rig.Box("town", -900, -900, 900, 900))
	skip := []string{"skip", "--config", d.Path("gnssd.yaml"), "--sink", "exec"}
	d.Start()
	rig.Until(t, "the sink to be stuck", func() bool {
		s := d.Health().Consumers["a"].Sinks[0]
		return s.Down && s.Backlog == 2
	})

	if got := gnssd(t, nil, skip...); got.code != 0 {
		t.Fatalf("%+v", got)
	}
	rig.Until(t, "the other event", func() bool {
		s := d.Health().Consumers["a"].Sinks[0]
		return s.Delivered == 1 && s.SetAsideKept == 1 && s.Backlog == 0
	})
	if got := gnssd(t, nil, skip...); got.code != 1 || !strings.Contains(got.stderr, "stuck") {
		t.Errorf("with nothing stuck: %+v", got)
	}
	d.Stop()
}
