package daemon

import (
	"fmt"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/receiver/ntrip"
	"github.com/gnssd/gnssd/internal/serve/chrony"
)

// Check returns the error that New would give for the settings of the receiver, chrony, the corrections and the sinks.
// It creates and connects to nothing.
func Check(cfg *config.Config) error {
	if c := cfg.Receiver; c.Device != "" {
		r, err := reader.New(reader.Options{Device: c.Device, Baud: c.Baud}, reader.Handler{})
		if err != nil {
			return err
		}
		if err := checkWritable(cfg, r); err != nil {
			return err
		}
	}
	if err := chrony.CheckPath(cfg.Chrony.Socket); err != nil {
		return err
	}
	if err := receiver.CheckRate(cfg.Receiver.Protocol, cfg.Receiver.RateHz); err != nil {
		return err
	}
	if url := cfg.NTRIP.URL; url != "" {
		if err := ntrip.CheckURL(url.Reveal()); err != nil {
			return err
		}
	}
	for _, consumer := range cfg.Consumers {
		for _, c := range consumer.Sinks {
			if len(cfg.UnreadSecrets) > 0 && (c.Type == config.Webhook || c.Type == config.MQTT) {
				continue // its url or its key may be for the service alone to read
			}
			if err := sink.Check(c); err != nil {
				return fmt.Errorf("consumer %s, sink %s: %w", consumer.Name, c.Name, err)
			}
		}
	}
	return nil
}

// checkWritable refuses messages and corrections for a source that cannot be written to.
func checkWritable(cfg *config.Config, r *reader.Reader) error {
	if len(cfg.Receiver.Init) > 0 && !r.Writable() {
		return fmt.Errorf("receiver.init: messages cannot be written to %s; read the receiver's own port, or remove this", cfg.Receiver.Device)
	}
	if cfg.NTRIP.URL != "" && !r.Writable() {
		return fmt.Errorf("ntrip.url: corrections cannot be written to %s; read the receiver's own port, or remove this", cfg.Receiver.Device)
	}
	return nil
}
