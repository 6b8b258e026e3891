package sink

import (
	"context"
	"io/fs"
	"sync"
	"syscall"
)

// shared is what all the sinks that write to one pipe, terminal, socket or file have in common, whatever name each
// knows it by. Only the sink whose turn it is may write, or touch the fields below turn.
type shared struct {
	inode inode
	users int // guarded by sharing

	turn chan struct{} // a lock that can be given up on

	unsent  []byte       // the end of a line that a stream has begun; it goes out before anything else
	blocked chan written // yields the result of a blocking write whose caller has given up
}

type inode struct{ device, number uint64 }

var sharing = struct {
	sync.Mutex
	byInode map[inode]*shared
}{byInode: map[inode]*shared{}}

// share joins the writers of an open file. Call leave before closing it, since its inode may then be reused.
func share(info fs.FileInfo) *shared {
	stat := info.Sys().(*syscall.Stat_t)
	id := inode{stat.Dev, stat.Ino}

	sharing.Lock()
	defer sharing.Unlock()
	s := sharing.byInode[id]
	if s == nil {
		s = &shared{inode: id, turn: make(chan struct{}, 1)}
		sharing.byInode[id] = s
	}
	s.users++
	return s
}

func (s *shared) leave() {
	sharing.Lock()
	defer sharing.Unlock()
	s.users--
	if s.users == 0 {
		delete(sharing.byInode, s.inode)
	}
}

func (s *shared) takeTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *shared) endTurn() { <-s.turn }
