package page

import "time"

// About is what only the replay knows of a report.
type About struct {
	Title    string         // names the input
	Gateway  string         // may be empty
	Location *time.Location // in which times are shown

	From, To time.Time // the period that was asked for; either may be zero
	// These say that the track runs on unbroken across that end of the period.
	SeenAtFrom, SeenAtTo bool

	DistanceM float64 // by the odometer
	UnseenM   float64 // the part of that which is straight lines across gaps
}

type aboutJSON struct {
	Title      string       `json:"title"`
	Gateway    string       `json:"gateway"`
	TimeZone   timeZoneJSON `json:"time_zone"`
	From       *int64       `json:"from"`
	To         *int64       `json:"to"`
	SeenAtFrom bool         `json:"seen_at_from"`
	SeenAtTo   bool         `json:"seen_at_to"`
	DistanceM  float64      `json:"distance_m"`
	UnseenM    float64      `json:"unseen_m"`
}

func newAboutJSON(a About) aboutJSON {
	return aboutJSON{
		Title: a.Title, Gateway: a.Gateway, TimeZone: newTimeZoneJSON(a.Location),
		From: milliOrNull(a.From), To: milliOrNull(a.To), SeenAtFrom: a.SeenAtFrom, SeenAtTo: a.SeenAtTo,
		DistanceM: rounded(a.DistanceM, 3), UnseenM: rounded(a.UnseenM, 3),
	}
}

// timeZoneJSON carries a zone's rules with it, so that any browser shows the times that `gnssd visits` wrote.
type timeZoneJSON struct {
	Name    string       `json:"name"`
	Offsets []offsetJSON `json:"offsets"`
}

type offsetJSON struct {
	From    int64 `json:"from"`
	Seconds int   `json:"seconds"` // ahead of UTC
}

// newTimeZoneJSON lists each change of the clocks from 1970 to the end of this century.
func newTimeZoneJSON(location *time.Location) timeZoneJSON {
	zone := timeZoneJSON{Name: location.String()}
	for at := time.Unix(0, 0).In(location); at.Year() < 2100; {
		_, seconds := at.Zone()
		if len(zone.Offsets) == 0 || seconds != zone.Offsets[len(zone.Offsets)-1].Seconds {
			zone.Offsets = append(zone.Offsets, offsetJSON{at.UnixMilli(), seconds})
		}
		_, end := at.ZoneBounds()
		switch {
		case end.IsZero():
			return zone
		case end.After(at):
			at = end
		default:
			at = at.Add(24 * time.Hour) // ZoneBounds can end a leap year a day early.
		}
	}
	return zone
}
