package delivery

import (
	"math"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink"
)

const (
	never = time.Duration(math.MaxInt64)

	// Delays run from the start of the attempt that failed, so that a slow failure is not waited for twice.
	firstDelay = 250 * time.Millisecond
	lastDelay  = 5 * time.Second

	// reconnectAfter keeps a broker that hangs up at once from being called in a loop.
	reconnectAfter = time.Second

	// positionPatience is how long a live position has to be the one that looks again, before the queue gets its turn.
	positionPatience = time.Second

	// suspectAt is the strikes that make a record a suspect. With the delays above, that takes 8 s of answers that
	// blame it, or over 80 s of hang-ups, which a rate limit that lets a record through each minute never reaches.
	suspectAt = 24

	// lastTries is how often a suspect must fail after a later record was taken, if no answer blames it. That adds 45 s,
	// and a link that hangs up on every third request does it by chance once in 59,000 times.
	lastTries = 10

	// noLimit is more records than any sink takes at once.
	noLimit = 1 << 16
)

// strikesFor is what a record earns each time that it fails alone.
var strikesFor = map[sink.Blame]int{sink.MayBlame: 1, sink.Blames: 4, sink.Conflicts: 4}

// state is where a dispatcher stands with its sink.
//
//	unconnected -- cannot connect --> unreachable
//	  |    ^                            |
//	  v    | disconnected               | connected
//	 flowing <--------------------------'
//	  |    ^---------------- no suspect is left ------------------------.
//	  | a write fails                                                   |
//	  v                                                                 |
//	retrying -- a suspect fails --> lookingBehind -- one is taken --> confirming
//	  |    ^                          |      ^
//	  |    | a write fails       none is     | the suspect fails again
//	  |    |                      taken      |
//	  |  unproven                     '--> suspecting
//	  |    ^
//	  '----' connected with nothing to send, or the record is given up
//
// From any state, a record that is taken in its turn leads to flowing. A failure that blames no record, or that of a
// live position, leads to retrying. From lookingBehind and suspecting, the former leads to lookingAgain, whose other
// exits are those of lookingBehind. A suspect that has more last tries goes from confirming to retrying.
type state int

const (
	unconnected   state = iota // Nothing has failed, but the sink is to be connected even if no record waits.
	flowing                    // The last attempt succeeded.
	unreachable                // Connecting has failed, so a connection will show that the sink is back.
	retrying                   // A write has failed, so only a write can show that the sink is back.
	unproven                   // The same, but the next record need not wait.
	suspecting                 // As retrying, but with a suspect, which a live position may yet get behind.
	lookingBehind              // A suspect has just failed, and something else is to be sent straight away.
	lookingAgain               // As that, but at the next retry, since a rate limit may let only one request through.
	confirming                 // That was taken, and each suspect that it passed is to be tried once more.
)

// action is what a dispatcher has its sender do.
type action int

const (
	rest       action = iota // Wait, at most for as long as the dispatcher says.
	connect                  // Call Ready.
	sendBatch                // Send the records whose turn it is.
	sendChosen               // Send the one record that choose picks.
)

// attempt is one call to a sink, and what came of it.
type attempt struct {
	began, ended time.Time
	jitter       float64 // from 0 to 1; it spreads a fleet's retries
	items        []item  // the queued records that were offered
	taken        int
	failure      *sink.WriteError // nil after a success
	rejected     bool             // the sink knows that it will never take the first of the rest
}

// fate is what becomes of the first record that an attempt did not deliver.
type fate int

const (
	stays     fate = iota // It is sent again.
	wasThere              // The server has it from an earlier attempt.
	isGivenUp             // It will never be taken.
)

// dispatcher decides for one sink what to send and when, whether the sink is down, and when a record is at fault. It is
// told the time and what came of each attempt, and calls nothing. It never asks for a record that has been taken.
type dispatcher struct {
	state   state
	trouble string // why the sink is down, or ""
	delay   time.Duration
	retryAt time.Time
	lookAt  time.Time // from then on, a live position may be the one to look again
	limit   int       // records in the next batch

	histories histories
	stuckOn   *key            // the record that the sink last failed on in its turn
	passed    []key           // the suspects that looking behind goes past
	inherited [sources]uint64 // an earlier run may have sent the records below these numbers
}

func newDispatcher() dispatcher { return dispatcher{limit: noLimit, histories: histories{}} }

// next says what to do now, given how long it is until a queued record is due.
func (d *dispatcher) next(now time.Time, untilQueued time.Duration) (do action, wait time.Duration) {
	untilRetry := d.retryAt.Sub(now)
	switch {
	case d.state == lookingBehind || d.state == confirming:
		return sendChosen, 0
	case d.backingOff() && untilRetry > 0:
		return rest, untilRetry
	case d.state == lookingAgain:
		return sendChosen, 0
	case untilQueued <= 0:
		return sendBatch, 0
	case d.state == flowing || d.state == unproven:
		return rest, untilQueued
	case untilRetry > 0:
		return rest, min(untilQueued, untilRetry)
	}
	return connect, 0
}

// backingOff reports whether attempts are being spaced out.
func (d *dispatcher) backingOff() bool {
	return d.state == unreachable || d.state == retrying || d.state == suspecting || d.state == lookingAgain
}

// outOfTurn reports whether the next record that is sent goes ahead of a suspect.
func (d *dispatcher) outOfTurn() bool { return d.state == lookingBehind || d.state == lookingAgain }

// afterNoBlame is the state that follows a failure which says nothing of any record.
func (d *dispatcher) afterNoBlame() state {
	if d.state == lookingBehind || d.state == suspecting {
		return lookingAgain
	}
	return retrying
}

// admitsPosition reports whether a live position may be tried. A sink that fails gets one only when nothing else waited
// for its retry, or once in each wait to get behind a suspect.
func (d *dispatcher) admitsPosition(now time.Time) bool {
	if d.state == lookingAgain {
		return !now.Before(d.lookAt)
	}
	return d.state != unreachable && d.state != retrying
}

// connected notes that Ready succeeded with no record to follow.
func (d *dispatcher) connected() {
	if d.state == unconnected || d.state == unreachable {
		d.flow()
	} else {
		d.state = unproven
	}
}

// couldNotConnect notes an attempt that sent nothing.
func (d *dispatcher) couldNotConnect(a attempt) {
	if d.state == unconnected || d.state == flowing || d.state == unreachable {
		d.backOff(unreachable, a)
	} else {
		d.backOff(retrying, a)
	}
}

// disconnected notes that an idle connection dropped.
func (d *dispatcher) disconnected(now time.Time) {
	switch d.state {
	case flowing:
		d.state = unconnected
	case unproven:
		d.state = retrying
	default:
		return
	}
	d.retryAt = now.Add(reconnectAfter)
}

// choose picks the record for sendChosen out of those that wait, and reports whether there is one.
func (d *dispatcher) choose(waiting []item) (chosen item, found bool) {
	if d.state == confirming {
		i := slices.IndexFunc(waiting, func(it item) bool { return slices.Contains(d.passed, it.key) })
		if i < 0 {
			d.flow()
			return item{}, false
		}
		return waiting[i], true
	}

	// This is the first that is no suspect. After a long outage all may be suspects, and they then take turns.
	best := -1
	fewest := math.MaxInt
	for i, it := range waiting {
		strikes := d.histories[it.key].strikes
		if !d.isStuckOn(it.key) && strikes < fewest && fewest >= suspectAt {
			best = i
			fewest = strikes
		}
	}
	if best < 0 {
		d.state = suspecting
		return item{}, false
	}
	d.passed = slices.DeleteFunc(d.passed, func(k key) bool {
		isAhead := slices.ContainsFunc(waiting[:best], func(it item) bool { return it.key == k })
		return !isAhead && !d.isStuckOn(k)
	})
	return waiting[best], true
}

// wrote notes an attempt with queued records.
func (d *dispatcher) wrote(a attempt) fate {
	if a.taken > 0 {
		d.took(a.items[:a.taken])
	}
	if a.failure == nil {
		d.grow()
		return stays
	}

	undelivered := a.items[a.taken:]
	if a.failure.Unanswered {
		d.histories.noteUnanswered(undelivered[:a.failure.Among])
	}
	first := undelivered[0].key
	alone := a.failure.Among == 1
	strikes := strikesFor[a.failure.Blame]
	d.limit = max(1, a.failure.Among/2)
	switch {
	case a.rejected:
		return d.giveUp(first, "it refused a record for good: "+a.failure.Reason)
	case strikes == 0:
		d.failOn(first, d.afterNoBlame(), a)
		return stays
	case !alone:
		return stays // The smaller batch follows at once, so that the records before the one at fault do not wait.
	case a.failure.Blame == sink.Conflicts && d.mayHaveArrived(first):
		d.took(undelivered[:1])
		return wasThere
	case first.from == fromStatuses && a.failure.Blame != sink.MayBlame: // A status is not worth holding events up for.
		return d.giveUp(first, a.failure.Reason)
	}
	return d.strike(first, strikes, a)
}

// strike notes that a record has failed alone, in a way that may be its own fault.
func (d *dispatcher) strike(k key, strikes int, a attempt) fate {
	h := d.histories[k]
	h.strikes += strikes
	h.overtaken = h.overtaken || len(a.failure.AlsoTaken) > 0
	if h.overtaken {
		h.lastTries++
	}
	d.histories[k] = h
	mayBeChance := a.failure.Blame == sink.MayBlame && h.lastTries < lastTries
	switch {
	case d.outOfTurn():
		d.failOn(k, suspecting, a)
	case h.strikes < suspectAt, h.overtaken && mayBeChance:
		d.failOn(k, retrying, a)
	case h.overtaken:
		return d.giveUp(k, a.failure.Reason)
	default:
		d.failOn(k, lookingBehind, a)
		d.passed = d.histories.suspects()
	}
	return stays
}

// wrotePositions notes an attempt with live positions, and reports whether the rest should be offered again.
func (d *dispatcher) wrotePositions(a attempt) (again bool) {
	if a.failure == nil {
		d.took(nil)
		d.grow()
		return true
	}
	d.limit = max(1, a.failure.Among/2)
	if a.failure.Blame != sink.NoBlame && a.failure.Among > 1 && !a.failure.Unanswered {
		return true // They may only have been too many.
	}
	if a.failure.Blame == sink.NoBlame {
		d.backOff(d.afterNoBlame(), a)
	} else {
		d.backOff(retrying, a)
	}
	return false
}

// took notes that the sink has taken something.
func (d *dispatcher) took(items []item) {
	if d.outOfTurn() {
		d.state = confirming
		d.histories.noteOvertaken(d.passed)
		for _, it := range items {
			delete(d.histories, it.key)
		}
		return
	}
	d.flow()
	if len(d.histories) == 0 {
		return
	}
	for _, it := range items {
		d.histories.acquit(d.histories[it.key].strikes)
		delete(d.histories, it.key)
	}
}

func (d *dispatcher) grow() {
	if d.state == flowing {
		d.limit = min(2*d.limit, noLimit)
	}
}

// giveUp notes that a record will not be sent again. The next may follow at once.
func (d *dispatcher) giveUp(k key, reason string) fate {
	delete(d.histories, k)
	if !d.outOfTurn() && d.state != confirming {
		d.flow()
		d.state = unproven
		d.trouble = reason
	}
	return isGivenUp
}

// skipped notes that a user has had a record given up.
func (d *dispatcher) skipped(k key) {
	d.state = retrying
	d.giveUp(k, d.trouble)
}

// flow forgets the trouble, since the sink works.
func (d *dispatcher) flow() {
	d.state = flowing
	d.trouble = ""
	d.delay = 0
	d.retryAt = time.Time{}
	d.stuckOn = nil
	d.passed = nil
}

// failOn notes the record that the sink is stuck on, unless it was sent out of turn, and backs off.
func (d *dispatcher) failOn(k key, next state, a attempt) {
	if !d.outOfTurn() {
		d.stuckOn = &k
		d.histories.forgetBefore(k)
	}
	d.backOff(next, a)
}

func (d *dispatcher) backOff(next state, a attempt) {
	d.state = next
	d.trouble = a.failure.Reason
	d.delay = min(max(2*d.delay, firstDelay), lastDelay)
	d.retryAt = a.began.Add(d.delay - time.Duration(a.jitter*float64(d.delay/4)))
	asked := a.ended.Add(a.failure.RetryAfter)
	if asked.After(d.retryAt) {
		d.retryAt = asked
	}
	if next == lookingAgain {
		d.lookAt = d.retryAt
		d.retryAt = d.lookAt.Add(positionPatience)
	}
}

func (d *dispatcher) mayHaveArrived(k key) bool {
	return d.histories[k].unanswered || k.seq < d.inherited[k.from]
}

func (d *dispatcher) isStuckOn(k key) bool { return d.stuckOn != nil && *d.stuckOn == k }
