// Package receiver owns the receiver's rate: one driver per family, the governor that chooses a rate under
// overload, and the controller that carries it out.
//
// It writes nothing until there is a rate to set, or messages of the user's to send, and good sentences have proved the
// baud. It has one command in flight at a time, and believes the spacing of epochs over any acknowledgement. It lowers
// a rate only once it has stored how to bring it back. No command of its own saves a setting in the receiver, and it
// never makes the reader wait.
package receiver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
	"github.com/gnssd/gnssd/internal/system/wake"
)

// The protocols that name no family.
const (
	protocolAuto = "auto"
	protocolNone = "none"
)

// Port takes commands for the receiver. A write that succeeds has sent the whole command.
type Port interface {
	Write(command []byte) error
}

// Options configures a Controller.
type Options struct {
	Device       string
	Protocol     string  // auto, none or a family
	RateHz       float64 // the normal rate; 0 is the receiver's own
	RestoreAfter time.Duration
	Port         Port // nil for a source that cannot be written to
	Memory       Memory
	OnStatus     func(record.Status)

	Init          [][]byte    // whole messages, to be sent before any other at each connect and after each silence
	OnInitFailure func(error) // needed with Init
}

// Controller sets the receiver's rate. Frame, Epoch, Link and Steer only note what they are told, and wake Run if that
// is what it waits for. Run alone starts a job, and does all the writing, to the port and to Memory.
//
// A job is one conversation with the receiver, and Run starts it when the receiver is not as it should be:
//
//	configure   rate_hz is set, and the epochs are spaced otherwise
//	takeSurvey  a slow consumer wants a lower rate, and the governor has no rates to choose from yet
//	lower       the governor has chosen a lowered interval, and the receiver is not at it
//	restore     the receiver's own setting is stored, and no lowered interval is wanted
type Controller struct {
	options      Options
	configuredMS int // the interval of rate_hz, or 0
	wake         wake.Signal
	unusable     error // why what was in Memory is of no use

	mu    sync.Mutex // guards all that follows, and is never held across I/O
	watch watch      // what Run is waiting for

	// These are about the command in flight.
	readReply func(gnss.Frame) answer // nil once it has been answered
	answer    answer

	// These are what the reader has seen.
	link        status.ReceiverState
	connections int // times that the link was lost
	cadence     cadence
	spacingMS   int     // the last steady spacing on this connection, or 0
	driver      *driver // nil until the receiver on this connection has been identified
	initSent    bool    // since the link was last lost or silent

	// These are what is wanted, and how much of it has been done.
	governor    *Governor
	wantsSlower bool      // a slow consumer needs less than the present rate, and the floors leave room
	survey      *survey   // nil until a lower rate has been wanted
	wantedMS    int       // the lowered interval that the governor chose, or 0 for normal
	heldMS      int       // the lowered interval that the epochs have borne out, or 0
	original    *original // as in Memory; only Run changes it

	// These are how the jobs have gone.
	busy     bool  // Run is in a job, and has the survey to itself
	problem  error // why the last change failed
	failures int   // in a row
	retryAt  time.Time
	normalMS int // the normal interval, as last known
	counts   struct{ changes, failures uint64 }

	announced condition // the last that a status record told of
}

// New checks the options, and reads what a crash may have left in Memory. It writes nothing.
func New(o Options) (*Controller, error) {
	isFamily := slices.ContainsFunc(drivers, func(d *driver) bool { return d.protocol == o.Protocol })
	if !isFamily && o.Protocol != protocolAuto && o.Protocol != protocolNone {
		return nil, fmt.Errorf("receiver.protocol is %q: choose auto, none, ubx, mtk, airoha, casic or sirf", o.Protocol)
	}
	if err := CheckRate(o.Protocol, o.RateHz); err != nil {
		return nil, err
	}
	c := &Controller{
		options:      o,
		configuredMS: intervalOf(o.RateHz),
		wake:         wake.New(),
		link:         status.ReceiverDisconnected,
		governor:     NewGovernor(o.RestoreAfter),
	}
	if !c.mayWrite() {
		return c, nil
	}
	if o.Memory == nil {
		return nil, errors.New("rate control has nowhere to store the receiver's own rate")
	}
	if data := o.Memory.Load(); len(data) > 0 {
		c.original, c.unusable = decodeOriginal(data, o.Device)
	}
	return c, nil
}

func (c *Controller) mayWrite() bool {
	return c.options.Port != nil && c.options.Protocol != protocolNone
}

// Frame takes every good frame. It keeps no part of it.
func (c *Controller) Frame(f gnss.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.Protocol == gnss.NMEA {
		c.cadence.sentence(f.Bytes)
	}
	if c.readReply == nil {
		return
	}
	c.answer = c.readReply(f)
	if c.answer != unanswered {
		c.readReply = nil
		c.checkWatch()
	}
}

// Epoch takes the receiver's time of every epoch, with a fix or void.
func (c *Controller) Epoch(timeOfDay time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cadence.epoch(timeOfDay)
	c.spacingMS = cmp.Or(c.cadence.spacingMS(), c.spacingMS)
	c.checkWatch()
}

// Link takes each change of the reader's state.
func (c *Controller) Link(state status.ReceiverState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == status.ReceiverDisconnected && c.link != state {
		c.loseConnection()
	}
	c.link = state
	if !c.linkProven() {
		c.initSent = false // The receiver may have lost its power, and its settings with it.
	}
	c.checkWatch()
}

// loseConnection forgets what was seen and what failed, since what comes back may be another receiver.
func (c *Controller) loseConnection() {
	c.connections++
	c.cadence = cadence{}
	c.spacingMS = 0
	c.driver = nil
	c.problem = nil
	c.failures = 0
	c.retryAt = time.Time{}
}

// Steer lets the governor choose a rate. Call it about once a second.
func (c *Controller) Steer(now time.Time, demands []Demand) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mayWrite() && !c.busy && c.linkProven() {
		c.weigh(now, demands)
	}
	c.checkWatch()
}

// weigh turns the demands into what is wanted of the receiver. The governor is not asked while a change is due.
func (c *Controller) weigh(now time.Time, demands []Demand) {
	presentHz := hertz(c.spacingMS)
	slowHz, floorHz := lowering(demands, presentHz)
	c.wantsSlower = slowHz < presentHz && floorHz < presentHz-epsilon
	if c.survey != nil && c.original == nil && c.surveyIsStale() {
		c.dropSurvey()
	}
	if c.survey != nil && c.neededChange() == nil {
		c.govern(now, demands)
	}
}

func (c *Controller) surveyIsStale() bool {
	return c.survey.connection != c.connections || !near(c.spacingMS, c.survey.setting.intervalMS())
}

// dropSurvey also drops the interval that was chosen from it.
func (c *Controller) dropSurvey() {
	c.survey = nil
	c.wantedMS = 0
}

// govern takes up the governor's choice. A lowering waits for the time of a retry, and a raise does not.
func (c *Controller) govern(now time.Time, demands []Demand) {
	normalHz := c.survey.ratesHz[0]
	currentHz := cmp.Or(hertz(c.heldMS), normalHz)
	hz := c.governor.Decide(now, currentHz, demands, c.survey.ratesHz)
	mustWait := hz < currentHz && time.Now().Before(c.retryAt)
	if hz == currentHz || mustWait {
		return
	}
	c.retryAt = time.Time{}
	if hz == normalHz {
		c.wantedMS = 0
	} else {
		c.wantedMS = intervalOf(hz)
	}
}

// linkProven reports whether good sentences are coming. Writing at the wrong baud makes a u-blox stop listening.
func (c *Controller) linkProven() bool {
	return c.link == status.ReceiverOK || c.link == status.ReceiverNoFix
}

// locked lets Run's goroutine use the shared state.
func (c *Controller) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}
