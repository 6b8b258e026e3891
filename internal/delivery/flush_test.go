package delivery

import (
	"slices"
	"testing"
	"time"
)

func TestAFlushEndsOneLinger(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		main := spooling(consumerOf("main", noStatuses, "a"))
		main.Sinks[0].Linger = time.Minute
		r.start(main)
		pass(0)
		r.offer(4)
		pass(5 * time.Second)
		r.offer(1)
		r.Spool("main").Flush()
		pass(time.Second)
		r.offer(2)
		pass(30 * time.Second)
		if got := r.sink("a").batches; !slices.Equal(got, []int{5}) {
			t.Errorf("the requests held %v", got)
		}
	})
}
