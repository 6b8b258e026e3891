package gnss

// Antenna is what a receiver senses at its antenna's socket.
type Antenna uint8

// The states of an antenna. Many boards say that it is open all day, as they use one that is built in.
const (
	AntennaUnknown Antenna = iota
	AntennaOK
	AntennaOpen
	AntennaShort
)

var antennaNames = [...]string{"unknown", "ok", "open", "short"}

func (a Antenna) String() string { return antennaNames[a] }

// Radio is a receiver's latest word on its reception. It is zero for one that has said nothing.
type Radio struct {
	Antenna Antenna
	Jammed  bool
}
