package recorder

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/gnssd/gnssd/internal/gnss"
)

func FuzzColumns(f *testing.F) {
	epoch := string(gnss.Sentence("GPRMC,101500.00,A,4730.000,N,00815.000,E,0.0,,140327,,,A")) +
		string(gnss.Sentence("GPGSV,2,1,05,01,42,169,16")) + string(gnss.Sentence("GPGSV,2,2,05"))
	for _, text := range []string{
		"", "\n", epoch + epoch[:50], epoch[7:] + epoch, "$GPTXT,a*zz\r\n$GPTXT,a*00\n$GPTXT*\n$,,,,,,,", strings.Repeat("$GPGSV,1,2\n", 300),
		epoch + string(noise(rand.NewChaCha8([32]byte{}), 3000)) + epoch,
	} {
		f.Add([]byte(text))
	}
	var packer, unpacker columns
	f.Fuzz(func(t *testing.T, raw []byte) {
		if back, err := unpacker.unpack(packer.pack(slices.Clone(raw))); err != nil || !bytes.Equal(back, raw) {
			t.Errorf("%q came back as %q, %v", raw, back, err)
		}
		if unpacked, _ := unpacker.unpack(raw); len(unpacked) > len(raw) {
			t.Errorf("%q grew to %q", raw, unpacked)
		}
	})
}

// Noise makes groups that no later batch has, and each would keep a whole batch in memory.
func TestPackingKeepsNoBatch(t *testing.T) {
	var c columns
	raw := append(make([]byte, 0, batchBytes), "$GPGGA,1,2\n$NOISE,3\n"...)
	batch := weak.Make(&raw[0])
	c.pack(raw)
	runtime.GC()
	if batch.Value() != nil {
		t.Error("a batch that has been packed is still in memory")
	}
	runtime.KeepAlive(&c)
}
