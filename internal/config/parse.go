package config

import (
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gnssd/gnssd/internal/record"
)

// parser turns a typed value into a setting, or says what is wrong with it.
type parser[T any] func(value) (T, error)

// parseText makes a parser of a function that takes the value's text. That text is trimmed, and never empty.
func parseText[T any](parse func(v value, text string) (T, error)) parser[T] {
	return func(v value) (zero T, err error) {
		text, err := v.scalar()
		if err != nil {
			return zero, err
		}
		text = strings.TrimSpace(text)
		if text == "" || isNull(v.node) {
			return zero, v.errorf("is empty; give a value, or leave the key out")
		}
		if strings.ContainsFunc(text, unicode.IsControl) {
			return zero, v.errorf("holds a line break or a control character; remove it")
		}
		return parse(v, text)
	}
}

// wordOr reads a word such as auto as the setting's zero value, and anything else with parse.
func wordOr[T any](word string, parse parser[T]) parser[T] {
	return func(v value) (setting T, err error) {
		if strings.EqualFold(strings.TrimSpace(v.node.Value), word) {
			return setting, nil
		}
		setting, err = parse(v)
		if err != nil {
			err = fmt.Errorf("%w (or write %s)", err, word)
		}
		return setting, err
	}
}

func pointerTo[T any](parse parser[T]) parser[*T] {
	return func(v value) (*T, error) {
		setting, err := parse(v)
		return &setting, err
	}
}

func listOf[T any](most int, parse parser[T]) parser[[]T] {
	return func(v value) (list []T, err error) {
		items, err := v.oneOrMore(most)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			setting, err := parse(item)
			if err != nil {
				return nil, err
			}
			list = append(list, setting)
		}
		return list, nil
	}
}

func plainText(v value) (string, error) {
	return parseText(func(_ value, text string) (string, error) { return text, nil })(v)
}

func oneOf[T ~string](choices ...T) parser[T] {
	return parseText(func(v value, text string) (T, error) {
		words := make([]string, len(choices))
		for i, choice := range choices {
			words[i] = string(choice)
			if strings.EqualFold(text, words[i]) {
				return choice, nil
			}
		}
		return "", v.invalid("is not one of %s", join(words, "or"))
	})
}

func yesOrNo(v value) (bool, error) {
	return parseText(func(v value, text string) (bool, error) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, nil
		case "false", "no", "off":
			return false, nil
		}
		return false, v.invalid("is not true or false")
	})(v)
}

// parseWith makes a parser of a function whose error is the rest of a sentence that begins with the quoted text.
func parseWith[T any](parse func(string) (T, error)) parser[T] {
	return parseText(func(v value, text string) (T, error) {
		setting, err := parse(text)
		if err != nil {
			err = v.invalid("%v", err)
		}
		return setting, err
	})
}

var speed = parseWith(record.ParseSpeed)

func integer(least, most int) parser[int] {
	return parseText(func(v value, text string) (int, error) {
		// It is read as a float, since programs that write JSON may say 2.0.
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || n != math.Trunc(n) || n < float64(least) || n > float64(most) {
			return 0, v.invalid("is not a whole number from %d to %d", least, most)
		}
		return int(n), nil
	})
}

func number(least, most float64) parser[float64] {
	return parseText(func(v value, text string) (float64, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, v.invalid("is not a number; write one such as 0.5, with no unit")
		}
		if math.IsNaN(n) || n < least || n > most {
			return 0, v.invalid("is not from %g to %g", least, most)
		}
		return n, nil
	})
}

func duration(least, most time.Duration) parser[time.Duration] {
	return parseText(func(v value, text string) (time.Duration, error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			return 0, v.invalid("has no unit; add ms, s, m or h")
		}
		d, err := time.ParseDuration(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return 0, v.invalid("is not a duration such as 250ms, 1.5s, 5m or 2h")
		}
		if d < least || d > most {
			return 0, v.invalid("is not from %v to %gh", least, most.Hours())
		}
		return d, nil
	})
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func size(least int64) parser[int64] {
	return parseText(func(v value, text string) (int64, error) {
		digits := strings.TrimRightFunc(text, unicode.IsLetter)
		n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		unit, known := sizeUnits[strings.ToLower(text[len(digits):])]
		if err != nil || !known || math.IsNaN(n) {
			return 0, v.invalid("is not a size such as 500kB, 64MB, 64MiB or 2GiB")
		}
		n *= unit
		if n < float64(least) || n > mostBytes {
			return 0, v.invalid("is not from %s to %s", formatSize(least), formatSize(mostBytes))
		}
		return int64(math.Round(n)), nil
	})
}

// formatSize writes one of the limits, which are whole numbers of some binary unit.
func formatSize(bytes int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for bytes%1024 == 0 && len(units) > 1 {
		bytes /= 1024
		units = units[1:]
	}
	return strconv.FormatInt(bytes, 10) + units[0]
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// identifier reads a name that is safe in an MQTT topic, a metric's label and a file's name.
func identifier(v value) (string, error) {
	const longest = 64
	name, err := plainText(v)
	if err != nil {
		return "", err
	}
	startsWell := strings.IndexAny(name, alphanumeric) == 0
	onlySafe := strings.Trim(name, alphanumeric+"_-.") == ""
	if len(name) > longest || !startsWell || !onlySafe {
		return "", v.invalid(`is not a name of up to %d ASCII letters, digits, "_", "-" and "." that starts with a letter or digit`, longest)
	}
	return name, nil
}

// absolutePath starts a relative path at the file's folder or, from a flag or a variable, at the working one.
func absolutePath(v value) (string, error) {
	if pastedKey.MatchString(v.node.Value) {
		return "", v.errorf("holds a key or a certificate itself; give the path of its file")
	}
	path, err := plainText(v)
	if err != nil {
		return "", err
	}
	if strings.Contains(path, "://") {
		return "", v.invalid("is a URL; give a path")
	}
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", v.invalid("starts with ~, but %v; give the whole path", err)
		}
		path = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(v.file), path)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", v.invalid("has no folder to start from: %v", err)
	}
	return path, nil
}

// pastedKey matches PEM, its body alone, or the whole of it in base64. A message about such a path would show it.
var pastedKey = regexp.MustCompile(`-----BEGIN|PRIVATE KEY|^(M|LS0t)[A-Za-z0-9+/=\s]{60,}$`)

// pathOrURL leaves a URL for the package that will open it to check.
func pathOrURL(v value) (string, error) {
	if strings.Contains(v.node.Value, "://") {
		return plainText(v)
	}
	return absolutePath(v)
}

// device leaves HOST:PORT as it was typed, so that the reader can tell it from a path and point to tcp://.
func device(v value) (string, error) {
	if _, err := listenAddress(v); err == nil {
		return plainText(v)
	}
	return pathOrURL(v)
}

func listenAddress(v value) (string, error) {
	address, err := plainText(v)
	if err != nil {
		return "", err
	}
	host, port, err := net.SplitHostPort(address)
	_, badPort := strconv.ParseUint(port, 10, 16)
	if err != nil || badPort != nil || strings.ContainsAny(host, " /") {
		return "", v.invalid("is not HOST:PORT, such as 127.0.0.1:2948")
	}
	return address, nil
}
