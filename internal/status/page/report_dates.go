package page

import "github.com/gnssd/gnssd/internal/geofence/track"

// reportWrongDates bounds the spans, as the page looks through them for each time that it shows.
const reportWrongDates = 1000

// dates says where a report's dates are not the receiver's.
type dates struct {
	Assumed bool   `json:"assumed"` // anywhere
	Wrong   []span `json:"wrong"`   // where the receiver went on to give another

	open *span // of the points since the last with a date
}

type span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

func (d *dates) add(p *track.Point) {
	if !p.DateAssumed {
		if d.open != nil && p.StepMilli != 0 && len(d.Wrong) < reportWrongDates {
			d.Wrong = append(d.Wrong, *d.open)
		}
		d.open = nil
		return
	}
	d.Assumed = true
	if d.open == nil {
		d.open = &span{From: p.UnixMilli}
	}
	d.open.To = p.UnixMilli
}
