package soak

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/rig"
)

const (
	period   = 5 * time.Millisecond
	radiusM  = 120.0
	speedMPS = 25.0
)

// driven is how far the vehicle has gone round its circle. Once a minute it brakes, stands for a while and speeds up again.
func driven(elapsed time.Duration) (metres, speed float64) {
	const cycle, driving, changing = 60.0, 42.0, 6.0 // seconds
	cycles := math.Floor(elapsed.Seconds() / cycle)
	t := math.Mod(elapsed.Seconds(), cycle)
	braking := min(max(t-driving, 0), changing)
	starting := max(t-cycle+changing, 0)
	seconds := cycles*(driving+changing) + min(t, driving) + braking + (starting*starting-braking*braking)/(2*changing)
	return seconds * speedMPS, speedMPS * (1 + (starting-braking)/changing)
}

// place is in metres east and north of the middle of the circle.
func place(elapsed time.Duration) (x, y float64) {
	metres, _ := driven(elapsed)
	return radiusM * math.Sin(metres/radiusM), radiusM * math.Cos(metres/radiusM)
}

func track(elapsed time.Duration) (lon, lat, speed, courseDeg float64) {
	metres, speed := driven(elapsed)
	p := rig.At(place(elapsed))
	return p.Lon(), p.Lat(), speed, math.Mod(90+metres/radiusM*180/math.Pi, 360)
}

// box is a square zone with its middle on the track.
type box struct {
	name               string
	bearingDeg, reachM float64
	properties         string
}

func (b box) middle() (x, y float64) {
	sin, cos := math.Sincos(b.bearingDeg * math.Pi / 180)
	return radiusM * sin, radiusM * cos
}

func (b box) holds(x, y float64) bool {
	middleX, middleY := b.middle()
	return max(math.Abs(x-middleX), math.Abs(y-middleY)) <= b.reachM
}

func boxes() []box {
	all := []box{{"gate", 45, 2, `"approach_m":20`}, {"yard", 180, 40, `"dwell":"2s"`}, {"apron", 270, 60, `"speed_limit":"60 km/h"`}}
	for i := range 20 {
		all = append(all, box{name: fmt.Sprint("post", i), bearingDeg: 10 + 18*float64(i), reachM: 5})
	}
	return all
}

func featuresOnTrack() (features []string) {
	for _, b := range boxes() {
		x, y := b.middle()
		feature := rig.Box(b.name, x-b.reachM, y-b.reachM, x+b.reachM, y+b.reachM)
		if b.properties != "" {
			feature = rig.With(feature, b.properties)
		}
		features = append(features, feature)
	}
	return features
}

// fate is what became of an epoch on its way to gnssd.
type fate byte

const (
	dropped fate = iota // nothing had the device open, or its buffer was full
	garbled
	switched // the first in another protocol, which at this rate is close enough to pass for part of the one before
	whole
)

// receiver sends the track by the host's clock, and keeps what really went into the line.
type receiver struct {
	tb            testing.TB
	line          *rig.Line
	began         time.Time
	noisy, binary atomic.Bool

	// These may be read once it has stopped.
	fed   []byte
	fates []fate // of each epoch
}

func newReceiver(tb testing.TB) *receiver {
	return &receiver{tb: tb, line: rig.NewLine(tb), began: time.Now().UTC().Truncate(time.Second)}
}

func (r *receiver) timeOf(epoch int) time.Time { return r.began.Add(time.Duration(epoch) * period) }

func (r *receiver) awaitReader() { rig.Until(r.tb, "gnssd to open the device", r.line.Opened) }

// start returns the function that stops it.
func (r *receiver) start() func() {
	ctx, cancel := context.WithCancel(r.tb.Context())
	var sending sync.WaitGroup
	sending.Go(func() { r.send(ctx) })
	return func() {
		cancel()
		sending.Wait()
	}
}

func (r *receiver) send(ctx context.Context) {
	noise := rand.NewChaCha8([32]byte{byte(*seed)})
	drive := rig.Drive{Start: r.began, Track: track}
	var unsent []byte // the rest of an epoch, which goes before any other so that none is torn
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Until(r.timeOf(n)))
		r.fates = append(r.fates, dropped)
		if !r.line.Opened() {
			unsent = nil
			continue
		}
		r.line.Discard()
		unsent = r.feed(unsent)
		if len(unsent) > 0 {
			continue
		}
		r.fates[n] = whole
		if drive.Binary != r.binary.Load() {
			drive.Binary = !drive.Binary
			r.fates[n] = switched
		}
		epoch := drive.Epochs(n, n+1, period)
		if r.noisy.Load() {
			epoch = garble(epoch, noise)
			r.fates[n] = garbled
		}
		unsent = r.feed(epoch)
	}
}

// feed returns what the line had no room for.
func (r *receiver) feed(p []byte) []byte {
	n := r.line.Send(p)
	r.fed = append(r.fed, p[:n]...)
	return p[n:]
}

func garble(epoch []byte, noise *rand.ChaCha8) []byte {
	junk := make([]byte, noise.Uint64()%200)
	_, _ = noise.Read(junk)
	epoch[noise.Uint64()%uint64(len(epoch))] ^= 1 << (noise.Uint64() % 8)
	return append(epoch, junk...)
}

// holes are the times in which no epoch went into the line.
func (r *receiver) holes() (holes []span) {
	for n, f := range r.fates {
		switch {
		case f != dropped:
		case n > 0 && r.fates[n-1] == dropped:
			holes[len(holes)-1].to = r.timeOf(n + 1)
		default:
			holes = append(holes, span{r.timeOf(n - 1), r.timeOf(n + 1)})
		}
	}
	return holes
}

// crossings are the true track's, to within a period. No part of gnssd has a hand in them.
func (r *receiver) crossings() (crossings []rig.Record) {
	for _, b := range boxes() {
		inside := false
		for n := range r.fates {
			if b.holds(place(time.Duration(n)*period)) == inside {
				continue
			}
			inside = !inside
			crossing := rig.Record{Type: record.TypeExit, Zone: "site/" + b.name, Cause: record.CauseCrossed, Time: r.timeOf(n)}
			if inside {
				crossing.Type = record.TypeEnter
			}
			crossings = append(crossings, crossing)
		}
	}
	return crossings
}

// after returns when the vehicle has gone some metres further than it had at t.
func (r *receiver) after(t time.Time, metres float64) time.Time {
	from, _ := driven(t.Sub(r.began))
	for gone := from; gone < from+metres; gone, _ = driven(t.Sub(r.began)) {
		t = t.Add(20 * period)
	}
	return t
}
