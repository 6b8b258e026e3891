package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	assumedRateHz   = 10  // sizes the queues when receiver.rate_hz is unset
	headroomPercent = 115 // of what arrives within one budget
	lowestFloorHz   = 0.2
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
		{"max_bytes", "256MiB", into(&c.MaxBytes, size(1<<10, mostBytes))},
		{"emit", "", into(&c.Emit, emit)},
	}
}

func consumerKeyNames() []string { return append(names(new(Consumer).keys()), "sinks") }

// addConsumer reads one entry of consumers.
func (c *Config) addConsumer(v value) error {
	given, err := v.fields(consumerKeyNames())
	if err != nil {
		return err
	}
	consumer := Consumer{Emit: Emit{Fix: true, Event: true, Status: true}}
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
	if added := &c.Consumers[len(c.Consumers)-1]; len(added.Sinks) == 0 {
		added.Sinks = []Sink{{Type: Stdout, Name: string(Stdout)}}
	}
	return nil
}

// derive fills in what follows from the budget. By Little's law, a queue that is to be crossed within
// the budget holds what arrives in that time.
func (c *Consumer) derive(rateHz float64) {
	if c.MinRateHz == 0 {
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

func emit(v value) (Emit, error) {
	kinds, err := listOf(mostEntries, oneOf("fix", "event", "status"))(v)
	if err == nil && len(kinds) == 0 {
		err = v.errorf("is empty; list one or more of fix, event and status")
	}
	return Emit{
		Fix:    slices.Contains(kinds, "fix"),
		Event:  slices.Contains(kinds, "event"),
		Status: slices.Contains(kinds, "status"),
	}, err
}
