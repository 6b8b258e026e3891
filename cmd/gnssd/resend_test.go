package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
)

func TestResendTakesANewNameBeforeGnssdHasStartedWithIt(t *testing.T) {
	t.Parallel()
	d := rig.NewDaemon(t, parkedReceiver(t).Path(), "")
	nameConsumer := func(name string) {
		d.Configure(fmt.Sprintf(`zones: [site.geojson]
consumers: [{name: %s, emit: [enter], sinks: [{type: exec, attempts: 1, command: [sh, -c, 'test -e "$0" && cat >>"$0"', %q]}]}]`,
			name, d.Path("ran")))
	}
	rig.WriteLayer(t, d.Path("site.geojson"), yard)
	nameConsumer("before")
	d.Start()
	rig.Until(t, "a record to be set aside", func() bool { return d.Health().Consumers["before"].Sinks[0].SetAsideKept == 1 })
	d.Stop()

	rig.Check(t, os.WriteFile(d.Path("ran"), nil, 0o600))
	nameConsumer("after")
	if got := gnssd(t, nil, "resend", "--config", d.Path("gnssd.yaml"), "--sink", "after/exec"); got.code != 0 {
		t.Fatalf("%+v", got)
	}
	d.Start()
	rig.Until(t, "the resent enter", func() bool {
		text, _ := os.ReadFile(d.Path("ran"))
		return strings.Contains(string(text), `"resent":true`)
	})
	d.Stop()
}
