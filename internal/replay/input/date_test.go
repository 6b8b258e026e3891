package input

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

// undated returns a GGA for each second from 23:00.
func undated(from, to int) string {
	var text strings.Builder
	for second := from; second < to; second++ {
		at := time.Unix(23*3600+int64(second), 0).UTC().Format("150405")
		text.Write(gnss.Sentence("GPGGA," + at + ".00,4712.3,N,00824.6,E,1,09,0.9,120.5,M,47.0,M,,"))
	}
	return text.String()
}

func zda(at string) string { return string(gnss.Sentence("GPZDA," + at + ".00,15,03,2027,00,00")) }

func TestARecordingTakesItsFirstDateHoweverLate(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"in the last line":    {[]string{undated(0, 7201) + zda("010000")}, "2027-03-14"},
		"with fixes after it": {[]string{undated(0, 7201) + zda("010000") + undated(7201, 7205)}, "2027-03-14"},
		"in a later file":     {[]string{zipped(undated(0, 3000)), undated(3000, 3601) + zda("000000")}, "2027-03-14"},
		"never":               {[]string{undated(0, 10)}, "1970-01-01"},
		"from the start":      {[]string{rmc(1) + rmc(2)}, "0001-01-01"},
	} {
		var files []File
		for i, text := range c.files {
			path := filepath.Join(t.TempDir(), fmt.Sprint(i))
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			files = append(files, File{Path: path, Bytes: int64(len(text))})
		}
		if got := FirstDay(files).Format(time.DateOnly); got != c.want {
			t.Errorf("%s: the first day is %s, want %s", name, got, c.want)
		}
	}
}

func TestAPipeTakesTheDateOfItsLastLine(t *testing.T) {
	got := play(strings.NewReader(undated(3598, 3601) + zda("000000"))).fixes[0].Time
	if want := time.Date(2027, 3, 14, 23, 59, 58, 0, time.UTC); !got.Equal(want) {
		t.Errorf("the first fix is of %v, want %v", got, want)
	}
}
