package reader

import (
	"bytes"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// noiseSample holds a few cycles of any of these protocols.
	noiseSample = 2048
	// A signature of two bytes is in that much noise by chance once in 32 times, but signatureHits times hardly ever.
	signatureHits = 4
)

// signatures are the bytes that recur in protocols whose frames gnssd does not check. The first that fits counts.
var signatures = [...]struct{ bytes, name string }{
	{"\x10\x03\x10\x02", "EverMore"},
	{"\x10\x03\x10", "Trimble TSIP or Garmin"},
	{"\r\n@@", "Motorola Oncore"},
	{"\xaa\x44\x12", "NovAtel"},
	{"\xaa\x44\xb5", "Unicore"},
	{"\x02\x99\x66", "NavCom"},
	{"PSGG", "GeoStar"},
	{"\xf1\xd9", "Allystar"},
	{"\xff\x81", "Zodiac"},
	{"$@", "Septentrio SBF"},
	{"><!", "iTalk"},
}

// foreign names a binary protocol that gnssd does not read.
type foreign struct {
	named  string
	sample []byte // of the noise since the latest frame
}

func (f *foreign) hearFrame(p gnss.Protocol) {
	f.sample = f.sample[:0]
	switch {
	case p == gnss.NMEA || p == gnss.UBX:
		f.named = ""
	case p != gnss.RTCM3 || f.named == "": // Corrections may run beside any protocol.
		f.named = p.String()
	}
}

func (f *foreign) hearNoise(p []byte) {
	if len(f.sample) == noiseSample {
		f.named = f.name()
		f.sample = f.sample[:0]
	}
	f.sample = append(f.sample, p[:min(len(p), noiseSample-len(f.sample))]...)
}

// name is empty unless such a protocol has been heard since the latest NMEA or UBX.
func (f *foreign) name() string {
	for _, s := range signatures {
		if bytes.Count(f.sample, []byte(s.bytes)) >= signatureHits {
			return s.name
		}
	}
	return f.named
}
