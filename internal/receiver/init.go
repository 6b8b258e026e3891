package receiver

import (
	"context"
	"fmt"

	"github.com/gnssd/gnssd/internal/gnss"
)

// initDue reports whether the user's own messages are to be sent now. The caller holds the lock.
func (c *Controller) initDue() bool {
	return !c.initSent && len(c.options.Init) > 0 && c.mayWrite() && c.linkProven()
}

// sendInit sends the user's messages in order, if they are due. One that fails does not hold back the rest, as a list
// may serve several models.
func (c *Controller) sendInit(ctx context.Context) {
	c.mu.Lock()
	due := c.initDue()
	if due {
		c.initSent = true
	}
	s := &session{Controller: c, ctx: ctx, connection: c.connections}
	c.mu.Unlock()
	if !due {
		return
	}
	for i, message := range c.options.Init {
		got := s.exchange(initCommand(message), slowAnswer)
		switch {
		case got == refused:
			c.options.OnInitFailure(fmt.Errorf("the receiver refused receiver.init[%d]: check that its model has that message", i))
		case s.interrupted():
			return // The whole list is sent again once the receiver is back.
		case s.writeErr != nil:
			c.options.OnInitFailure(fmt.Errorf("cannot send receiver.init[%d]: %w", i, s.writeErr))
		}
	}
}

// initCommand pairs a whole UBX message or sentence with its acknowledgement, if it is of a kind that has one.
func initCommand(message []byte) command {
	cmd := command{bytes: message}
	sentence := gnss.Frame{Protocol: gnss.NMEA, Bytes: message}
	mtkFields, airohaFields := fields(sentence, "$PMTK"), fields(sentence, "$PAIR")
	switch {
	case message[0] != '$' && message[2] == classConfig:
		cmd.readReply = func(f gnss.Frame) answer { return ackAnswer(ubxPayload, f, message[3]) }
	case mtkFields != nil:
		cmd.readReply = func(f gnss.Frame) answer { return mtkAnswer(f, mtkFields[0]) }
	case airohaFields != nil:
		cmd.readReply = func(f gnss.Frame) answer { return airohaAnswer(f, airohaFields[0]) }
	}
	return cmd
}
