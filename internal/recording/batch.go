package recording

import "github.com/gnssd/gnssd/internal/gnss"

// batchFixes is the most that are handed on together. The decoder and what follows it do not fit a processor's
// instruction cache together, so changing over for each fix would cost a tenth of a replay.
const batchFixes = 256

// batch gathers fixes for a Handler. It hands them on before anything else that the Handler is told, so order is kept.
type batch struct {
	to    Handler
	fixes []gnss.Fix
}

func (b *batch) add(f *gnss.Fix) {
	if b.fixes = append(b.fixes, *f); len(b.fixes) == batchFixes {
		b.flush()
	}
}

func (b *batch) flush() {
	if len(b.fixes) > 0 {
		b.to.Fixes(b.fixes)
		b.fixes = b.fixes[:0]
	}
}

// handler returns the Handler, once it has had every fix so far.
func (b *batch) handler() *Handler {
	b.flush()
	return &b.to
}

func (b *batch) progress(bytes int) error { return b.handler().Progress(bytes) }

func (b *batch) bytes(p []byte) {
	if b.to.Bytes != nil {
		b.handler().Bytes(p)
	}
}
