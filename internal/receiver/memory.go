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

const originalVersion = 1

// original is what has to be written to leave a receiver as it was found. It is in Memory from before the first
// command that lowers the rate until the restore has been confirmed.
type original struct {
	Version int     `json:"version"`
	Device  string  `json:"device"`
	Driver  string  `json:"driver"`
	Normal  setting `json:"normal"`
	Parts   parts   `json:"reach"`
}

func (d original) driver() *driver {
	if i := slices.IndexFunc(drivers, func(known *driver) bool { return known.name == d.Driver }); i >= 0 {
		return drivers[i]
	}
	return nil
}

func (d original) encode() []byte {
	data, _ := json.Marshal(d) // it holds only strings, numbers and booleans
	return data
}

// decodeOriginal refuses whatever would not make sound commands for the given device.
func decodeOriginal(data []byte, device string) (*original, error) {
	var d original
	if err := json.Unmarshal(data, &d); err != nil || !d.sound() {
		return nil, errors.New("the stored note of the receiver's own rate is damaged or from a later gnssd; " +
			"if the receiver is slow, set receiver.rate_hz")
	}
	if d.Device != device {
		return nil, fmt.Errorf("the receiver at %s was left slowed from %s, but receiver.device has changed; "+
			"if it is the same one, set receiver.rate_hz", d.Device, rateText(d.Normal.intervalMS()))
	}
	return &d, nil
}

func (d original) sound() bool {
	driver := d.driver()
	if d.Version != originalVersion || driver == nil {
		return false
	}
	if d.Parts.Dividers && driver.maxDivider == 0 {
		return false
	}
	s := d.Normal
	return s.PeriodMS > 0 && s.PeriodMS <= 0xFFFF && s.Stride > 0 && s.Stride <= maxStride &&
		s.FixMS >= 0 && s.FixMS <= 0xFFFF && slices.Min(s.Dividers[:]) >= 0 && slices.Max(s.Dividers[:]) <= driver.maxDivider
}
