package compare

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/rig"
)

const (
	period       = 100 * time.Millisecond
	warmUp       = 30 // epochs
	epochs       = 300
	bytesASecond = 115200 / 10
)

// trial plays a receiver at 10 Hz, and notes how long after an epoch's GGA something comes of it.
type trial struct {
	*testing.B
	line *rig.Line

	mu     sync.Mutex
	sentAt time.Time // of the latest GGA, until something has come of it
	waits  []time.Duration
}

type figures struct {
	p50, p99, cpu time.Duration
	rssMB         float64
	anonymousMB   float64 // at the end; the rest of the RSS is clean pages of files
}

func newTrial(b *testing.B) *trial { return &trial{B: b, line: rig.NewLine(b)} }

func (t *trial) heard() {
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.sentAt.IsZero() {
		t.waits, t.sentAt = append(t.waits, now.Sub(t.sentAt)), time.Time{}
	}
}

// play writes each sentence when its last byte would have arrived at 115200 baud. It ends the processes.
func (t *trial) play(processes ...*rig.Process) figures {
	rig.Until(t, "the port to be opened", t.line.Opened)
	drive, began := alongTheZones(), time.Now().Add(time.Second)
	drive.Sky = true
	var f figures
	for n := range warmUp + epochs {
		for _, p := range processes {
			if n == warmUp {
				f.cpu -= p.CPU()
			}
		}
		due := began.Add(time.Duration(n) * period)
		for sentence := range bytes.Lines(drive.Epochs(n, n+1, period)) {
			due = due.Add(time.Duration(len(sentence)) * time.Second / bytesASecond)
			sleepUntil(due)
			if n >= warmUp && bytes.HasPrefix(sentence[3:], []byte("GGA")) {
				t.mu.Lock()
				t.sentAt = time.Now()
				t.mu.Unlock()
			}
			t.line.Send(sentence)
		}
		t.line.Discard()
	}
	for _, p := range processes {
		if p.Ended() {
			t.Fatal(p.Args, " ended: ", p.ProcessState)
		}
		f.cpu += p.CPU()
		f.rssMB += p.PeakMB()
		f.anonymousMB += anonymousMB(p)
	}
	for _, p := range processes {
		p.Kill()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waits) < epochs/10 {
		t.Fatalf("only %d of %d epochs gave anything", len(t.waits), epochs)
	}
	f.p50, f.p99, f.cpu = quantile(t.waits, 0.5), quantile(t.waits, 0.99), f.cpu/epochs
	return f
}

func anonymousMB(p *rig.Process) float64 { return p.Figure("status", "RssAnon") / 1024 }

// dial waits for a port to be opened.
func dial(b *testing.B, address string) (conn net.Conn) {
	rig.Until(b, address, func() bool {
		conn, _ = net.Dial("tcp", address)
		return conn != nil
	})
	return conn
}

// watch connects a gpsd client, which calls heard for each position.
func watch(b *testing.B, address string, heard func()) {
	client := dial(b, address)
	_, err := client.Write([]byte(`?WATCH={"enable":true,"json":true};` + "\n"))
	rig.Check(b, err)
	var reading sync.WaitGroup
	reading.Go(func() {
		var last string // gpsd may report one epoch more than once
		for lines := bufio.NewScanner(client); lines.Scan(); {
			var report struct{ Time string }
			if bytes.HasPrefix(lines.Bytes(), []byte(`{"class":"TPV"`)) && json.Unmarshal(lines.Bytes(), &report) == nil && report.Time > last {
				heard()
				last = report.Time
			}
		}
	})
	b.Cleanup(func() { client.Close(); reading.Wait() })
}

func (t *trial) subscribe(broker *sinktest.Broker) {
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker("tcp://" + broker.Addr))
	for _, step := range []func() mqtt.Token{client.Connect, func() mqtt.Token {
		return client.SubscribeMultiple(map[string]byte{"bench/enter": 1, "bench/exit": 1}, func(mqtt.Client, mqtt.Message) { t.heard() })
	}} {
		if token := step(); token.Wait() {
			rig.Check(t, token.Error())
		}
	}
	t.Cleanup(func() { client.Disconnect(0) })
}

func port(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func (t *trial) gpsd(address string) *rig.Process {
	return rig.Spawn(t, exec.Command("gpsd", "-N", "-n", "-b", "-S", port(address), t.line.Path))
}

func (t *trial) gnssd(yaml string) *rig.Daemon {
	d := rig.NewDaemon(t, t.line.Path, "zones: [site.geojson]\n"+yaml)
	siteOf(t.B, d, 1000, 40)
	return d.Start()
}

func (t *trial) gnssdToClients(clients int) figures {
	address := rig.FreeAddress(t)
	d := t.gnssd(fmt.Sprintf("gpsd: {listen: %q}\nconsumers: [{name: main, emit: [event]}]", address))
	for range clients - 1 {
		watch(t.B, address, func() {})
	}
	watch(t.B, address, t.heard)
	return t.play(d.Process)
}

// BenchmarkGPSDClient takes turns with gpsd, since CPU moves by a third between runs.
func BenchmarkGPSDClient(b *testing.B) {
	const runs = 5
	type pair struct{ ours, theirs figures }
	var pairs []pair
	for range runs {
		t, address := newTrial(b), rig.FreeAddress(b)
		gpsd := t.gpsd(address)
		watch(b, address, t.heard)
		theirs := t.play(gpsd)
		pairs = append(pairs, pair{newTrial(b).gnssdToClients(1), theirs})
	}
	medianRow := func(name string, show func(time.Duration) string, figure func(figures) time.Duration) {
		gain := func(p pair) float64 { return float64(figure(p.theirs)) / float64(figure(p.ours)) }
		slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(gain(a), gain(b)) })
		median := pairs[runs/2]
		spread := fmt.Sprintf("%.3gx, from %.3g to %.3g", gain(median), gain(pairs[0]), gain(pairs[runs-1]))
		row(name, show(figure(median.ours)), show(figure(median.theirs)), spread)
	}

	table("One gpsd client, the median of five runs", "gnssd, with 1,000 zones", "gpsd, with none", "Ratio")
	medianRow("GGA to client, p50", ms, func(f figures) time.Duration { return f.p50 })
	medianRow("GGA to client, p99", ms, func(f figures) time.Duration { return f.p99 })
	medianRow("CPU an epoch", us, func(f figures) time.Duration { return f.cpu })
	ours, theirs := pairs[runs/2].ours, pairs[runs/2].theirs
	row("Peak RSS", mb(ours.rssMB), mb(theirs.rssMB), ratio(theirs.rssMB, ours.rssMB))
	row("Anonymous memory", mb(ours.anonymousMB), mb(theirs.anonymousMB), ratio(theirs.anonymousMB, ours.anonymousMB))
}

func BenchmarkManyReaders(b *testing.B) {
	table("At 10 Hz with 1,000 zones", "GGA to the last one, p50", "CPU an epoch", "Peak RSS")
	for _, clients := range []int{10, 100} {
		f := newTrial(b).gnssdToClients(clients)
		row(fmt.Sprint(clients, " gpsd clients"), ms(f.p50), us(f.cpu), mb(f.rssMB))
	}
	for _, consumers := range []int{1, 16} {
		t, yaml := newTrial(b), "consumers:\n"
		for i := range consumers - 1 {
			yaml += fmt.Sprintf("  - {name: c%d, sinks: [{type: file, path: c%[1]d.jsonl}]}\n", i)
		}
		d := rig.NewDaemon(b, t.line.Path, "zones: [site.geojson]\n"+yaml+"  - {name: last}")
		siteOf(b, d, 1000, 40)
		d.Stdout = pipeTo(b, func(line []byte) {
			if bytes.HasPrefix(line, []byte(`{"type":"fix"`)) {
				t.heard()
			}
		})
		f := t.play(d.Start().Process)
		row(fmt.Sprint(consumers, " consumers of every record"), ms(f.p50), us(f.cpu), mb(f.rssMB))
	}
}
