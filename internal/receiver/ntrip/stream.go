package ntrip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/framing"
	"github.com/gnssd/gnssd/internal/serve/nmea"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	longestMessage = 1029
	queuedMessages = 256             // several seconds of any base
	longestQueued  = 2 * time.Second // by then the base has sent newer ones

	silentAfter   = 10 * time.Second
	hangUpAfter   = 30 * time.Second // of silence: a mobile link can die without a word
	positionEvery = 10 * time.Second
)

var (
	errSilent  = errors.New("the caster fell silent")
	errTooSlow = errors.New("the port cannot carry them all; raise the receiver's baud, or choose a mount that sends less")
)

type message struct {
	bytes []byte
	at    time.Time
}

// receive queues each message. It never waits for the port, or stale corrections would pile up in the socket.
func (c *Client) receive(stream io.Reader) error {
	framer := framing.New(c.take)
	buffer := make([]byte, 4096)
	for {
		n, err := stream.Read(buffer)
		c.locked(func() { c.unframed += n })
		framer.Feed(buffer[:n])
		switch {
		case bytes.Contains(buffer[:n], []byte("ENDSOURCETABLE")): // some casters send their table as if it were the mount
			return errMount
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the caster hung up")
		case err != nil:
			return fmt.Errorf("the link to the caster broke: %w", plain(err))
		}
	}
}

func (c *Client) take(f gnss.Frame) {
	if f.Protocol != gnss.RTCM3 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heardAt = time.Now()
	c.unframed = 0
	c.corrected = true
	select {
	case c.queue <- message{bytes.Clone(f.Bytes), c.heardAt}:
	default:
		c.meter.drop(c.heardAt, errTooSlow)
	}
	if c.meter.State != status.CorrectionsBlocked {
		c.enter(status.CorrectionsOK, "")
	}
}

// forward gives the receiver what is queued, until the queue is closed.
func (c *Client) forward(ctx context.Context) {
	for m := range c.queue {
		err := errTooSlow
		if time.Since(m.at) <= longestQueued && ctx.Err() == nil {
			err = c.options.Inject(m.bytes)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = errTooSlow
		}
		c.locked(func() {
			if err == nil {
				c.meter.give(time.Now(), len(m.bytes))
			} else {
				c.meter.drop(time.Now(), err)
			}
		})
	}
}

// watch sends the position and reviews the state, until the connection ends or should.
func (c *Client) watch(ctx context.Context, caster io.Writer) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var sentAt time.Time
	now := time.Now()
	for {
		c.mu.Lock()
		fix := c.fix
		err := c.review(now)
		c.mu.Unlock()
		if err != nil {
			return err
		}
		if now.Sub(sentAt) >= positionEvery && isCurrent(&fix, now) {
			// The write needs no deadline: a dead link is given up long before these few bytes could fill the socket.
			if _, err := caster.Write(nmea.CasterGGA(&fix)); err != nil {
				return fmt.Errorf("the link to the caster broke: %w", plain(err))
			}
			sentAt = now
		}
		select {
		case <-ctx.Done():
			return nil
		case now = <-ticker.C:
		}
	}
}

// isCurrent is never true without SendPosition, as no fix is kept then.
func isCurrent(f *gnss.Fix, now time.Time) bool { return now.Sub(f.Read) <= positionEvery }

// review finds the states that time brings about. The caller holds the lock.
func (c *Client) review(now time.Time) error {
	silence := now.Sub(c.heardAt)
	_, dropping := c.meter.window(now)
	switch state := c.meter.State; {
	case silence >= hangUpAfter:
		return errSilent
	case silence >= silentAfter:
		c.enter(status.CorrectionsSilent, c.whySilent(now))
	case state == status.CorrectionsOK && dropping >= blockedSeconds:
		c.enter(status.CorrectionsBlocked, "corrections are being dropped: "+c.meter.whyDropped.Error())
	case state == status.CorrectionsBlocked && dropping == 0:
		c.enter(status.CorrectionsOK, "")
	}
	return nil
}

func (c *Client) whySilent(now time.Time) string {
	switch {
	case c.unframed > longestMessage:
		return "what the mount sends is not RTCM 3; choose another in ntrip.url"
	case c.meter.Messages+c.meter.Dropped > 0 && !c.options.SendPosition:
		return "the mount has stopped sending; its base may be off the air, or the link down"
	case !c.options.SendPosition:
		return "the mount sends nothing; if it is a network's (VRS), it needs ntrip.send_position"
	case !isCurrent(&c.fix, now):
		return "the mount sends nothing, and there is no fix yet to tell it the position"
	}
	return "the mount sends nothing; its base may be off the air, or too far away"
}
