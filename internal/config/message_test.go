package config

import (
	"bytes"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
)

func scalarOf(text string) value { return origin{}.text("receiver.init", text) }

func TestAMessageMayBeWrittenInSeveralWays(t *testing.T) {
	const ubx, nmea = "\xb5\x62\x06\x01\x03\x00\x0a\x09\x01\x1e\x70", "$PMTK838,1*2C\r\n"
	for text, want := range map[string]string{
		"UBX 06 01 0a 09 01": ubx, "ubx 0601 0A0901": ubx, "UBX 0x06, 0x01, 0x0a, 0x09, 0x01": ubx,
		"$PMTK838,1": nmea, "$PMTK838,1*2c": nmea, "$PMTK838,1*2C\r\n": nmea,
	} {
		if got, err := receiverMessage(scalarOf(text)); string(got) != want {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func FuzzAMessageIsWhole(f *testing.F) {
	f.Add("UBX 06 01 0a 09 01")
	f.Add("$PMTK838,1*2C")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := receiverMessage(scalarOf(text))
		if err != nil {
			return
		}
		want := gnss.Sentence(string(got[1 : len(got)-5]))
		if got[0] != '$' {
			want = gnss.UBXFrame(got[2], got[3], got[6:len(got)-2])
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("%q gave %q", text, got)
		}
	})
}
