package input

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

func TestFixesComeBeforeLaterEventsAndBeforeEachWaitForInput(t *testing.T) {
	const event = `{"type":"enter","zone":"yard","time":"2027-03-14T10:15:00Z"}` + "\n"
	fix := func(second int) string {
		return fmt.Sprintf(`{"type":"fix","time":"2027-03-14T10:15:%02dZ","lat":1,"lon":2}`+"\n", second)
	}
	var got string
	p := NewPlayer(time.Time{}, Handler{
		Fix:   func(*gnss.Fix) { got += "fix " },
		Event: func(*record.Event) { got += "event " },
		Progress: func(int) error {
			got += "read "
			return nil
		},
	})
	err := p.Play(&File{Path: "drive"}, io.MultiReader(strings.NewReader(fix(0)+fix(1)+event+fix(2)), strings.NewReader(fix(3))))
	if want := "read fix fix event fix read fix read "; err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
