package compare

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/rig"
	"github.com/gnssd/gnssd/internal/sim"
)

// sleepUntil is finer than Go's timers. A signal ends a sleep early, so it may take several.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(left))), nil)
	}
}

// playNow plays epochs that bear the host's own time, each message when its last byte would have arrived at
// 115200 baud. It times from each epoch's first message.
func (t *trial) playNow(p *rig.Process, messages func(at time.Time) [][]byte) {
	rig.Until(t, "the port to be opened", t.line.Opened)
	began := time.Now().Truncate(time.Second).Add(2 * time.Second)
	for n := range warmUp + epochs {
		due := began.Add(time.Duration(n) * period)
		for i, message := range messages(due.UTC()) {
			due = due.Add(time.Duration(len(message)) * time.Second / bytesASecond)
			sleepUntil(due)
			if n >= warmUp && i == 0 {
				t.mu.Lock()
				t.sentAt = time.Now()
				t.mu.Unlock()
			}
			t.line.Send(message)
		}
	}
	p.Kill()
}

// binaryEpoch is NAV-PVT, NAV-DOP and NAV-EOE: the least that gpsd leaves a receiver sending.
func binaryEpoch(at time.Time) [][]byte {
	const gpsAhead, week = 18 * time.Second, 7 * 24 * time.Hour
	little := binary.LittleEndian
	ofWeek := (at.Sub(time.Date(1980, 1, 6, 0, 0, 0, 0, time.UTC)) + gpsAhead) % week
	stamp := slices.Clip(little.AppendUint32(nil, uint32(ofWeek.Milliseconds())))
	pvt := append(little.AppendUint16(stamp, uint16(at.Year())),
		byte(at.Month()), byte(at.Day()), byte(at.Hour()), byte(at.Minute()), byte(at.Second()), 7)
	pvt = little.AppendUint32(little.AppendUint32(pvt, 30), uint32(at.Nanosecond()))
	pvt = append(pvt, 3, 1, 0, 9) // a 3D fix, OK, from nine satellites
	for _, figure := range []uint32{84_100_000, 472_050_000, 81_000, 34_100, 1500, 2500} {
		pvt = little.AppendUint32(pvt, figure)
	}
	return [][]byte{
		gnss.UBXFrame(1, 0x07, append(pvt, make([]byte, 92-len(pvt))...)),
		gnss.UBXFrame(1, 0x04, append(stamp, bytes.Repeat([]byte{100, 0}, 7)...)),
		gnss.UBXFrame(1, 0x61, stamp),
	}
}

func BenchmarkBinaryFixToClient(b *testing.B) {
	run := func(start func(t *trial, address string) *rig.Process) (p50, p99 time.Duration) {
		t, address := newTrial(b), rig.FreeAddress(b)
		p := start(t, address)
		watch(b, address, t.heard)
		t.playNow(p, binaryEpoch)
		t.mu.Lock()
		defer t.mu.Unlock()
		if len(t.waits) < epochs*9/10 {
			b.Fatalf("only %d of %d epochs gave a TPV", len(t.waits), epochs)
		}
		return quantile(t.waits, 0.5), quantile(t.waits, 0.99)
	}
	theirs, theirWorst := run((*trial).gpsd)
	ours, ourWorst := run(func(t *trial, address string) *rig.Process {
		return t.gnssd(fmt.Sprintf("gpsd: {listen: %q}\nconsumers: [{name: main, emit: [event]}]", address)).Process
	})
	table("A binary receiver", "gnssd, with 1,000 zones", "gpsd, with none", "Ratio")
	row("NAV-PVT to client, p50", ms(ours), ms(theirs), ratio(theirs, ours))
	row("NAV-PVT to client, p99", ms(ourWorst), ms(theirWorst), ratio(theirWorst, ourWorst))
}

// BenchmarkTimeSamples reads gpsd's samples from its TOFF reports, which hold what it gives ntpd and chrony.
func BenchmarkTimeSamples(b *testing.B) {
	run := func(t *trial, p *rig.Process, samples io.Closer, next func() (offsetS float64, ok bool)) (delay, jitter time.Duration) {
		var delays []time.Duration
		var reading sync.WaitGroup
		reading.Go(func() {
			for offsetS, ok := next(); ok; offsetS, ok = next() {
				delays = append(delays, time.Duration(-offsetS*float64(time.Second)))
			}
		})
		t.playNow(p, func(at time.Time) [][]byte {
			return slices.Collect(bytes.Lines(sim.AppendEpoch(nil, at, 8.41, 47.205, 0, 0, true)))
		})
		samples.Close()
		reading.Wait()
		if len(delays) < epochs/20 {
			b.Fatalf("only %d samples", len(delays))
		}
		delay = quantile(delays, 0.5)
		for i := range delays {
			delays[i] = (delays[i] - delay).Abs()
		}
		return delay, quantile(delays, 0.9)
	}

	t, address := newTrial(b), rig.FreeAddress(b)
	gpsd := t.gpsd(address)
	client := dial(b, address)
	_, err := client.Write([]byte(`?WATCH={"enable":true,"pps":true};` + "\n"))
	rig.Check(b, err)
	reports := bufio.NewScanner(client)
	theirDelay, theirJitter := run(t, gpsd, client, func() (float64, bool) { return nextTOFF(reports) })

	t, address = newTrial(b), b.TempDir()+"/sock"
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: address})
	rig.Check(b, err)
	d := t.gnssd(fmt.Sprintf("chrony: {socket: %q}\nconsumers: [{name: main, emit: [event]}]", address))
	delay, jitter := run(t, d.Process, socket, func() (float64, bool) {
		var sample [40]byte
		_, err := socket.Read(sample[:])
		return math.Float64frombits(binary.NativeEndian.Uint64(sample[16:])), err == nil
	})

	table("Time samples", "gnssd", "gpsd", "Ratio")
	row("Steady delay", ms(delay), ms(theirDelay), ratio(theirDelay, delay))
	row("Jitter about it, p90", us(jitter), us(theirJitter), ratio(theirJitter, jitter))
}

func nextTOFF(reports *bufio.Scanner) (offsetS float64, ok bool) {
	for reports.Scan() {
		var r struct {
			Class     string
			RealSec   int64 `json:"real_sec"`
			RealNsec  int64 `json:"real_nsec"`
			ClockSec  int64 `json:"clock_sec"`
			ClockNsec int64 `json:"clock_nsec"`
		}
		if json.Unmarshal(reports.Bytes(), &r) == nil && r.Class == "TOFF" {
			return time.Unix(r.RealSec, r.RealNsec).Sub(time.Unix(r.ClockSec, r.ClockNsec)).Seconds(), true
		}
	}
	return 0, false
}

// stationMessage is an RTCM 1005 with its checksum. Twenty-four of them are as long as a second from a usual base.
const stationMessage = "\xD3\x00\x13\x3E\xD7\xD3\x02\x02\x98\x0E\xDE\xEF\x34\xB4\xBD\x62\xAC\x09\x41\x98\x6F\x33\x36\x0B\x98"

// BenchmarkCorrections charges gnssd for all that it does: it also reads the receiver, at 1 Hz.
func BenchmarkCorrections(b *testing.B) {
	const seconds = 30
	burst := []byte(strings.Repeat(stationMessage, 24))
	run := func(start func(port, url string) *rig.Process) (f figures) {
		receiver, port, err := pty.Open()
		rig.Check(b, err)
		defer receiver.Close()
		defer port.Close()
		_, err = term.MakeRaw(int(port.Fd()))
		rig.Check(b, err)
		caster, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Check(b, err)
		defer caster.Close()
		p := start(port.Name(), fmt.Sprintf("ntrip://rover:pw@%s/BASE", caster.Addr()))
		defer p.Kill()
		rover := answerRover(b, caster)
		defer rover.Close()

		var waits []time.Duration
		for n := -3; n < seconds; n++ {
			if n == 0 {
				f.cpu = -p.CPU()
			}
			_, err = receiver.Write(sim.AppendEpoch(nil, time.Now(), 8.41, 47.205, 0, 0, false))
			rig.Check(b, err)
			time.Sleep(time.Second)
			if n >= 0 {
				waits = append(waits, timed(func() { relay(b, rover, receiver, burst) })())
			}
		}
		f.p50, f.p99, f.cpu = quantile(waits, 0.5), quantile(waits, 0.99), (f.cpu+p.CPU())/seconds
		return f
	}
	theirs := run(func(port, url string) *rig.Process {
		return rig.Spawn(b, exec.Command("str2str", "-in", url, "-out", "serial://"+strings.TrimPrefix(port, "/dev/")+":115200"))
	})
	ours := run(func(port, url string) *rig.Process {
		return rig.NewDaemon(b, port, fmt.Sprintf("ntrip: {url: %q}\nconsumers: [{name: main, emit: [event]}]", url)).Start().Process
	})
	table("Corrections, 600 bytes a second", "gnssd", "str2str", "Ratio")
	row("Caster to port, p50", ms(ours.p50), ms(theirs.p50), ratio(theirs.p50, ours.p50))
	row("Caster to port, p99", ms(ours.p99), ms(theirs.p99), ratio(theirs.p99, ours.p99))
	row("CPU a second", us(ours.cpu), us(theirs.cpu), ratio(theirs.cpu, ours.cpu))
}

func answerRover(b *testing.B, caster net.Listener) net.Conn {
	rig.Check(b, caster.(*net.TCPListener).SetDeadline(time.Now().Add(rig.Patience)))
	rover, err := caster.Accept()
	rig.Check(b, err)
	for request := bufio.NewScanner(rover); request.Scan() && request.Text() != ""; {
		continue
	}
	_, err = io.WriteString(rover, "ICY 200 OK\r\n")
	rig.Check(b, err)
	return rover
}

// relay sends corrections to the rover, and returns once they have all reached the receiver.
func relay(b *testing.B, rover net.Conn, receiver *os.File, corrections []byte) {
	_, err := rover.Write(corrections)
	rig.Check(b, err)
	got := make([]byte, len(corrections))
	for rest := got; len(rest) > 0; {
		ready := []unix.PollFd{{Fd: int32(receiver.Fd()), Events: unix.POLLIN}}
		if n, err := unix.Poll(ready, int(rig.Patience.Milliseconds())); n == 0 && err == nil {
			b.Fatal("the corrections did not arrive")
		}
		n, err := receiver.Read(rest)
		rig.Check(b, err)
		rest = rest[n:]
	}
	if !bytes.Equal(got, corrections) {
		b.Fatalf("the receiver got %x", got)
	}
}
