package config

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"

	"github.com/gnssd/gnssd/internal/gnss"
)

// longestMessage is above the 772 bytes of a CFG-VALSET with all the keys that it may have.
const longestMessage = 1024

// receiverMessage reads an NMEA sentence or a UBX message, and gives its bytes as they are sent.
func receiverMessage(v value) ([]byte, error) {
	text, err := plainText(v)
	if err != nil {
		return nil, err
	}
	var message []byte
	switch digits, isUBX := strings.CutPrefix(strings.ToUpper(text), "UBX"); {
	case isUBX:
		message, err = ubxMessage(v, digits)
	case strings.HasPrefix(text, "$"):
		message, err = sentence(v, text[1:])
	default:
		err = v.invalid(`is neither a sentence such as "$PMTK838,1" nor a message such as "UBX 06 01 0a 09 01"; ` +
			"within [ ], put quotes round each")
	}
	if len(message) > longestMessage {
		return nil, v.errorf("is longer than %d bytes; split it", longestMessage)
	}
	return message, err
}

func sentence(v value, text string) ([]byte, error) {
	body, givenSum, hasSum := strings.Cut(text, "*")
	foreign := func(r rune) bool { return r > unicode.MaxASCII || r == '$' || r == '\\' || r == '<' }
	if body == "" || strings.ContainsFunc(text, foreign) {
		return nil, v.invalid("is not one sentence in plain ASCII; leave out the line end")
	}
	sum := fmt.Sprintf("%02X", gnss.NMEASum([]byte(body)))
	if hasSum && !strings.EqualFold(givenSum, sum) {
		return nil, v.invalid("should have the checksum %s; look for a typing error, or leave the checksum out", sum)
	}
	return gnss.Sentence(body), nil
}

// ubxMessage takes upper-case digits, also as they are written in C.
func ubxMessage(v value, digits string) ([]byte, error) {
	var body []byte
	for word := range strings.FieldsSeq(strings.ReplaceAll(digits, ",", " ")) {
		more, err := hex.DecodeString(strings.TrimPrefix(word, "0X"))
		if err != nil {
			return nil, v.invalid("needs two hexadecimal digits for each byte")
		}
		body = append(body, more...)
	}
	if len(body) < 2 || (body[0] == 0xB5 && body[1] == 0x62) {
		return nil, v.invalid("needs a class, an id and any payload; gnssd adds b5 62, the length and the checksum")
	}
	return gnss.UBXFrame(body[0], body[1], body[2:]), nil
}
