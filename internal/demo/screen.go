package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/sink"
)

// slowSink takes one record at a time and, while slow, dawdles over each position.
type slowSink struct {
	sink.Sink
	slow   atomic.Bool
	closed func() // nobody is reading any more, as after `gnssd demo | head`
}

func (s *slowSink) Batch() int { return 1 }

func (s *slowSink) Write(ctx context.Context, lines []record.Line) (int, error) {
	if s.slow.Load() && lines[0].Type == record.TypeFix {
		if err := pause(ctx, slowCost); err != nil {
			return 0, err
		}
	}
	taken, err := s.Sink.Write(ctx, lines[:1])
	return taken, s.note(err)
}

func (s *slowSink) Ready(ctx context.Context) error { return s.note(s.Sink.Ready(ctx)) }

func (s *slowSink) note(err error) error {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		s.closed()
	}
	return err
}

// narrator is a sink that tells events and status changes in plain words, and passes over positions.
type narrator struct {
	out   io.Writer
	began time.Time
}

func (*narrator) Ready(context.Context) error { return nil }
func (*narrator) Batch() int                  { return 1 }
func (*narrator) Close() error                { return nil }

func (n *narrator) Write(_ context.Context, lines []record.Line) (int, error) {
	var r struct {
		Zone, State, Detail string
		What                record.What
		RateHz              float64 `json:"rate_hz"`
		Fixes               int
	}
	if err := json.Unmarshal(lines[0].JSON, &r); err != nil {
		return 0, err
	}
	switch kind := lines[0].Type; {
	case r.Zone != "":
		n.say(string(kind), r.Zone)
	case r.What == record.WhatLadder && r.State == "degraded":
		n.say("ladder", "degraded: "+r.Detail+", so it gets only the newest position; events are all kept")
	case r.What == record.WhatLadder && r.State == "overloaded":
		n.say("ladder", "overloaded: this is no burst, so the receiver has to slow down")
	case r.What == record.WhatLadder:
		n.say("ladder", fmt.Sprintf("full: every position is delivered again; %d were skipped", r.Fixes))
	case r.What == record.WhatRate && r.State == "lowered":
		n.say("receiver", fmt.Sprintf("slowed to %.3g Hz, which the sink can carry", r.RateHz))
	case r.What == record.WhatRate && r.State == "normal":
		n.say("receiver", fmt.Sprintf("back at %.3g Hz: all has recovered", r.RateHz))
	case r.What == record.WhatReceiver && r.State == "ok":
		n.say("receiver", "has a fix")
	}
	return 1, nil
}

func (n *narrator) say(subject, text string) {
	fmt.Fprintf(n.out, "%4.0f s  %-9s %s\n", time.Since(n.began).Seconds(), subject, text)
}
