package replay

import (
	"maps"
	"os"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
)

// output takes what a playback gives.
type output struct {
	ingest.ReplayHandler
	eventRecord func(*record.Event) // gets the events that the input itself holds; may be nil
	bytes       func([]byte)        // gets the receiver's bytes; may be nil
	beforeRead  func() error        // is called before each wait for input, and its error ends the playback
	fixTime     func(time.Time)     // gets the time of every fix; may be nil
	// recap gets the events that began whatever is under way, after files were passed over. They take the place of all
	// that it has been told before.
	recap func([]record.Event)

	ignoreFixRecords bool
	skipFields       record.FieldSet // those that eventRecord has no use for
}

// play reads the input, and gives out the records that consumer would get.
func (p *Playback) play(consumer config.Consumer, out output) error {
	defer p.bar.clear()
	if p.options.Date.IsZero() {
		p.options.Date = input.FirstDay(p.files)
	}
	p.start(consumer, out)
	parts := p.chooseParts()
	for _, part := range parts {
		p.bar.total += part.Bytes
	}
	p.resuming = atFirstFile
	for _, part := range parts {
		if part.leadIn {
			p.player.Flush()
			p.resuming = afterSkip
			out.recap(nil) // What was under way may have ended since.
		}
		if part.recap != nil {
			out.recap(p.underWay(part.recap))
		}
		if err := p.playFile(&part.File); err != nil {
			return err
		}
		p.resuming = notResuming
	}
	p.player.Flush()
	p.pipeline.Flush()
	p.noteExchange()
	return nil
}

// start joins a player to a pipeline.
func (p *Playback) start(consumer config.Consumer, out output) {
	p.setups.types = consumer.Types
	p.pipeline = ingest.StartReplay(p.index, p.geofence, consumer, out.ReplayHandler)
	p.player = input.NewPlayer(p.options.Date, input.Handler{
		Fix: func(f *gnss.Fix) {
			if out.fixTime != nil {
				out.fixTime(f.Time)
			}
			p.playFix(f)
		},
		NoFix: p.pipeline.Void,
		Radio: p.pipeline.Radio,
		Event: func(e *record.Event) {
			p.eventRecords++
			if out.eventRecord != nil {
				out.eventRecord(e)
			}
		},
		Note: p.note,
		Progress: func(bytes int) error {
			p.bar.advance(bytes)
			return out.beforeRead()
		},
		Bytes:   out.bytes,
		Start:   p.restart,
		Rezone:  p.rezone,
		Dropped: p.lose,
	})
	p.player.IgnoreFixRecords = out.ignoreFixRecords
	p.player.SkipEventFields(out.skipFields)
}

func (p *Playback) playFile(file *input.File) error {
	if file.Path == input.Stdin {
		return p.player.Play(file, p.options.Stdin)
	}
	content, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	return p.player.Play(file, content)
}

func (p *Playback) playFix(f *gnss.Fix) {
	if p.first.IsZero() {
		p.first = f.Time
	}
	p.last = f.Time
	if p.options.Period.Has(f.Time) {
		p.fixesInPeriod++
		p.periodIndex = p.index
	}
	p.exchange.see(f, p.index)
	p.pipeline.Play(f)
}

// restart follows a recorded start of the daemon, or begins to play a recording at some later place.
func (p *Playback) restart(s input.Setup, trackerState map[string][]byte) {
	index, sameZones := p.setups.zones(s, p.index)
	geofence, sameSettings := p.setups.settings(s, p.geofence)
	if !sameZones || !sameSettings {
		// These tell of other visits than this replay has.
		trackerState = nil
		s.Bookmark = nil
	}
	p.index = index
	p.geofence = geofence
	why := p.resuming
	p.resuming = notResuming
	if why != notResuming && s.Bookmark != nil {
		p.resume(s.Bookmark, why)
		if !s.Restarted {
			return
		}
	}
	if why == atFirstFile {
		// An overspeed that began before the input is told from here, whether or not the daemon had told of it.
		trackerState = maps.Clone(trackerState)
		delete(trackerState, string(record.TypeOverspeed)) // The rule stores its state by that name.
	}
	p.pipeline.Restart(index, geofence, trackerState)
}

// rezone follows a recorded change of the zones.
func (p *Playback) rezone(s input.Setup) {
	index, _ := p.setups.zones(s, p.index)
	if index != p.index {
		p.index = index
		p.pipeline.SetIndex(index)
	}
}

// lose follows a hole in a recording.
func (p *Playback) lose(fixes uint64) {
	p.dropped += fixes
	p.pipeline.Lose(fixes)
}
