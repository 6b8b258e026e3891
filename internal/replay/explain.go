package replay

import (
	"cmp"
	"fmt"
)

// explain says why the input gave less than was hoped for. It returns an error if the input was of no use at all.
func (p *Playback) explain() error {
	counts := p.player.Decoder().Report()
	damaged := counts.BadSentences + counts.Oversized
	frames := counts.Sentences + counts.BinaryFrames + damaged
	detail := counts.Detail
	if frames == 0 && counts.NoiseBytes == 0 {
		detail = "" // The decoder had no input, so its advice does not apply.
	}
	if p.player.Fixes() == 0 {
		switch {
		case p.eventRecords > 0:
			return fmt.Errorf("%s holds events but no fix; 'gnssd visits' reads those", p.name)
		case frames == 0 && counts.NoiseBytes > 0:
			return fmt.Errorf("%s holds no NMEA, UBX, GPX or gnssd records; "+
				"unpack it if it is an archive, or check the baud it was recorded at", p.name)
		case frames > 0 && counts.Sentences == 0:
			return fmt.Errorf("%s holds no fix: %s", p.name, cmp.Or(detail, "check the baud it was recorded at"))
		case detail != "":
			p.note("%s holds no fix: %s", p.name, detail)
			return nil
		default:
			p.note("%s holds no fix", p.name)
		}
	}
	if detail != "" {
		p.note("%s: %s", p.name, detail)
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
