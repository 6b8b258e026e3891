package epoch

import (
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
)

const (
	// headingLasts covers a heading that comes once a second among faster fixes, even if one is lost.
	headingLasts = 2500 * time.Millisecond
	// spoofingLasts covers a message that is sent in every tenth epoch.
	spoofingLasts = 10 * time.Second
)

// Aside says where a word came from that is no part of a position, and yet goes into fixes.
type Aside struct {
	From string    // the talker, or the type of message
	Read time.Time // when its last byte was read
	// Trails says that it follows the position of its epoch. Fixes wait for a word that usually does.
	Trails bool
}

// word is the latest that the receiver has said of one thing. It lapses, as the message may have been turned off.
type word[T comparable] struct {
	value T
	from  string
	age   time.Duration // by the receiver's clock
	early bool          // It is for an epoch that has not begun.
}

// hear takes a new value. Only the source of a value can take it back: a gyro's heading stands beside a receiver's
// empty one.
func (w *word[T]) hear(value T, a Aside) {
	var nothing T
	if value != nothing || a.From == w.from {
		*w = word[T]{value: value, from: a.From, early: !a.Trails}
	}
}

// pass takes the interval before each epoch.
func (w *word[T]) pass(interval, lasts time.Duration) {
	if w.early {
		w.early = false
		return
	}
	w.age += interval.Abs()
	if w.age > lasts {
		*w = word[T]{}
	}
}

// Heading takes a true heading, or the word that there is none.
func (a *Assembler) Heading(degrees gnss.Optional, aside Aside) {
	aside.Trails = aside.Trails && !a.paused
	a.heading.hear(degrees, aside)
	a.noteAside(hasHeading, aside)
}

// Spoofing takes the receiver's word on whether its signals are false.
func (a *Assembler) Spoofing(seen bool, aside Aside) {
	a.spoofed.hear(seen, aside)
	a.noteAside(hasSpoofing, aside)
}

func (a *Assembler) noteAside(what Contents, aside Aside) {
	if aside.Trails {
		a.open.contents |= what
		a.open.fix.Read = aside.Read
		a.sendIfComplete()
	}
}
