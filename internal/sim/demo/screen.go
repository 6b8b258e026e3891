package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/record"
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
	line := lines[0]
	switch {
	case line.Status != nil:
		n.tellStatus(line.Status)
	case line.Type.IsEvent():
		// The narrator stands in for stdout, which is given only the text of a stored event.
		parsed, err := new(record.Parser).Parse(line.JSON)
		if err != nil {
			return 0, err
		}
		n.tellEvent(parsed.Event)
	}
	return 1, nil
}

func (n *narrator) tellEvent(e *record.Event) {
	const kmhPerMPS = 3.6
	text := e.Zone
	switch {
	case e.State == record.StateOver:
		text += fmt.Sprintf(": above its limit of %.0f km/h", e.LimitMPS.Value*kmhPerMPS)
	case e.Type == record.TypeSignal:
		text = e.State
	case e.State == record.StateOK:
		text += fmt.Sprintf(": no longer; at most %.0f km/h", e.MaxSpeedMPS.Value*kmhPerMPS)
	case e.OdometerM.Valid:
		text = fmt.Sprintf("after %.0f m", e.OdometerM.Value)
	case e.Zone == "":
		text = string(e.Cause)
	}
	n.say(string(e.Type), text)
}

func (n *narrator) tellStatus(r *record.Status) {
	switch {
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
}

func (n *narrator) say(subject, text string) {
	fmt.Fprintf(n.out, "%4.0f s  %-9s %s\n", time.Since(n.began).Seconds(), subject, text)
}
