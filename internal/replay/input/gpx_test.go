package input

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/system/spill"
)

func timedAll(seconds ...int) (points string) {
	for _, second := range seconds {
		points += timed(second) + "\n"
	}
	return points
}

func at(text string) string { return trkpt("<time>"+text+"</time>") + "\n" }

func TestGPXIsReadInOrderOfTimeLessWhatCannotBeUsed(t *testing.T) {
	for name, c := range map[string]struct{ points, says string }{
		"newest first":     {timedAll(4, 3, 2, 1), ""},
		"from the middle":  {timedAll(3, 4, 1, 2), ""},
		"overlapping laps": {timedAll(1, 2, 3, 2, 3, 4, 1), "the time of another skipped: 3 of 7, the first on line 4"},
		"no such time":     {timedAll(1, 2) + at("0000-00-00T00:00:00Z") + timedAll(3, 4), `impossible time skipped: 1 of 5, the first on line 3: "0000-00`},
		"the year 1":       {at("0001-01-01T00:00:00Z") + timedAll(1, 2, 3, 4), "impossible time skipped: 1 of 5"},
		"1970 at first":    {at("1970-01-01T00:00:00Z") + timedAll(1, 2, 3, 4), "far from all around them skipped: 1 of 5, the first on line 1"},
		"2099 at last":     {timedAll(1, 2, 3, 4) + at("2099-01-01T00:00:00Z"), "far from all around them skipped: 1 of 5"},
		"a day out":        {timedAll(1, 2) + at("2027-03-13T10:15:30Z") + timedAll(3, 4), "far from all around them skipped: 1 of 5"},
		"off the earth":    {timedAll(1, 2, 3, 4) + strings.Replace(timed(5), "47.5", "91", 1), `impossible position skipped: 1 of 5, the first on line 5: lat="91"`},
		"two kinds":        {timedAll(1, 2, 3, 4) + trkpt("") + trkpt("<fix>none</fix>"), "no time skipped: 1 of 6, the first on line 5; with no fix skipped: 1 of 6"},
	} {
		got := play(strings.NewReader(gpx("phone", c.points)))
		saysIt := strings.Contains(got.notes, c.says) && (c.says == "") == (got.notes == "")
		if !slices.Equal(got.seconds(), []int{1, 2, 3, 4}) || got.err != nil || !saysIt {
			t.Errorf("%s: %v, %q, %v", name, got.seconds(), got.notes, got.err)
		}
	}
}

func TestGPXWithOneTimeForAllPointsIsRefused(t *testing.T) {
	got := play(strings.NewReader(gpx("editor", timed(1)+strings.Replace(timed(1), "47.5", "47.6", 1))))
	if len(got.fixes) > 0 || !strings.Contains(fmt.Sprint(got.err), "all its points have the time 2027-03-14T10:15:01Z") {
		t.Errorf("%d fixes, %v", len(got.fixes), got.err)
	}
}

func TestAShuffledGPXTooLongForMemoryComesInOrder(t *testing.T) {
	const points = spill.RunRows + 100
	start := time.Date(2027, 3, 14, 0, 0, 0, 0, time.UTC)
	var text strings.Builder
	for _, second := range rand.New(rand.NewPCG(1, 2)).Perm(points) {
		text.WriteString(trkpt(fmt.Sprintf("<ele>%d</ele><time>%s</time>", second, start.Add(time.Duration(second)*time.Second).Format(time.RFC3339))))
	}
	got := play(strings.NewReader(gpx("phone", text.String())))
	if len(got.fixes) != points || got.notes != "" {
		t.Fatalf("%d fixes, %q, %v", len(got.fixes), got.notes, got.err)
	}
	for i, f := range got.fixes {
		if f.Time.Sub(start).Seconds() != float64(i) || !f.AltM.Valid || f.AltM.Value != float64(i) {
			t.Fatalf("fix %d is %+v", i, f)
		}
	}
}

func TestASwollenGPXIsRefusedAtOnce(t *testing.T) {
	for name, swelling := range map[string]string{
		"text":       "<desc>" + strings.Repeat("A", 3*maxTokenBytes) + "</desc>",
		"attributes": "<link" + strings.Repeat(` a=""`, maxTokenBytes) + "/>",
	} {
		file := strings.NewReader(gpx("phone", timedAll(1)+trkpt(swelling)))
		got := play(file)
		if len(got.fixes) != 1 || file.Len() == 0 || !strings.Contains(fmt.Sprint(got.err), "line 2: a tag or a text is over 1 MB") {
			t.Errorf("%s: %d fixes, %d bytes unread, %v", name, len(got.fixes), file.Len(), got.err)
		}
	}
}
