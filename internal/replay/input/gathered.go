package input

import "github.com/gnssd/gnssd/internal/gnss"

// maxGathered is the most fixes that are handed on together. The decoder and what follows it do not fit a processor's
// instruction cache at once, so changing over for each fix would cost a tenth of a replay.
const maxGathered = 256

// gathered holds fixes for a Handler. It hands them on before anything else that the Handler is told, so order is kept.
type gathered struct {
	to    Handler
	fixes []gnss.Fix
}

func (g *gathered) add(f *gnss.Fix) {
	if g.fixes = append(g.fixes, *f); len(g.fixes) == maxGathered {
		g.flush()
	}
}

func (g *gathered) flush() {
	if len(g.fixes) > 0 {
		g.to.Fixes(g.fixes)
		g.fixes = g.fixes[:0]
	}
}

// flushed returns the Handler, once it has had every fix so far.
func (g *gathered) flushed() *Handler {
	g.flush()
	return &g.to
}

func (g *gathered) progress(bytes int) error { return g.flushed().Progress(bytes) }

func (g *gathered) bytes(p []byte) {
	if g.to.Bytes != nil {
		g.flushed().Bytes(p)
	}
}
