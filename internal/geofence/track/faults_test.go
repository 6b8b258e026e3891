package track_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/geofence/track/tracktest"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// trip drives from depot to depot through gates, and sends its fixes as NMEA with faults mixed in.
type trip struct {
	*tracktest.Drive
	*rand.Rand
	decoder *reader.Decoder

	noiseEast, noiseNorth float64
	speedStuck            bool
	sent                  []string // each epoch's RMC
	gaps                  int
}

// fault is what is wrong with one epoch.
type fault struct {
	east, north float64
	hdop        float64
	reckoned    bool
	wrongDate   bool
}

func sentence(format string, args ...any) string {
	body, sum := fmt.Sprintf(format, args...), byte(0)
	for i := range len(body) {
		sum ^= body[i]
	}
	return fmt.Sprintf("$%s*%02X\r\n", body, sum)
}

func minutes(degrees float64) float64 {
	return 100*math.Floor(degrees) + 60*(degrees-math.Floor(degrees))
}

// epoch sends one epoch, and drives on for a second from one speed to another.
func (p *trip) epoch(speed, nextSpeed float64, bad fault) {
	p.noiseEast, p.noiseNorth = 0.9*p.noiseEast+0.4*p.NormFloat64(), 0.9*p.noiseNorth+0.4*p.NormFloat64()
	f := gnss.Fix{Lat: p.Origin.Lat, Lon: p.Origin.Lon}
	p.Shift(&f, p.X+bad.east+p.noiseEast, bad.north+p.noiseNorth)
	when := tracktest.Start.Add(time.Duration(p.Seconds) * time.Second)
	p.Seconds, p.X = p.Seconds+1, p.X+(speed+nextSpeed)/2
	if bad.wrongDate {
		when = when.AddDate(7, 0, 0)
	}
	if p.speedStuck {
		speed = 0
	}
	quality, mode := 1, "A"
	if bad.reckoned {
		quality, mode = 6, "E"
	}
	at, clock := fmt.Sprintf("%010.5f,N,%011.5f,E", minutes(f.Lat), minutes(f.Lon)), when.Format("150405.00")
	rmc := sentence("GPRMC,%s,A,%s,%.2f,90.0,%s,,,%s", clock, at, speed*3600/1852, when.Format("020106"), mode)
	text := rmc + sentence("GPGGA,%s,%s,%d,09,%.1f,400.0,M,47.0,M,,", clock, at, quality, max(1, bad.hdop))
	if p.sent = append(p.sent, rmc); len(p.sent) > 10 && p.IntN(60) == 0 {
		text += p.sent[len(p.sent)-3-p.IntN(5)] // a multiplexer's late repeat
	}
	must(p.decoder.Write([]byte(text)))
}

func (p *trip) stand(seconds int, bad fault) {
	for range seconds {
		p.epoch(0, 0, bad)
	}
}

// stray is in the zone beside the road.
func (p *trip) stray() fault { return fault{east: 100 * p.NormFloat64(), north: 60 + 400*p.Float64()} }

// swing goes out and back while parked.
func (p *trip) swing(seconds int, metres, hdop float64) {
	for i := range seconds {
		p.epoch(0, 0, fault{north: metres * math.Sin(math.Pi*float64(i+1)/float64(seconds+1)), hdop: hdop})
	}
}

func (p *trip) parkedFault() {
	switch p.IntN(8) {
	case 0:
		p.stand(1+p.IntN(3), p.stray())
	case 1:
		p.swing(30+p.IntN(30), 30, 1)
	case 2:
		p.swing(6, 55, 8.5)
	case 3:
		for i := range 240 {
			p.epoch(0, 0, fault{north: 0.4 * float64(i), reckoned: true})
		}
	case 4:
		p.stand(1, fault{wrongDate: true})
	case 5:
		p.Seconds += 80
		p.gaps++
		p.sent = nil
		p.stand(1, p.stray())
	case 6:
		p.decoder.Flush()
		p.Restart()
		p.decoder, p.sent = reader.NewDecoder(time.Time{}, reader.Handler{Fix: func(f *gnss.Fix) { p.Play(f) }}), nil
		p.gaps++
		p.stand(1, p.stray())
	}
}

// drive goes 1,000 m.
func (p *trip) drive() {
	speedAt := func(second int) float64 { return float64(min(2*second, 20, 2*(60-second))) }
	strayAt := p.IntN(90)
	for second := range 60 {
		var bad fault
		if second == strayAt && !p.speedStuck {
			bad = p.stray()
		}
		p.epoch(speedAt(second), speedAt(second+1), bad)
	}
}

func TestFaultsMixedIntoAKnownTrackLeaveItsTrueEvents(t *testing.T) {
	const depots = 6
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := trip{Drive: tracktest.New(t), Rand: rand.New(rand.NewPCG(seed, 12))}
			zones := []spatial.Zone{p.Box("beside", -1000, 1000*depots+1000, 40, 1000)}
			var want []string
			for i := range depots {
				depot, gate, x := fmt.Sprint("depot", i), fmt.Sprint("gate", i), 1000*float64(i)
				gateX := x + 200 + 600*p.Float64()
				zones = append(zones, p.Box(depot, x-40, x+40, -15, 15), p.Zone(gate, gateX, gateX+10))
				want = append(want, "enter "+depot+" crossed", "exit "+depot+" crossed", "enter "+gate+" crossed", "exit "+gate+" crossed")
			}
			want[0], p.Geofence.Dwell = "enter depot0 start", time.Hour
			p.Begin("event", zones...)
			p.decoder = reader.NewDecoder(time.Time{}, reader.Handler{Fix: func(f *gnss.Fix) { p.Play(f) }})

			p.stand(p.IntN(2), p.stray())
			for i := range depots {
				p.stand(40, fault{})
				for range 3 {
					p.parkedFault()
					p.stand(40, fault{})
				}
				p.speedStuck = i == depots-1 && seed%2 == 0
				p.drive()
			}
			events := len(p.Events)
			p.Events = slices.DeleteFunc(p.Events, func(e record.Event) bool { return e.Type == record.TypeGap })
			if gaps := events - len(p.Expect(want...)); gaps != p.gaps {
				t.Errorf("%d gaps, want %d", gaps, p.gaps)
			}
			p.Near("the odometer", p.State().OdometerM, 1000*depots, 10*depots)
		})
	}
}
