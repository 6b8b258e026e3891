package replay

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/recorder"
)

// A replay of a short period plays only the segments of a recording that tell of it. The bookmarks say which those are:
// the segment in which a long visit ends, for one, reaches back to where that began.
//
// The engine has state that no bookmark holds, such as the fixes that the judge is weighing. So after a skip, one more
// segment is played as a lead-in, and whatever pairs events is then told anew what is under way.

// reachMargin allows for the events that no Follower makes, which may be timed a little before the fix that gives them.
const reachMargin = 5 * time.Minute

// resuming says why a playback is to go on from the next segment's bookmark.
type resuming uint8

const (
	notResuming resuming = iota
	atFirstFile
	afterSkip
)

// skipping is what a playback keeps of the bookmarks that it has gone on from.
type skipping struct {
	resuming    resuming
	resumedRun  string         // the prefix of the ids since the latest
	beforeInput []record.Event // those that were open as the first file began
	standing    []record.Event // the enters that were told in their place
}

// part is a file that is to be played.
type part struct {
	input.File
	leadIn bool               // files are passed over just before this one
	recap  *recorder.Bookmark // set if the file before was a lead-in
}

// chooseParts returns the files that the period needs. That is all of them, unless the bookmarks hold for this replay.
func (p *Playback) chooseParts() (parts []part) {
	bookmarks := p.readBookmarks()
	needed := neededFiles(bookmarks, p.options.Period)
	for i, file := range p.files {
		switch {
		case !needed[i] && !needed[i+1]:
		case len(parts) > 0 && parts[len(parts)-1].leadIn:
			parts = append(parts, part{File: file, recap: bookmarks[i]})
		default:
			skipped := i > 0 && !needed[i] && !needed[i-1]
			parts = append(parts, part{File: file, leadIn: skipped})
		}
	}
	return parts
}

// neededFiles says which files tell of the period, or may. The first and the last always count, as they say what the
// recording spans and what is still open at its end.
func neededFiles(bookmarks []*recorder.Bookmark, period input.Period) []bool {
	needed := make([]bool, len(bookmarks))
	for i, own := range bookmarks {
		if i == 0 || i == len(bookmarks)-1 || own == nil || bookmarks[i+1] == nil {
			needed[i] = true
			continue
		}
		next := bookmarks[i+1]
		reach := input.Period{From: next.From.Add(-reachMargin), To: next.To.Add(reachMargin)}
		needed[i] = !next.From.IsZero() && period.Overlaps(reach)
	}
	return needed
}

// readBookmarks returns each file's bookmark, or nil. All are nil unless the files are one unbroken recording that is
// replayed with the daemon's own zones and settings.
func (p *Playback) readBookmarks() []*recorder.Bookmark {
	bookmarks := make([]*recorder.Bookmark, len(p.files))
	if p.options.Period == (input.Period{}) || len(p.files) < 2 {
		return bookmarks
	}
	paths := make([]string, len(p.files))
	for i, file := range p.files {
		if i > 0 && !recorder.Follows(paths[i-1], file.Path) {
			return bookmarks
		}
		paths[i] = file.Path
	}
	for i, context := range recorder.FirstContexts(paths) {
		readable := context.Run != ""
		if readable && !p.setups.areDaemons(input.SetupOf(&context, filepath.Dir(paths[i])), p.index, p.geofence) {
			clear(bookmarks)
			break
		}
		bookmarks[i] = context.Bookmark
	}
	return bookmarks
}

// resume goes on from a bookmark, with the zones and settings that are in force.
func (p *Playback) resume(b *recorder.Bookmark, why resuming) {
	p.resumedRun = p.pipeline.Resume(p.index, p.geofence, b.State)
	if why == atFirstFile {
		p.beforeInput = openEvents(b)
		p.standing = p.pipeline.TellStanding()
	}
}

// underWay returns the events that began what is under way at a bookmark, as a replay of every file would have told
// them. Of all that came before the first file, it tells only that those visits are open.
func (p *Playback) underWay(b *recorder.Bookmark) (events []record.Event) {
	for _, e := range openEvents(b) {
		if slices.ContainsFunc(p.beforeInput, func(old record.Event) bool { return isSame(&old, &e) }) {
			i := slices.IndexFunc(p.standing, func(enter record.Event) bool { return e.Type == enter.Type && e.Zone == enter.Zone })
			if i < 0 {
				continue
			}
			e = p.standing[i]
		}
		e.ID = p.resumedRun + "-0" // Ids of another run would stand for a restart.
		events = append(events, e)
	}
	return events
}

func isSame(a, b *record.Event) bool {
	return a.Type == b.Type && a.Zone == b.Zone && a.Time.Equal(b.Time)
}
