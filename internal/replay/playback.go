package main

import (
	"cmp"
	"fmt"
	"os"
	"time"
	_ "time/tzdata" // many gateways have no zoneinfo

	"github.com/spf13/cobra"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/ingest"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer"
)

// playbackFlags are those that `replay` and `visits` share.
type playbackFlags struct {
	*configFlags
	date, from, to, timezone string
}

func addPlaybackFlags(cmd *cobra.Command) *playbackFlags {
	f := &playbackFlags{configFlags: addConfigFlags(cmd)}
	f.addZones(cmd)
	cmd.Flags().StringVar(&f.date, "date", "", "the `day` on which a recording without dates begins (default 1970-01-01)")
	cmd.Flags().StringVar(&f.from, "from", "", "leave out what is before this day or `time`, such as 2027-03-14T10:15")
	cmd.Flags().StringVar(&f.to, "to", "", "leave out what is after this day or `time`")
	cmd.Flags().StringVar(&f.timezone, "timezone", "UTC", "the `zone` of --from, --to and a table of visits, such as Europe/Berlin or Local")
	return f
}

// playback runs recordings through a replay.
type playback struct {
	cmd       *cobra.Command
	config    *config.Config
	date      time.Time
	location  *time.Location
	period    input.Period
	name      string // of the input, for messages
	files     []input.File
	sources   []string // every other file that is read
	bar       *progress
	collector collector

	recorded recordedSetups
	index    *spatial.Index // in force
	geofence config.Geofence
	player   *input.Player
	replay   *ingest.Replay

	first, last   time.Time // of the fixes
	fixesInPeriod uint64
	periodIndex   *spatial.Index // in force at the last of those
	storedEvents  uint64         // read from records
	dropped       uint64         // fixes that a recorder's folder lacks
}

// playbackOutput takes what a playback gives.
type playbackOutput struct {
	ingest.ReplayHandler
	storedEvent func(*record.Event) // may be nil
	bytes       func([]byte)        // may be nil
	flush       func() error        // called before each wait for input

	ignoreFixRecords bool
}

// open checks the flags and finds the input.
func (f *playbackFlags) open(cmd *cobra.Command, paths []string) (p *playback, err error) {
	dieOnSignal()
	p = &playback{cmd: cmd, name: (&input.File{Path: paths[0]}).Name(), bar: newProgress(cmd), collector: tuneCollector()}
	if len(paths) > 1 {
		p.name += " and the rest"
	}
	if err := f.parseTimes(p); err != nil {
		return nil, err
	}
	if p.config, err = f.load(); err != nil {
		return nil, err
	}
	p.geofence, p.sources = p.config.Geofence, []string{f.path}
	p.recorded = recordedSetups{ownZones: len(p.config.Layers) > 0, ownSettings: f.path != "", note: p.note}
	p.files, err = input.List(paths, p.note)
	return p, err
}

func (f *playbackFlags) parseTimes(p *playback) (err error) {
	if f.date != "" {
		if p.date, err = time.Parse(time.DateOnly, f.date); err != nil {
			return usagef("--date %q is not a day such as 2027-03-14", f.date)
		}
	}
	if p.location, err = time.LoadLocation(f.timezone); err != nil {
		return usagef("--timezone %q is not a name such as Europe/Berlin, America/Chicago, UTC or Local", f.timezone)
	}
	if f.from != "" {
		if p.period.From, _, err = input.ParseTime(f.from, p.location); err != nil {
			return usagef("--from %q %v", f.from, err)
		}
	}
	if f.to != "" {
		if _, p.period.To, err = input.ParseTime(f.to, p.location); err != nil {
			return usagef("--to %q %v", f.to, err)
		}
		if p.period.To.Before(p.period.From) {
			return usagef("--to %s is before --from %s", f.to, f.from)
		}
	}
	return nil
}

// loadZones loads the zones with the properties that these types of event need. That makes all inputs known, so it
// also checks that stdout is none of them.
func (p *playback) loadZones(types record.Types) error {
	zones, err := layer.Load(p.cmd.Context(), layer.Options{Layers: p.config.Layers, Emit: types})
	if err != nil {
		return err
	}
	p.index, p.periodIndex, p.sources = zones.Index, zones.Index, append(p.sources, zones.Files...)
	return p.checkStdout()
}

// play reads all the input. The replay makes the records that consumer takes.
func (p *playback) play(consumer config.Consumer, out playbackOutput) error {
	defer p.bar.clear()
	p.replay = ingest.StartReplay(p.index, p.geofence, consumer, out.ReplayHandler)
	p.player = input.NewPlayer(p.date, input.Handler{
		Fixes: func(fixes []gnss.Fix) {
			p.count(fixes)
			for i := range fixes {
				p.replay.Play(&fixes[i])
			}
			p.collector.yield()
		},
		Event: func(e *record.Event) {
			if p.storedEvents++; out.storedEvent != nil {
				out.storedEvent(e)
			}
		},
		Note:  p.note,
		Bytes: out.bytes,
		Progress: func(bytes int) error {
			p.bar.advance(bytes)
			return out.flush()
		},
		Start:  p.restart,
		Rezone: p.rezone,
		Dropped: func(fixes uint64) {
			p.dropped += fixes
			p.replay.Lose(fixes)
		},
	})
	p.player.IgnoreFixRecords = out.ignoreFixRecords
	for _, file := range p.files {
		p.bar.total += file.Bytes
	}
	for _, file := range p.files {
		if err := p.playFile(&file); err != nil {
			return err
		}
	}
	p.player.Flush()
	p.replay.Flush()
	return nil
}

func (p *playback) playFile(file *input.File) error {
	if file.Path == input.Stdin {
		return p.player.Play(file, p.cmd.InOrStdin())
	}
	content, err := os.Open(file.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	return p.player.Play(file, content)
}

func (p *playback) count(fixes []gnss.Fix) {
	if p.last = fixes[len(fixes)-1].Time; p.first.IsZero() {
		p.first = fixes[0].Time
	}
	for i := range fixes {
		if p.period.Has(fixes[i].Time) {
			p.fixesInPeriod++
			p.periodIndex = p.index
		}
	}
}

func (p *playback) restart(s input.Setup, trackerState map[string][]byte) {
	var sameZones, sameSettings bool
	p.index, sameZones = p.recorded.zones(s, p.index)
	p.geofence, sameSettings = p.recorded.settings(s, p.geofence)
	if !sameZones || !sameSettings {
		trackerState = nil // it tells of other visits than this replay has
	}
	p.replay.Restart(p.index, p.geofence, trackerState)
}

func (p *playback) rezone(s input.Setup) {
	if index, _ := p.recorded.zones(s, p.index); index != p.index {
		p.index = index
		p.replay.SetIndex(index)
	}
}

// explain says why a recording gave less than was hoped for.
func (p *playback) explain() error {
	counts := p.player.Decoder().Report()
	damaged := counts.BadSentences + counts.Oversized
	if counts.Sentences+counts.BinaryFrames+damaged+counts.NoiseBytes == 0 {
		counts.Detail = "" // the decoder had no input
	}
	switch {
	case p.player.Fixes() > 0:
	case p.storedEvents > 0:
		return fmt.Errorf("%s holds events but no fix; 'gnssd visits' reads those", p.name)
	case counts.Sentences+counts.BinaryFrames+damaged == 0 && counts.NoiseBytes > 0:
		return fmt.Errorf("%s holds no NMEA, UBX, GPX or gnssd records; unpack it if it is an archive, or check the baud it was recorded at", p.name)
	case counts.Sentences == 0 && counts.BinaryFrames+damaged > 0:
		return fmt.Errorf("%s holds no fix: %s", p.name, cmp.Or(counts.Detail, "check the baud it was recorded at"))
	case counts.Detail != "":
		p.note("%s holds no fix: %s", p.name, counts.Detail)
		return nil
	default:
		p.note("%s holds no fix", p.name)
	}
	if counts.Detail != "" {
		p.note("%s: %s", p.name, counts.Detail)
	}
	if damaged > 0 {
		p.note("%s: damaged sentences skipped: %d of %d", p.name, damaged, counts.Sentences+damaged)
	}
	if counts.StrayEpochs > 0 {
		p.note("%s: epochs skipped as repeats, or as another clock's: %d", p.name, counts.StrayEpochs)
	}
	if p.dropped > 0 {
		p.note("%s lacks %d fixes that the daemon had; a gap with cause overload stands for them", p.name, p.dropped)
	}
	return nil
}

func (p *playback) note(format string, args ...any) {
	p.bar.clear()
	fmt.Fprintf(p.cmd.ErrOrStderr(), "gnssd: "+format+"\n", args...)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
