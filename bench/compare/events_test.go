package compare

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/rig"
)

// toBroker plays a trial whose events a subscriber hears.
func toBroker(b *testing.B, start func(*trial, *sinktest.Broker) []*rig.Process) figures {
	t, broker := newTrial(b), sinktest.StartBroker(b, "set_tcp_nodelay true")
	t.subscribe(broker)
	return t.play(start(t, broker)...)
}

func pythonPeer(b *testing.B, broker *sinktest.Broker, source ...string) *rig.Process {
	layer := rig.WriteLayer(b, b.TempDir()+"/site.geojson", rig.Blobs(1000, 40, 0)...)
	return rig.Spawn(b, exec.Command("/usr/bin/python3", append([]string{"peer.py", layer, port(broker.Addr)}, source...)...))
}

// bareSync times the append and sync of one event, as often as the trials have one.
func bareSync(b *testing.B) time.Duration {
	file, err := os.Create(b.TempDir() + "/journal")
	rig.Check(b, err)
	defer file.Close()
	return medianOf(21, func() time.Duration {
		time.Sleep(5 * period)
		return timed(func() {
			_, err := file.Write(make([]byte, 200))
			rig.Check(b, err)
			rig.Check(b, unix.Fdatasync(int(file.Fd())))
		})()
	})
}

func BenchmarkMQTTEvent(b *testing.B) {
	gnssd := func(sync string) figures {
		return toBroker(b, func(t *trial, broker *sinktest.Broker) []*rig.Process {
			return []*rig.Process{t.gnssd(fmt.Sprintf(
				"outbox: {sync: %s}\nconsumers: [{name: main, emit: [event], sinks: [{type: mqtt, url: %q, topic: bench}]}]",
				sync, broker.URL())).Process}
		})
	}
	pyserial := func(journal ...string) figures {
		return toBroker(b, func(t *trial, broker *sinktest.Broker) []*rig.Process {
			return []*rig.Process{pythonPeer(b, broker, append([]string{"serial", t.line.Path}, journal...)...)}
		})
	}
	ours, direct := gnssd("after"), pyserial()
	oursSynced, directSynced := gnssd("before"), pyserial(b.TempDir()+"/journal")
	stacked := toBroker(b, func(t *trial, broker *sinktest.Broker) []*rig.Process {
		address := rig.FreeAddress(b)
		return []*rig.Process{t.gpsd(address), pythonPeer(b, broker, "gpsd", port(address))}
	})

	table("Events to an MQTT subscriber, 1,000 zones", "gnssd", "pyserial + shapely", "gpsd + shapely", "Ratio to the better")
	row("GGA to subscriber, p50, not synced first", ms(ours.p50), ms(direct.p50), ms(stacked.p50), ratio(min(direct.p50, stacked.p50), ours.p50))
	row("The same, synced first; a bare sync takes "+ms(bareSync(b)), ms(oursSynced.p50), ms(directSynced.p50), "", ratio(directSynced.p50, oursSynced.p50))
	row("CPU an epoch, gnssd syncing", us(oursSynced.cpu), us(direct.cpu), us(stacked.cpu), ratio(min(direct.cpu, stacked.cpu), oursSynced.cpu))
	row("Peak RSS", mb(oursSynced.rssMB), mb(direct.rssMB), mb(stacked.rssMB), ratio(min(direct.rssMB, stacked.rssMB), oursSynced.rssMB))
}
