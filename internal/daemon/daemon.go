// Package daemon wires gnssd's parts together, and owns their lifetimes, the tick that drives their timers, the log,
// and what systemd is told.
//
// open.go opens the parts, wiring.go says who hears of what and in which order, and run.go starts and stops them.
// Every part sees a fix only after the judge has, and a stop takes at most 5 s. The package decides nothing about a fix.
package daemon

import (
	"os"
	"sync/atomic"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/store"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/reader/witness"
	"github.com/gnssd/gnssd/internal/receiver"
	"github.com/gnssd/gnssd/internal/receiver/ntrip"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/serve/chrony"
	"github.com/gnssd/gnssd/internal/serve/gpsd"
	"github.com/gnssd/gnssd/internal/serve/nmea"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer"
	"github.com/gnssd/gnssd/internal/status/health"
	"github.com/gnssd/gnssd/internal/status/page"
)

// Options says what to run, and where its output goes.
type Options struct {
	Config   *config.Config
	Version  string
	Stdout   *os.File
	Log      *Log
	OpenSink SinkOpener

	ThrowawayState bool // the state folder is not meant to outlast this run
}

// Daemon is a gnssd that is ready to run. Its parts do not change once New has returned.
type Daemon struct {
	Options

	// Every daemon has these parts.
	store      *store.Store
	reader     *reader.Reader
	witness    witness.Witness // of the receiver's clock; it belongs to the reader's goroutine
	controller *receiver.Controller
	zones      *layer.Watcher
	flow       *Flow

	// Each of these is nil unless it is configured.
	gpsd        *gpsd.Server
	gpsdMaker   *nmea.Maker // makes sentences for gpsd's clients when the receiver sends none
	nmea        *nmea.Server
	nmeaMaker   *nmea.Maker
	chrony      *chrony.Feed
	corrections *ntrip.Client
	recorder    *recorder.Recorder
	http        *health.Server
	view        *page.View

	firstIndex *spatial.Index // the zones that were loaded before there was a flow to take them
	startedAt  time.Time
	stopping   atomic.Bool

	statuses        chan record.Status
	statusesDropped atomic.Uint64

	// These belong to the goroutine that ticks.
	processors   processors
	bulletin     bulletin
	figuresDueAt time.Time // for the debug log
}

// URL is the address of the status page, or empty if there is none.
func (d *Daemon) URL() string {
	if d.http == nil {
		return ""
	}
	return d.http.URL()
}

// ReloadZones loads the layers again, beside the running ones.
func (d *Daemon) ReloadZones() { d.zones.Reload() }
