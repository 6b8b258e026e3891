package sim

import (
	"bytes"
	"slices"
	"testing"
	"time"
)

func TestABinaryLogKeepsItsPace(t *testing.T) {
	start := time.Date(2027, 3, 13, 23, 59, 30, 0, time.UTC) // the GPS week ends 12 s later
	binary := func(at time.Time) []byte { return AppendBinaryEpoch(nil, at, 8.41, 47.2, 9, 36, true) }
	text := func(at time.Time) []byte { return AppendEpoch(nil, at, 8.41, 47.2, 9, 36, true) }
	for name, write := range map[string]func(time.Time) []byte{
		"UBX":        binary,
		"UBX first":  func(at time.Time) []byte { return slices.Concat(binary(at), text(at)) },
		"NMEA first": func(at time.Time) []byte { return slices.Concat(text(at), binary(at)) },
	} {
		var epochs [][]byte
		for n := range 200 {
			epochs = append(epochs, write(start.Add(time.Duration(n)*200*time.Millisecond)))
		}
		log := newLogReader(bytes.NewReader(slices.Concat(epochs...)))
		for n, want := range epochs[:len(epochs)-1] {
			if piece, pause, err := log.next(); !bytes.Equal(piece, want) || pause != 200*time.Millisecond || err != nil {
				t.Fatalf("%s, epoch %d: %d bytes of %d, then %v, %v", name, n, len(piece), len(want), pause, err)
			}
		}
	}
}

func TestOnlyUbloxSendsUBX(t *testing.T) {
	if (Options{Binary: true, Family: "mtk"}).Check() == nil || (Options{Binary: true}).Check() != nil {
		t.Error("Check does not go by the family")
	}
}
