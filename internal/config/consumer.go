package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/record"
)

const (
	assumedRateHz   = 10  // sizes the queues when receiver.rate_hz is unset
	headroomPercent = 115 // of what arrives within one budget
	lowestFloorHz   = 0.2
	mostSinks       = 256 // of all consumers together, which bounds their memory
)

// keys lists a consumer's settings, but for its sinks.
func (c *Consumer) keys() []key {
	return []key{
		{"name", "main", into(&c.Name, identifier)},
		{"latency_budget", "2s", into(&c.LatencyBudget, duration(time.Millisecond, day))},
		{"policy", "drop_oldest", into(&c.Policy, policy)},
		{"capacity", "auto", into(&c.Capacity, wordOr("auto", integer(1, mostCapacity)))},
		{"workers", "2", into(&c.Workers, integer(1, 64))},
		{"sample", "", into(&c.Sample, duration(0, day))},
		{"burst", "1", into(&c.Burst, integer(1, mostCapacity))},
		{"min_rate_hz", "auto", into(&c.MinRateHz, wordOr("auto", number(0.01, mostRateHz)))},
		{"promise_within", "", into(&c.PromiseWithin, duration(0, day))},
		{"tick_within", "", into(&c.TickWithin, duration(0, day))},
		{"max_bytes", "256MiB", into(&c.MaxBytes, size(1<<10))},
		{"emit", "", into(&c.Named, emit)},
		{"zones", "", into(&c.Zones, zonePatterns)},
		{"max_age", "", into(&c.MaxAge, duration(time.Millisecond, 365*day))},
		{"simplify_m", "", into(&c.SimplifyM, number(0.01, 100_000))},
		{"heartbeat", "5m", into(&c.Heartbeat, duration(time.Second, 365*day))},
		{"fields", "", into(&c.Omit, omittedFields)},
	}
}

func consumerKeyNames() []string { return append(names(new(Consumer).keys()), "sinks") }

// addConsumer reads one entry of consumers.
func (c *Config) addConsumer(v value) error {
	given, err := v.section(consumerKeyNames())
	if err != nil {
		return err
	}
	consumer := Consumer{Gateway: c.Gateway}
	if err := given.apply(consumer.keys()); err != nil {
		return err
	}
	if slices.ContainsFunc(c.Consumers, func(other Consumer) bool { return other.Name == consumer.Name }) {
		return v.errorf("the name %q is taken by an earlier consumer; give each its own", consumer.Name)
	}
	if bound, set := given["max_bytes"]; set && consumer.Policy != Spool {
		return bound.errorf("only bounds a spool; set policy: spool, or bound events with outbox.max_bytes")
	}
	consumer.derive(c.Receiver.RateHz)
	if err := consumer.checkSimplify(given, c.Receiver.RateHz); err != nil {
		return err
	}
	if consumer.Capacity > mostCapacity {
		return v.errorf("capacity would be %s, and the most is %d; shorten latency_budget, or use policy: spool with a capacity",
			consumer.CapacityWhy, mostCapacity)
	}

	c.Consumers = append(c.Consumers, consumer)
	if sinks, set := given["sinks"]; set {
		if err := each(c.addSink)(sinks); err != nil {
			return err
		}
	}
	added := &c.Consumers[len(c.Consumers)-1]
	if len(added.Sinks) == 0 {
		added.Sinks = []Sink{{Type: Stdout, Name: string(Stdout), DefaultName: true}}
	}
	if count := c.countSinks(); count > mostSinks {
		return v.errorf("brings the sinks of all consumers to %d, and the most is %d; remove some, "+
			"or let a broker pass the records on", count, mostSinks)
	}
	return added.checkSinks(given)
}

func (c *Config) countSinks() (count int) {
	for _, consumer := range c.Consumers {
		count += len(consumer.Sinks)
	}
	return count
}

// derive fills in what follows from the budget. By Little's law, a queue that is to be crossed within
// the budget holds what arrives in that time.
func (c *Consumer) derive(rateHz float64) {
	c.Types = cmp.Or(c.Named, record.DefaultTypes)
	c.MinRateSet = c.MinRateHz != 0
	if !c.MinRateSet {
		c.MinRateHz = max(lowestFloorHz, 1/c.LatencyBudget.Seconds())
	}
	if c.Capacity != 0 {
		c.CapacityWhy = "set by the capacity key"
		return
	}
	rate := fmt.Sprintf("%g Hz", rateHz)
	if rateHz == 0 {
		rate = fmt.Sprintf("%d Hz (assumed)", assumedRateHz)
	}
	// Dividing last keeps a half, such as 10 x 3 x 1.15, exact.
	fixes := cmp.Or(rateHz, assumedRateHz) * float64(c.LatencyBudget) * headroomPercent / float64(100*time.Second)
	c.Capacity = max(1, int(math.Round(fixes)))
	c.CapacityWhy = fmt.Sprintf("%s x %v x %g = %.6g", rate, c.LatencyBudget, headroomPercent/100.0, fixes)
}

func policy(v value) (Policy, error) {
	if strings.EqualFold(v.node.Value, "block") {
		return "", v.invalid("would stall the reader, and a live receiver does not wait; use spool to lose no fix")
	}
	return oneOf(DropOldest, DropNewest, Spool)(v)
}

// checkSimplify refuses the settings with which simplify_m could not keep its promise.
func (c *Consumer) checkSimplify(given section, rateHz float64) error {
	if beat, set := given["heartbeat"]; set && c.SimplifyM == 0 {
		return beat.errorf("only goes with simplify_m; set that too, or use sample")
	}
	if c.SimplifyM == 0 {
		return nil
	}
	if c.Sample > 0 {
		return given["sample"].errorf("would drop corners that simplify_m must keep; set only one of the two")
	}
	// Unless told otherwise, receivers give one fix a second.
	epoch := time.Duration(float64(time.Second) / cmp.Or(rateHz, 1))
	if least := 2 * epoch; c.Policy != Spool && c.LatencyBudget < least {
		return given.setByUser("latency_budget", "simplify_m").errorf(
			"with simplify_m a corner shows one epoch (%v) late; give a latency_budget of at least %v, or policy: spool",
			epoch.Round(time.Millisecond), least.Round(time.Millisecond))
	}
	return nil
}
