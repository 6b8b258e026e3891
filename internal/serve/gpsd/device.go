package gpsd

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	maxSatellites = 100              // keeps a SKY within the line that libgps can take
	skyLifetime   = 15 * time.Second // receivers send the sky as seldom as every fifth epoch
	remindEvery   = time.Second
)

// A device is what clients may be told of the receiver now.
type device struct {
	path       string
	quotedPath []byte
	baud       func() int
	state      status.ReceiverState
	protocol   gnss.Protocol // of the fix or, while there is none, of the latest message
	activated  time.Time
	reminded   time.Time // when clients were last told that there is no fix

	fix    gnss.Fix
	hasFix bool
	climb  climb
	sky    gnss.Sky
	skyAt  time.Time
}

func newDevice(path string, baud func() int) device {
	return device{path: path, baud: baud, quotedPath: appendString(nil, path), state: status.ReceiverDisconnected}
}

func (d *device) active() bool {
	return d.state == status.ReceiverOK || d.state == status.ReceiverNoFix
}

// change moves to another state, forgets what that makes untrue, and appends what watchers must be told.
func (d *device) change(dst []byte, state status.ReceiverState, now time.Time) []byte {
	wasActive := d.active()
	d.state = state
	if state != status.ReceiverOK {
		d.hasFix = false
		d.reminded = now
	}
	switch {
	case wasActive && !d.active():
		d.setSky(&gnss.Sky{}, now)
		// Many clients ignore DEVICE, so they are also told that there is no fix and no sky.
		dst = d.appendTPV(dst)
		dst = d.appendSKY(dst)
		return d.appendDEVICE(dst)
	case !wasActive && d.active():
		d.activated = now
		dst = d.appendDEVICE(dst)
	}
	if state == status.ReceiverNoFix {
		dst = d.appendTPV(dst)
	}
	return dst
}

// reminderDue says whether it is time for another TPV without a fix. Clients take a long silence for a dead server.
func (d *device) reminderDue(now time.Time) bool {
	return d.state == status.ReceiverNoFix && now.Sub(d.reminded) >= remindEvery
}

func (d *device) setFix(f *gnss.Fix) {
	d.fix = *f
	d.hasFix = true
	d.protocol = f.Protocol
	d.climb.follow(f)
}

// modeOf goes by the receiver's word. Without it, a fix from three satellites has only a repeat of an earlier height.
func modeOf(f *gnss.Fix) gnss.Mode {
	switch {
	case f.Mode != gnss.ModeUnknown:
		return f.Mode
	case !f.AltM.Valid || f.Satellites == gnss.Some(3):
		return gnss.Mode2D
	}
	return gnss.Mode3D
}

// A climb is the vertical speed of a receiver that states none. Heights come in tenths of a metre, so it is
// measured over a second at least.
type climb struct {
	mps   gnss.Optional
	fromM float64
	since time.Time
}

func (c *climb) follow(f *gnss.Fix) {
	const shortest, longest = time.Second, 10 * time.Second
	switch elapsed := f.Time.Sub(c.since); {
	case modeOf(f) != gnss.Mode3D || !f.AltM.Valid:
		*c = climb{}
	case elapsed < 0 || elapsed > longest:
		*c = climb{fromM: f.AltM.Value, since: f.Time}
	case elapsed >= shortest:
		mps := (f.AltM.Value - c.fromM) / elapsed.Seconds()
		*c = climb{mps: gnss.Some(mps), fromM: f.AltM.Value, since: f.Time}
	}
}

// setSky copies the satellites, as the reader uses their slice again.
func (d *device) setSky(sky *gnss.Sky, now time.Time) {
	own := d.sky.Satellites[:0]
	own = append(own, sky.Satellites[:min(len(sky.Satellites), maxSatellites)]...)
	d.sky = *sky
	d.sky.Satellites = own
	d.skyAt = now
}
