package sink

import (
	"fmt"
	"os"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
)

// Environment is what a sink needs to know beyond its own settings.
type Environment struct {
	Stdout    *os.File // stays open for as long as any sink does
	GatewayID string   // random, and kept with the state
	Gateway   string   // the configured name; may be empty
	Consumer  string
	Spool     bool // the consumer's fixes are lossless, so a file syncs them as it does events
}

// Open makes a sink from complete settings. It fails only on what retrying cannot cure.
// It creates, starts and connects to nothing; Ready does that.
func Open(c config.Sink, env Environment) (Sink, error) {
	switch c.Type {
	case config.Stdout:
		return inheritStream(env.Stdout, "stdout")
	case config.File:
		return openFile(c, env)
	case config.Exec:
		return openExec(c, env), nil
	case config.Webhook:
		return openWebhook(c, env)
	case config.MQTT:
		return openMQTT(c, env)
	}
	return nil, fmt.Errorf("type %q is not stdout, file, exec, webhook or mqtt", c.Type)
}

// leading returns the first line, however long, and those after it that keep the total within maxBytes.
func leading(lines []record.Line, maxBytes int64) []record.Line {
	for i, line := range lines {
		if maxBytes -= int64(len(line.JSON)); maxBytes < 0 {
			return lines[:max(i, 1)]
		}
	}
	return lines
}

func appendLines(dst []byte, lines []record.Line) []byte {
	for _, line := range lines {
		dst = append(dst, line.JSON...)
	}
	return dst
}

// wholeLines says how many leading lines the first n bytes hold, and how many bytes are left over.
func wholeLines(lines []record.Line, n int) (whole, torn int) {
	for whole < len(lines) && len(lines[whole].JSON) <= n {
		n -= len(lines[whole].JSON)
		whole++
	}
	return whole, n
}

func isEvent(line record.Line) bool {
	return line.Type != record.TypeFix && line.Type != record.TypeStatus
}
