package input

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/spatial"
)

// Setup is what the daemon made its events with, from some moment of a recording on.
type Setup struct {
	From     time.Time // by the host's clock
	Geofence config.Geofence
	Zones    string // their fingerprint
	// Restarted says that the daemon started here. Otherwise it is only the input that does.
	Restarted bool
	Bookmark  *recorder.Bookmark // may be nil

	dir   string
	index *spatial.Index // the zones, if they are at hand
}

// SetupOf returns the setup of a batch of the recording in dir.
func SetupOf(c *recorder.Context, dir string) Setup {
	return Setup{
		From: c.HostTime, Geofence: c.Geofence.Settings(), Zones: c.Zones, Restarted: c.Number == 0, Bookmark: c.Bookmark, dir: dir,
	}
}

// HasZones reports whether the recording has a copy of the zones.
func (s Setup) HasZones() bool { return recorder.HasZones(s.dir, s.Zones) }

// ReadZones returns the recording's copy of the zones.
func (s Setup) ReadZones() (*spatial.Index, error) {
	if s.index != nil {
		return s.index, nil
	}
	return recorder.ReadZones(s.dir, s.Zones)
}

// segments is where a Player stands in a recording.
type segments struct {
	context recorder.Context // of the batch being read, or the latest
	fixes   uint64           // of the run so far
	rezone  *Setup           // comes into force after context.ZonesAfter fixes of the batch
	inBatch bool             // the decoder is being given a batch
}

func (p *Player) playSegment(name string, in *bufio.Reader) error {
	dir := filepath.Dir(name)
	scanner := recorder.NewScanner(in)
	for {
		batch, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		p.PlayBatch(&batch, dir, nil)
	}
	if scanner.Damaged > 0 {
		p.handler.Note("%s: damaged or unfinished parts skipped: %d", name, scanner.Damaged)
	}
	return nil
}

// PlayBatch plays the next batch of the recording in dir. If zones is nil, they are read from there.
func (p *Player) PlayBatch(b *recorder.Batch, dir string, zones *spatial.Index) {
	p.kind = segmentKind
	setup := SetupOf(&b.Context, dir)
	setup.index = zones
	p.beginBatch(b.Context, setup)
	p.decodeBatch(b)
}

func (p *Player) beginBatch(c recorder.Context, setup Setup) {
	s := &p.segments
	newRun := c.Run != s.context.Run || c.Number <= s.context.Number
	if newRun {
		p.decoder.Restart(time.Time{})
		p.decoder.SetClock(func() time.Time { return s.context.HostTime })
		p.handler.Start(setup, c.State)
		s.rezone = nil
	} else {
		if c.Number != s.context.Number+1 {
			p.skipTo(c)
		}
		if c.Zones != s.context.Zones {
			s.rezone = &setup
		}
	}
	p.recordedGateway = cmp.Or(c.Gateway, p.recordedGateway)
	s.context = c
	s.fixes = c.FixesBefore
}

// skipTo passes over the batches that are missing before c.
func (p *Player) skipTo(c recorder.Context) {
	p.decoder.Cue(reader.CueCut)
	if c.FixesBefore > p.segments.fixes {
		p.handler.Dropped(c.FixesBefore - p.segments.fixes)
	}
}

// decodeBatch gives the decoder the batch's bytes, with each cue where the daemon's decoder had it.
func (p *Player) decodeBatch(b *recorder.Batch) {
	p.segments.inBatch = true
	done := 0
	for _, c := range b.Cues {
		offset, cue := c.Split()
		offset = min(max(offset, done), len(b.Bytes))
		_, _ = p.decoder.Write(b.Bytes[done:offset]) // It never fails.
		p.decoder.Cue(cue)
		done = offset
	}
	_, _ = p.decoder.Write(b.Bytes[done:])
	p.segments.inBatch = false
}

// countRecordedFix counts a fix that the daemon had, and gives it the step of the clock that the daemon saw. It first
// changes the zones, if the daemon did so before this fix.
func (p *Player) countRecordedFix(f *gnss.Fix) {
	s := &p.segments
	if s.rezone != nil && s.fixes >= s.context.FixesBefore+uint64(s.context.ZonesAfter) {
		p.handler.Rezone(*s.rezone)
		s.rezone = nil
	}
	f.ClockStep = time.Duration(s.context.ClockSteps[s.fixes]) * time.Millisecond
	s.fixes++
}
