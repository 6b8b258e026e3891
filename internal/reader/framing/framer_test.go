package framing

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	rmc  = "$GPRMC,101504.00,A,4712.3072,N,00824.6104,E,9.0,45.0,140325,,,A*6D"
	bare = "$GPGLL,4712.30,N,00824.61,E,101504,A"
)

func unhex(text string) string {
	p, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return string(p)
}

// Published frames, so that the checks are not only tested against themselves.
var binaryFrames = map[gnss.Protocol]string{
	gnss.UBX:     unhex("B5 62 05 01 02 00 06 08 16 3F"),
	gnss.RTCM3:   unhex("D3 00 00 47 EA 4B"),
	gnss.CASIC:   unhex("BA CE 04 00 05 01 06 04 00 00 0A 04 05 01"),
	gnss.SkyTraq: unhex("A0 A1 00 02 83 0E 8D 0D 0A"),
	gnss.SiRF:    unhex("A0 A2 00 02 84 00 00 84 B0 B3"),
}

// cut feeds stream in pieces of the sizes that next gives.
func cut(stream string, next func() int) (frames []string, counts Counts) {
	f := New(func(frame gnss.Frame) { frames = append(frames, string(frame.Bytes)) })
	for p := []byte(stream); len(p) > 0; {
		n := min(next(), len(p))
		f.Feed(p[:n])
		p = p[n:]
	}
	f.Cut()
	return frames, f.Counts
}

func whole() int { return none }

func TestFraming(t *testing.T) {
	hostile := string(gnss.UBXFrame(1, 2, []byte("$GP\x01,*\r\n$\xff!\xd3\x00$\xb5\x62\x01\x01\xff\x00")))
	lower := strings.Replace(rmc, "6D", "6d", 1)
	long := strings.TrimSpace(string(gnss.Sentence("PUBX,03," + strings.Repeat("12,U,", 150))))
	ais := "!AIVDM,1,1,,B,177KQJ5000G?tO`K>RA1wUbN0TKH,0*5C"
	for _, tc := range []struct {
		name, stream string
		want         []string
		counts       Counts
	}{
		{"any line end, or none", rmc + "\r" + rmc + "\n" + rmc + "\r\n" + rmc + rmc, slices.Repeat([]string{rmc}, 5), Counts{Sentences: 5}},
		{"lower-case checksum", lower, []string{lower}, Counts{Sentences: 1}},
		{"long sentence", long, []string{long}, Counts{Sentences: 1}},
		{"AIS", ais, []string{ais}, Counts{Sentences: 1}},
		{"tag block", `\s:mast1*0E\` + rmc, []string{rmc}, Counts{Sentences: 1, NoiseBytes: 12}},
		{"logger prefix and suffix", "\ufeff12:00 NMEA!," + rmc + ",17", []string{rmc}, Counts{Sentences: 1, NoiseBytes: 18}},
		{"doubled dollar", "$" + rmc, []string{rmc}, Counts{Sentences: 1, NoiseBytes: 1}},
		{"cut by the next", "$GPRMC,10" + rmc, []string{rmc}, Counts{Sentences: 1, BadSentences: 1, NoiseBytes: 9}},
		{"cut in its checksum", "$GPRMC,1*" + rmc, []string{rmc}, Counts{Sentences: 1, BadSentences: 1, NoiseBytes: 9}},
		{"cut by the end", "$GPRMC,10", nil, Counts{BadSentences: 1, NoiseBytes: 9}},
		{"wrong checksum", "$GPRMC,1*00\r\n", nil, Counts{WrongSums: 1, BadSentences: 1, NoiseBytes: 11}},
		{"no address", "$*00\r\n", nil, Counts{NoiseBytes: 4}},
		{"oversized", "$GPGGA," + strings.Repeat("7", 5000) + rmc, []string{rmc}, Counts{Sentences: 1, Oversized: 1, NoiseBytes: 5007}},
		{"text in a binary payload", hostile + rmc, []string{hostile, rmc}, Counts{Sentences: 1, BinaryFrames: 1}},
		{"frame inside a false one", "\xb5\x62\x01\x07\x00\x10" + hostile, []string{hostile}, Counts{BadUBX: 1, BinaryFrames: 1, NoiseBytes: 6}},
		{"a stream without checksums", strings.Repeat(bare+"\r\n", 6), []string{bare, bare},
			Counts{Sentences: 2, BadSentences: 4, NoiseBytes: 4 * uint64(len(bare))}},
		{"checksums lost now and then", strings.Repeat(strings.Repeat(bare+"\n", 4)+rmc, 2), []string{rmc, rmc},
			Counts{Sentences: 2, BadSentences: 8, NoiseBytes: 8 * uint64(len(bare))}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got, counts := cut(tc.stream, whole); !slices.Equal(got, tc.want) || counts != tc.counts {
				t.Errorf("got %q %+v, want %q %+v", got, counts, tc.want, tc.counts)
			}
		})
	}
}

func TestBinaryFramesMustPassTheirCheck(t *testing.T) {
	for protocol, frame := range binaryFrames {
		var got []gnss.Protocol
		f := New(func(frame gnss.Frame) { got = append(got, frame.Protocol) })
		f.Feed([]byte(frame))
		for i := range len(frame) {
			damaged := []byte(frame)
			damaged[i] ^= 0x10
			f.Feed(damaged)
			f.Cut()
		}
		if !slices.Equal(got, []gnss.Protocol{protocol}) {
			t.Errorf("%v: got %v", protocol, got)
		}
	}
}

func TestFalseLengthHoldsNothingBack(t *testing.T) {
	f := New(func(gnss.Frame) {})
	f.Feed([]byte("\xb5\x62\x01\x07\x00\x10\xd3\x03\xff" + rmc))
	if f.Sentences != 1 {
		t.Error("the sentence is waiting for the end of a frame that does not exist")
	}
}

func TestMemoryIsFlatUnderNoise(t *testing.T) {
	random := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	f := New(func(frame gnss.Frame) { t.Errorf("noise became the frame %q", frame.Bytes) })
	for _, noise := range [][]byte{random, bytes.Repeat([]byte("\xb5\x62\x01\x07\xf0\x1f"), 1<<16), []byte("$GPGGA,"), bytes.Repeat([]byte("7"), 1<<20)} {
		f.Feed(noise)
	}
	if cap(f.held) > 2*(maxBinary+chunk) || len(f.guesses) > maxGuesses {
		t.Errorf("holding %d bytes and %d guesses", cap(f.held), len(f.guesses))
	}
}

func FuzzAnySplitGivesTheSameFrames(f *testing.F) {
	f.Add(strings.Repeat(bare+"\n", 6)+"$GP"+rmc+"\xb5\x62\x01\x07\x20\x00"+rmc, uint8(0))
	for _, frame := range binaryFrames {
		f.Add(frame[:4]+frame+rmc+"\r\n$"+frame, uint8(len(frame)))
	}
	f.Fuzz(func(t *testing.T, stream string, seed uint8) {
		// Whatever came before, a good sentence is found.
		stream += rmc
		want, wantCounts := cut(stream, whole)
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		got, counts := cut(stream, func() int { return 1 + random.IntN(int(seed)+1) })
		if !reflect.DeepEqual(got, want) || counts != wantCounts {
			t.Fatalf("in pieces %q %+v, whole %q %+v", got, counts, want, wantCounts)
		}
		text := func(s string) uint64 { return uint64(len(s) - strings.Count(s, "\r") - strings.Count(s, "\n")) }
		if framed := text(strings.Join(got, "")); framed+counts.NoiseBytes != text(stream) {
			t.Fatalf("%d bytes framed and %d noise, of %d", framed, counts.NoiseBytes, text(stream))
		}
		// Only a binary frame that really ends inside it can take its place.
		if len(got) == 0 || (got[len(got)-1] != rmc && got[len(got)-1][0] <= '~') {
			t.Fatalf("the last sentence was lost: %q", got)
		}
	})
}
