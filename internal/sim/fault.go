package sim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

// Faults is what is wrong with a receiver. The zero value is a sound one.
type Faults struct {
	Lost  bool          // it sends epochs with no position
	Mute  bool          // it sends nothing
	JumpM float64       // its positions are this far north of the track
	Step  time.Duration // its clock is this far ahead
}

// Orders describes the orders that ParseOrder reads.
const Orders = `  lose          go on talking, with no fix
  mute          say nothing, as if the cable were cut
  jump METRES   report positions this far north of the route; south if negative
  step TIME     set the clock this far ahead, such as 56m or -1h
  mend          undo all of these
  wait TIME     wait before the next order, such as 40s`

const (
	longestJumpM = 20_000_000 // half way round the earth
	longestStep  = 50 * 365 * day
)

// Order is one thing that a user tells the simulator to do.
type Order struct {
	Apply func(*Faults)
	Wait  time.Duration // before the next order
}

// ParseOrder reads one of Orders.
func ParseOrder(text string) (Order, error) {
	words := strings.Fields(strings.ToLower(text))
	switch strings.Join(words, " ") {
	case "lose":
		return Order{Apply: func(f *Faults) { f.Lost = true }}, nil
	case "mute":
		return Order{Apply: func(f *Faults) { f.Mute = true }}, nil
	case "mend":
		return Order{Apply: func(f *Faults) { *f = Faults{} }}, nil
	}
	if len(words) == 2 {
		metres, metresErr := strconv.ParseFloat(strings.TrimSuffix(words[1], "m"), 64)
		span, spanErr := time.ParseDuration(words[1])
		switch {
		case words[0] == "jump" && metresErr == nil && math.Abs(metres) <= longestJumpM:
			return Order{Apply: func(f *Faults) { f.JumpM = metres }}, nil
		case words[0] == "step" && spanErr == nil && span.Abs() <= longestStep:
			return Order{Apply: func(f *Faults) { f.Step = span }}, nil
		case words[0] == "wait" && spanErr == nil && span >= 0:
			return Order{Apply: func(*Faults) {}, Wait: span}, nil
		}
	}
	return Order{}, fmt.Errorf("%.40q is not one of these orders:\n%s", text, Orders)
}

// spoil returns the epoch as a receiver with these faults reports it.
func (f Faults) spoil(e epoch) epoch {
	e.at = e.at.Add(f.Step)
	e.lost = f.Lost
	if f.JumpM != 0 {
		jumped := geo.PointAtBearingAndDistance(orb.Point{e.lon, e.lat}, 0, f.JumpM)
		e.lon = math.Remainder(jumped.Lon(), 360)
		e.lat = jumped.Lat()
	}
	return e
}
