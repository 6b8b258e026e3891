package input

import (
	"bufio"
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
	dir      string
}

// ReadZones returns the recording's copy of the zones.
func (s Setup) ReadZones() (*spatial.Index, error) { return recorder.ReadZones(s.dir, s.Zones) }

// segments is where a Player stands in a recording.
type segments struct {
	context recorder.Context // of the batch being read, or the latest
	fixes   uint64           // of the run so far
	rezone  *Setup           // comes into force after context.ZonesAfter fixes of the batch
	inBatch bool             // the decoder is being given a batch
}

func (p *Player) playSegment(name string, in *bufio.Reader) error {
	scanner := recorder.NewScanner(in)
	for {
		batch, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		p.beginBatch(batch.Context, filepath.Dir(name))
		p.decodeBatch(&batch)
	}
	if scanner.Damaged > 0 {
		p.handler.Note("%s: damaged or unfinished parts skipped: %d", name, scanner.Damaged)
	}
	return nil
}

func (p *Player) beginBatch(c recorder.Context, dir string) {
	s := &p.segments
	setup := Setup{From: c.HostTime, Geofence: c.Geofence.Settings(), Zones: c.Zones, dir: dir}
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
