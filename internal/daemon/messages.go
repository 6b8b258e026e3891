package daemon

import (
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/spatial/layer"
	"github.com/gnssd/gnssd/internal/status"
)

// failedStates are those in which a part does not work at all, or loses events. They are logged as errors.
var failedStates = []string{"failed", "down", "overflowing", string(status.ReceiverSilent), string(status.ReceiverDisconnected)}

func (d *Daemon) logStatus(s record.Status) {
	message := fmt.Sprintf("%s %s", s.What, s.State)
	if string(s.What) == s.State {
		message = s.State + " fixes"
	}
	level := zapcore.InfoLevel
	switch {
	case slices.Contains(failedStates, s.State):
		level = zapcore.ErrorLevel
	case s.Trouble:
		level = zapcore.WarnLevel
	}
	if s.Detail != "" {
		message += ": " + s.Detail
	}
	var fields []zap.Field
	if s.Consumer != "" {
		fields = append(fields, zap.String("consumer", s.Consumer))
	}
	if s.Sink != "" {
		fields = append(fields, zap.String("sink", s.Sink))
	}
	if s.RateHz > 0 {
		fields = append(fields, zap.Float64("rate_hz", s.RateHz))
	}
	if s.Fixes > 0 {
		fields = append(fields, zap.Uint64("fixes", s.Fixes))
	}
	d.Log.Log(level, oneLine(message), fields...)
}

// oneLine keeps a zone's name or a command's output from passing for a log line or a systemd variable.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// logLayer tells of a layer that gave fewer zones than it has features.
func (d *Daemon) logLayer(l layer.Summary) {
	if len(l.Notes) == 0 {
		return
	}
	level := zapcore.InfoLevel
	if l.Skipped > 0 {
		level = zapcore.WarnLevel
	}
	d.Log.Log(level, "layer loaded", zap.String("layer", l.Name), zap.Int("zones", l.Zones), zap.Int("skipped", l.Skipped),
		zap.Strings("notes", l.Notes))
}
