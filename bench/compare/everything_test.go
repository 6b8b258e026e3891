package compare

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/rig"
)

// gnssdWithEverything watches a zone that the track leaves on each lap, so an alarm rings for part of the time.
func (t *trial) gnssdWithEverything(caster *rig.Caster, broker *sinktest.Broker) *rig.Daemon {
	socket := t.TempDir() + "/chrony.sock"
	rig.Chronyd(t, socket)
	d := rig.NewDaemon(t, t.line.Path, fmt.Sprintf(`
zones: [site.geojson, watched.geojson]
geofence: {speed_limit: 80 km/h}
ntrip: {url: %q}
chrony: {socket: %q}
recorder: {dir: recordings}
consumers:
  - name: main
    emit: [event, approach, overspeed, stop, move, signal, alarm]
    sinks: [{type: mqtt, url: %q, topic: bench}]`,
		caster.URL(), socket, broker.URL()))
	siteOf(t.B, d, 1000, 40)
	rig.WriteLayer(t, d.Path("watched.geojson"), rig.With(rig.Box("berth", -100, -100, 900, 200), `"watch":"10s"`))
	return d.Start()
}

// BenchmarkEverythingOn has both sides check zones, publish events, pass on corrections and keep the receiver's bytes.
// gnssd also runs every rule and feeds chronyd, which gpsd does not do for a pty.
func BenchmarkEverythingOn(b *testing.B) {
	caster := rig.StartCaster(b, time.Second)
	ours := toBroker(b, func(t *trial, broker *sinktest.Broker) []*rig.Process {
		return []*rig.Process{t.gnssdWithEverything(caster, broker).Process}
	})
	theirs := toBroker(b, func(t *trial, broker *sinktest.Broker) []*rig.Process {
		address := rig.FreeAddress(b)
		gpsd := t.gpsd(address)
		dial(b, address).Close()
		return []*rig.Process{
			gpsd, pythonPeer(b, broker, "gpsd", port(address)),
			rig.Spawn(b, exec.Command("str2str", "-in", caster.URL(), "-out", b.TempDir()+"/corrections")),
			rig.Spawn(b, exec.Command("gpspipe", "-R", "-o", b.TempDir()+"/recording", address)),
		}
	})
	table("Everything on", "gnssd", "gpsd + str2str + gpspipe + shapely", "Ratio")
	row("CPU an epoch", us(ours.cpu), us(theirs.cpu), ratio(theirs.cpu, ours.cpu))
	row("Peak RSS", mb(ours.rssMB), mb(theirs.rssMB), ratio(theirs.rssMB, ours.rssMB))
	row("Anonymous memory", mb(ours.anonymousMB), mb(theirs.anonymousMB), ratio(theirs.anonymousMB, ours.anonymousMB))
}

// BenchmarkAnHour shows whether memory stays flat with everything on.
func BenchmarkAnHour(b *testing.B) {
	const span, spans = 10 * time.Minute, 6
	t := newTrial(b)
	d := t.gnssdWithEverything(rig.StartCaster(b, time.Second), sinktest.StartBroker(b))
	rig.Until(b, "the port to be opened", t.line.Opened)
	drive := alongTheZones()
	drive.Sky = true
	began := time.Now()
	table("Everything on, to minute", "Most anonymous memory", "Peak RSS")
	n := 0
	for i := 1; i <= spans; i++ {
		until := time.Duration(i) * span
		mostMB := 0.0
		for ; time.Duration(n)*period < until; n++ {
			sleepUntil(began.Add(time.Duration(n) * period))
			t.line.Send(drive.Epochs(n, n+1, period))
			t.line.Discard()
			mostMB = max(mostMB, anonymousMB(d.Process))
		}
		row(fmt.Sprint(until.Minutes()), mb(mostMB), mb(d.PeakMB()))
	}
	d.Stop()
}
