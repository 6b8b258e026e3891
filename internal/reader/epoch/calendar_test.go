package epoch

import (
	"testing"
	"time"
)

func TestCalendarAndTheHostClock(t *testing.T) {
	moment := func(text string) time.Time {
		at, _ := time.Parse("2006-01-02 15:04", text) // zero for ""
		return at
	}
	type step struct {
		host, stated string // a stated date of 0001-01-01 is none
		want         string
		assumed      bool
	}
	for name, steps := range map[string][]step{
		"undated fixes follow a host that boots in 1970 and steps": {
			{"1970-01-01 00:01", "0001-01-01 10:15", "1970-01-01 10:15", true},
			{"2027-03-01 10:16", "0001-01-01 10:16", "2027-03-01 10:16", true},
			{"2027-03-01 23:59", "0001-01-01 00:01", "2027-03-02 00:01", true},
		},
		"once the receiver gives a date, steps of the host change nothing": {
			{"1970-01-01 00:01", "2027-03-01 10:15", "2027-03-01 10:15", false},
			{"2031-07-07 07:07", "0001-01-01 10:16", "2027-03-01 10:16", false},
			{"1999-01-01 00:00", "2027-03-01 10:17", "2027-03-01 10:17", false},
		},
		"a wrapped week is corrected once the host knows better, and stays so": {
			{"1970-01-01 00:01", "2007-07-16 10:15", "2007-07-16 10:15", false},
			{"2027-03-01 10:16", "2007-07-16 10:16", "2027-03-01 10:16", true},
			{"2027-03-01 10:17", "2007-07-16 10:17", "2027-03-01 10:17", true},
			{"1970-01-01 00:01", "2007-07-16 10:18", "2027-03-01 10:18", true},
		},
		"two eras behind": {{"2027-03-01 10:15", "1987-11-30 10:15", "2027-03-01 10:15", true}},
		"three eras after 1970 is no reason to go back": {
			{"1970-01-01 00:01", "2028-11-16 00:01", "2028-11-16 00:01", false},
		},
		"an old recording played live keeps its date": {{"2027-03-01 10:15", "2007-07-20 10:15", "2007-07-20 10:15", false}},
	} {
		c := newCalendar(time.Time{})
		for i, s := range steps {
			stated := moment(s.stated)
			date := stated.Truncate(24 * time.Hour)
			if got, assumed := c.stamp(date, stated.Sub(date), moment(s.host)); !got.Equal(moment(s.want)) || assumed != s.assumed {
				t.Errorf("%s, step %d: got %v, assumed %v", name, i, got, assumed)
			}
		}
	}
}

func TestARecordingStartsOnTheAssumedDate(t *testing.T) {
	c := newCalendar(time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC))
	if got, assumed := c.stamp(time.Time{}, 23*time.Hour, time.Time{}); got.Format(time.DateTime) != "2024-02-29 23:00:00" || !assumed {
		t.Errorf("got %v, assumed %v", got, assumed)
	}
}
