package gnss

// System is a satellite constellation, numbered as gpsd's and u-blox's gnssid.
type System uint8

// The constellations that NMEA can name.
const (
	GPS     System = 0
	SBAS    System = 1
	Galileo System = 2
	BeiDou  System = 3
	QZSS    System = 5
	GLONASS System = 6
	NavIC   System = 7
)

// Satellite is one satellite in view, however many of its signals are tracked.
type Satellite struct {
	System       System
	PRN          int // as in NMEA
	ElevationDeg Optional
	AzimuthDeg   Optional
	SignalDBHz   Optional // its strongest signal
	Used         bool
}

// Sky is what the receiver said of its satellites in one cycle.
type Sky struct {
	Satellites       []Satellite
	PDOP, HDOP, VDOP Optional
}
