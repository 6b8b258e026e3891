package sim

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
)

func TestOrdersChangeWhatGnssdReads(t *testing.T) {
	home := DefaultRoute()[0]
	for _, binary := range []bool{false, true} {
		for _, c := range []struct {
			orders string
			fixes  int
			northM float64
			ahead  time.Duration
		}{
			{orders: "lose"},
			{orders: "mute"},
			{orders: "jump -500; step 56m", fixes: 5, northM: -500, ahead: 56 * time.Minute},
			{orders: "lose; mute; jump 9; step -1h; mend", fixes: 5},
		} {
			device, err := NewDevice(Options{Track: Loop(0, home), Sky: true, Binary: binary})
			if err != nil {
				t.Fatal(err)
			}
			for text := range strings.SplitSeq(c.orders, ";") {
				order, err := ParseOrder(text)
				if err != nil {
					t.Fatal(err)
				}
				order.Apply(&device.Faults)
			}
			fixes := 0
			decoder := reader.NewDecoder(noon, reader.Handler{Fix: func(f *gnss.Fix) {
				northM := (f.Lat - home.Lat()) * 111_319
				if math.Abs(northM-c.northM) > 1 || f.Time.Sub(noon) != c.ahead+time.Duration(fixes)*time.Second {
					t.Errorf("%s: %.1f m north at %v", c.orders, northM, f.Time)
				}
				fixes++
			}})
			for i := range 5 {
				_, _ = decoder.Write(device.AppendEpoch(nil, noon, time.Duration(i)*time.Second))
			}
			decoder.Flush()
			counts := decoder.Report()
			talks := counts.Sentences+counts.BinaryFrames > 0
			if fixes != c.fixes || counts.BadSentences > 0 || talks == (c.orders == "mute") {
				t.Errorf("%s: %d fixes, and %+v", c.orders, fixes, counts)
			}
		}
	}
}

func TestOrdersThatAreRefused(t *testing.T) {
	for _, text := range []string{"", "loose", "lose 5s", "jump", "jump NaN", "jump 1e9", "jump 5km", "step 5", "step 900000h", "wait -1s"} {
		if _, err := ParseOrder(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}
