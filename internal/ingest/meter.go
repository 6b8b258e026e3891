package ingest

import "time"

const (
	// memory is about how far back the meters look.
	memory = 2 * time.Second
	// hungAfter is the wait at which a sink counts as hung rather than slow.
	hungAfter = 5 * time.Second
	// slowProof is how many sends must each have been slower than the receiver to show a slow sink.
	// A stall, however long, is only one.
	slowProof = 3
)

// meter is a mean of seconds per fix in which older samples fade. It divides two sums, because a sink's wait
// often belongs to the write before the one that is timed.
type meter struct {
	seconds, fixes float64
	at             time.Time
}

func (m *meter) add(now time.Time, took time.Duration, fixes int) {
	keep := float64(memory) / (float64(memory) + float64(max(now.Sub(m.at), 0)))
	m.seconds = m.seconds*keep + float64(took)*1e-9
	m.fixes = m.fixes*keep + float64(fixes)
	m.at = now
}

// mean is 0 until something has been measured.
func (m *meter) mean() float64 {
	if m.fixes == 0 {
		return 0
	}
	return m.seconds / m.fixes
}

// arrivals measures how fast fixes enter a queue.
type arrivals struct{ spacing meter }

func (a *arrivals) add(now time.Time) {
	if a.spacing.at.IsZero() || a.ceased(now) {
		a.spacing = meter{at: now}
		return
	}
	a.spacing.add(now, now.Sub(a.spacing.at), 1)
}

// ceased says whether the stream has stopped, as opposed to being between two fixes.
func (a *arrivals) ceased(now time.Time) bool {
	idle := now.Sub(a.spacing.at)
	return idle > time.Second && a.spacing.fixes > 0 && idle.Seconds() > 3*a.spacing.mean()
}

func (a *arrivals) hz(now time.Time) float64 {
	if a.spacing.seconds == 0 || a.ceased(now) {
		return 0
	}
	return a.spacing.fixes / a.spacing.seconds
}

// cost is what one fix costs a consumer at full service.
type cost struct {
	sink      meter
	room      meter   // the part of it that went to waiting for room
	geometry  meter   // exact checks only
	parallel  float64 // checks at once
	slowSends int
	refused   bool      // the latest send failed
	sending   time.Time // when the send under way began; zero if none is
}

// forgetSink drops what was measured before the sink changed its ways.
func (c *cost) forgetSink() { c.sink, c.room, c.slowSends = meter{}, meter{}, 0 }

// sent ends the send under way, for which the sink had room at roomAt.
func (c *cost) sent(now, roomAt time.Time, fixes int, failed bool, arrivalHz float64) {
	took, waited := now.Sub(c.sending), roomAt.Sub(c.sending)
	c.sending = time.Time{}
	c.refused = failed
	if failed || took >= hungAfter {
		c.forgetSink()
		return
	}
	c.sink.add(now, took, fixes)
	c.room.add(now, waited, fixes)
	if took.Seconds()*arrivalHz > float64(max(fixes, 1)) {
		c.slowSends++
	}
}

func (c *cost) waitingFor(now time.Time) time.Duration {
	if c.sending.IsZero() {
		return 0
	}
	return now.Sub(c.sending)
}

func (c *cost) hung(now time.Time) bool { return c.refused || c.waitingFor(now) >= hungAfter }

// geometrySeconds allows for the workers that check zones side by side.
func (c *cost) geometrySeconds() float64 { return c.geometry.mean() / c.parallel }

func (c *cost) seconds() float64 { return c.sink.mean() + c.geometrySeconds() }
