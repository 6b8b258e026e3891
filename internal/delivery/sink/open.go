package sink

import (
	"cmp"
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

// gateway is what a sink calls the gateway.
func (env Environment) gateway() string { return cmp.Or(env.Gateway, env.GatewayID) }

var openers = map[config.SinkType]func(config.Sink, Environment) (Sink, error){
	config.Stdout:  openStdout,
	config.File:    openFile,
	config.Exec:    openExec,
	config.Webhook: openWebhook,
	config.MQTT:    openMQTT,
}

// Open makes a sink from complete settings. It fails only on what retrying cannot cure.
// It creates, starts and connects to nothing; Ready does that.
func Open(c config.Sink, env Environment) (Sink, error) {
	open, known := openers[c.Type]
	if !known {
		return nil, fmt.Errorf("type %q is no type of sink", c.Type)
	}
	return open(c, env)
}

// Check finds what is wrong with a sink's settings, without creating, starting or connecting to anything.
func Check(c config.Sink) error {
	switch c.Type {
	case config.Stdout:
		return nil // This process's stdout says nothing of the daemon's.
	case config.Exec:
		return findCommand(c)
	}
	s, err := Open(c, Environment{GatewayID: "check"})
	if err != nil {
		return err
	}
	return s.Close()
}

// leading returns the first line, however long, and those after it that keep the total within maxBytes.
func leading(lines []record.Line, maxBytes int64) []record.Line {
	for i, line := range lines {
		maxBytes -= int64(len(line.JSON))
		if maxBytes < 0 {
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

func isEvent(line record.Line) bool { return line.Type.IsEvent() }
