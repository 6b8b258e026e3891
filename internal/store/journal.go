package store

import (
	"errors"
	"os"
)

// The journal is two files of posts, each with its length before it. They are written in turn and never synced:
// the kernel's cache outlives the process, and the commit that follows is what outlives a power cut.
var journalNames = [2]string{"journal.0", "journal.1"}

const (
	journalTurnBytes = 64 << 10 // past this the other file is reused, once the store has all that is in it
	journalMaxBytes  = 4 << 20  // reached only while commits fail
)

var errNoJournal = errors.New("the journal cannot take more")

type journalFiles struct {
	folder *folder
	parts  [2]struct {
		size   int64  // up to the end of the last whole post
		serial uint64 // of that post
	}
	current int
	file    *os.File // the current one; nil until it is needed, and after an error
}

// readJournal returns the posts in each file up to the first that is torn.
func readJournal(f *folder) (*journalFiles, []post, error) {
	j := &journalFiles{folder: f}
	var posts []post
	for i, name := range journalNames {
		data, err := f.read(name)
		if err != nil {
			return nil, nil, err
		}
		for d := (decoder{rest: data}); d.more(); {
			p, err := decodePost(d.bytes())
			if err != nil {
				break
			}
			posts = append(posts, p)
			j.parts[i].size, j.parts[i].serial = int64(len(data)-len(d.rest)), p.serial
		}
	}
	if j.parts[1].serial > j.parts[0].serial {
		j.current = 1
	}
	return j, posts, nil
}

// append writes posts, of which serial is the last. The store holds all up to committed.
func (j *journalFiles) append(posts []byte, serial, committed uint64) error {
	if other := 1 - j.current; j.parts[j.current].size >= journalTurnBytes && j.parts[other].serial <= committed {
		j.close()
		j.current = other
		j.parts[other].size = 0
	}
	part := &j.parts[j.current]
	if part.size >= journalMaxBytes || j.folder.handle.Load() == nil {
		return errNoJournal
	}
	var err error
	if j.file == nil {
		if j.file, err = os.OpenFile(j.folder.file(journalNames[j.current]), os.O_WRONLY|os.O_CREATE, fileMode); err != nil {
			return err
		}
		err = j.file.Truncate(part.size)
	}
	if err == nil {
		_, err = j.file.WriteAt(posts, part.size)
	}
	if err != nil {
		j.close()
		if part.serial <= committed {
			part.size = 0 // on a full disk, the room that it has is the only room that it will get
		}
		return err
	}
	part.size += int64(len(posts))
	part.serial = serial
	return nil
}

func (j *journalFiles) close() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}

func removeJournal(f *folder) {
	for _, name := range journalNames {
		_ = os.Remove(f.file(name)) // one that stays is harmless: the store says which posts it holds
	}
}
