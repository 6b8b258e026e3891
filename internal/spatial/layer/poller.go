package layer

import (
	"context"
	"errors"
	"time"

	"github.com/gnssd/gnssd/internal/system/wake"
)

// The wait after a failure doubles from the first of these to the last.
const (
	firstRetry = 2 * time.Second
	lastRetry  = time.Minute
)

// A poller asks for one URL again and again.
type poller struct {
	remote  *remote
	refresh time.Duration
	askNow  wake.Signal

	firstWait time.Duration // 0 unless the start of the Watcher has just asked
	retry     time.Duration // what nextPoll returned last
}

// A pollResult is what came of asking once.
type pollResult struct {
	poller  *poller
	changed bool
	asked   bool // through askNow
	err     error
}

// run asks until ctx ends.
func (p *poller) run(ctx context.Context, results chan<- pollResult) {
	wait := p.firstWait
	for {
		asked := false
		select {
		case <-time.After(wait):
		case <-p.askNow:
			asked = true
		case <-ctx.Done():
			return
		}
		changed, err := p.remote.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		wait, p.retry = nextPoll(err, p.retry, p.refresh)
		select {
		case results <- pollResult{poller: p, changed: changed, asked: asked, err: err}:
		case <-ctx.Done():
			return
		}
	}
}

// nextPoll says how long to wait after a poll. The link comes and goes, so a failure to get through is retried soon.
// The next call takes retry as its previousRetry.
func nextPoll(err error, previousRetry, refresh time.Duration) (wait, retry time.Duration) {
	if _, bad := errors.AsType[badLayer](err); err == nil || bad {
		return refresh, 0
	}
	retry = min(max(2*previousRetry, firstRetry), lastRetry)
	asked, _ := errors.AsType[busy](err)
	return max(min(retry, refresh), asked.retryAfter), retry
}
