package receiver

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Memory keeps a few bytes through a crash. Save(nil) clears it. Save may wait for the disk.
type Memory interface {
	Load() []byte
	Save([]byte) error
}

const debtVersion = 1

// debt is what has to be written to leave a receiver as it was found. It is in Memory from before the first
// command that lowers the rate until the restore has been confirmed.
type debt struct {
	Version int     `json:"version"`
	Device  string  `json:"device"`
	Driver  string  `json:"driver"`
	Normal  setting `json:"normal"`
	Reach   reach   `json:"reach"`
}

func (d debt) driver() *driver {
	if i := slices.IndexFunc(drivers, func(known *driver) bool { return known.name == d.Driver }); i >= 0 {
		return drivers[i]
	}
	return nil
}

func (d debt) encode() []byte {
	data, _ := json.Marshal(d) // it holds only strings, numbers and booleans
	return data
}

// decodeDebt refuses whatever would not make sound commands for the given device.
func decodeDebt(data []byte, device string) (*debt, error) {
	var d debt
	if err := json.Unmarshal(data, &d); err != nil || !d.sound() {
		return nil, errors.New("the stored note of the receiver's own rate is damaged or from a later gnssd; " +
			"if the receiver is slow, set receiver.rate_hz")
	}
	if d.Device != device {
		return nil, fmt.Errorf("the receiver at %s was left slowed from %s, but receiver.device has changed; "+
			"if it is the same one, set receiver.rate_hz", d.Device, spoken(d.Normal.intervalMS()))
	}
	return &d, nil
}

func (d debt) sound() bool {
	driver, s := d.driver(), d.Normal
	if d.Version != debtVersion || driver == nil || d.Reach.Dividers && driver.maxDivider == 0 {
		return false
	}
	return s.PeriodMS > 0 && s.PeriodMS <= 0xFFFF && s.Stride > 0 && s.Stride <= maxStride &&
		slices.Min(s.Dividers[:]) >= 0 && slices.Max(s.Dividers[:]) <= driver.maxDivider
}
