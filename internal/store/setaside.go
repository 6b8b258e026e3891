package store

import (
	"encoding/base64"
	"fmt"
)

// SetAside adds a line, which must end in a newline, to a bounded file that an operator can read while gnssd
// runs. It is written before the next commit. If a megabyte of lines is waiting already, it is dropped.
func (s *Store) SetAside(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addSetAside(line)
}

func (s *Store) addSetAside(line []byte) {
	if len(s.setAside) >= setAsideMaxBytes {
		s.setAsideDropped++
		return
	}
	s.setAside = append(s.setAside, line...)
	s.touch()
}

// noteUnreadable keeps a chunk that failed its checksum, if one was found at all. One bad chunk is no reason to
// give up the whole store.
func (s *Store) noteUnreadable(chunk []byte) {
	if chunk != nil {
		s.addSetAside(fmt.Appendf(nil, `{"reason":"damaged on disk","base64":%q}`+"\n", base64.StdEncoding.EncodeToString(chunk)))
	}
	s.warn(fmt.Sprintf("part of a backlog in %s could not be read back and counts as lost; check the disk", s.folder.path))
}
