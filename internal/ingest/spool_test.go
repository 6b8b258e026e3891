package ingest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/record"
)

// verdictSpool notes what each fix was stored with.
type verdictSpool struct {
	fakeSpool
	stored []string
}

func (s *verdictSpool) Offer(f *gnss.Fix, verdict *record.Verdict) {
	zones := "unchecked"
	if verdict != nil {
		zones = fmt.Sprint(verdict.Zones)
	}
	s.stored = append(s.stored, fmt.Sprint(f.Seq, " ", zones))
}

func TestAFixIsSpooledWithTheZonesThatItMet(t *testing.T) {
	spool := new(verdictSpool)
	cfg := config.Default()
	cfg.Consumers[0].Policy = config.Spool
	p := New(Options{Config: cfg, Index: indexOf(t, boxAt("old", -50, -50, 500, 50)), Spool: func(string) Spool { return spool }})
	var way road
	way.add(3, 3, nil)
	p.Offer(&way.fixes[0])
	p.SetIndex(indexOf(t, boxAt("new", -50, -50, 500, 50)))
	p.Offer(&way.fixes[1])
	p.SetIndex(indexOf(t))
	p.Offer(&way.fixes[2])
	if want := []string{"1 [old]", "2 [new]", "3 []"}; !slices.Equal(spool.stored, want) {
		t.Errorf("got %q, want %q", spool.stored, want)
	}
}

func TestACornerIsNotCheckedAgainstZonesThatCameAfterIt(t *testing.T) {
	spool := new(verdictSpool)
	cfg := simplifying()
	c := newConsumer(cfg.Consumers[0], cfg.Ladder, nil, time.Now())
	c.spool = spool
	var way road
	way.add(3, 3, nil)
	before := indexOf(t, boxAt("old", -50, -50, 500, 50))
	after := indexOf(t, boxAt("new", -50, -50, 500, 50))
	c.line.beginStep(1, before)
	c.line.beginStep(2, before)
	c.line.keep(&way.fixes[0])
	c.line.beginStep(3, after)
	c.line.keep(&way.fixes[1])
	c.line.keep(&way.fixes[2])
	if want := []string{"1 [old]", "2 unchecked", "3 [new]"}; !slices.Equal(spool.stored, want) {
		t.Errorf("got %q, want %q", spool.stored, want)
	}
}
