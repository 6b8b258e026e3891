package source

import (
	"errors"
	"os"
	"sync"
	"time"
)

const writeTimeout = time.Second

// output keeps the messages of several writers whole.
type output struct {
	// send writes as much of p as the line takes by the deadline, and fails with os.ErrDeadlineExceeded if that is less.
	send func(p []byte, deadline time.Time) (int, error)

	mu   sync.Mutex
	rest []byte // of a message that the line took only in part
}

// write first finishes the message before. A message counts as sent once the line has taken any of it.
func (o *output) write(p []byte, deadline time.Time) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.rest) > 0 {
		n, err := o.send(o.rest, deadline)
		o.rest = o.rest[n:]
		if err != nil {
			return err
		}
	}
	n, err := o.send(p, deadline)
	if n > 0 && errors.Is(err, os.ErrDeadlineExceeded) {
		o.rest = append(o.rest, p[n:]...)
		return nil
	}
	return err
}
