package soak

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

// fate is what became of an epoch on its way to gnssd.
type fate byte

const (
	dropped fate = iota // the receiver was mute, nothing had the device open, or its buffer was full
	garbled
	switched // the first in another protocol, which at this rate is close enough to pass for part of the one before
	whole
)

// receiver sends the track by the host's clock, and keeps what really went into the line.
type receiver struct {
	drive
	tb                  testing.TB
	line                *rig.Line
	noisy, binary, mute atomic.Bool

	// These may be read once it has stopped.
	fed   []byte
	fates []fate // of each epoch
}

func newReceiver(tb testing.TB) *receiver {
	return &receiver{tb: tb, line: rig.NewLine(tb), drive: drive{began: time.Now().UTC().Truncate(time.Second)}}
}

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
	binary := false
	var unsent []byte // the rest of an epoch, which goes before any other so that none is torn
	for n := 0; ctx.Err() == nil; n++ {
		time.Sleep(time.Until(r.timeOf(n)))
		now := r.advance()
		r.fates = append(r.fates, dropped)
		if !r.line.Opened() {
			unsent = nil
			continue
		}
		r.line.Discard()
		unsent = r.feed(unsent)
		if len(unsent) > 0 || r.mute.Load() {
			continue
		}
		r.fates[n] = whole
		if binary != r.binary.Load() {
			binary = !binary
			r.fates[n] = switched
		}
		epoch := rig.Drive{Start: r.began.Add(now.ahead), Track: now.reported, Binary: binary}.Epochs(n, n+1, period)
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
