package gpsd

import (
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	sendBufferBytes = 16 << 10 // the kernel doubles it; left alone it would hold megabytes
	maxOwedBytes    = 64 << 10 // a client that asks for more than this without reading is disconnected
)

// A client is one connection. The server's mutex guards all of it.
type client struct {
	server  *Server
	conn    *net.TCPConn
	socket  syscall.RawConn
	session session
	pace    pace
	owed    []byte // what the socket had no room for, and a goroutine is waiting to write
}

func newClient(s *Server, conn *net.TCPConn) (*client, error) {
	socket, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	return &client{server: s, conn: conn, socket: socket}, conn.SetWriteBuffer(sendBufferBytes)
}

// offer sends a report unless the client has yet to read older ones.
func (c *client) offer(report []byte) bool {
	if len(c.owed) > 0 || c.pace.behind && c.unread() > 0 {
		return false
	}
	c.pace.behind = false
	n := c.write(report)
	if n > 0 {
		c.owe(report[n:])
	}
	return n > 0
}

// send delivers what must not be skipped.
func (c *client) send(lines []byte) {
	if len(c.owed) == 0 {
		lines = lines[c.write(lines):]
	}
	c.owe(lines)
}

// write gives the socket what it has room for. An error is left for the client's own goroutine, whose read fails too.
func (c *client) write(p []byte) (n int) {
	_ = c.socket.Control(func(fd uintptr) {
		// It cannot block, so the scheduler need not know: telling it would wake its monitor thread for each fix.
		written, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno == 0 {
			n = int(written)
		}
	})
	c.pace.sent += n
	return n
}

func (c *client) owe(rest []byte) {
	switch {
	case len(rest) == 0:
		return
	case len(c.owed)+len(rest) > maxOwedBytes:
		c.hangUp()
		return
	case len(c.owed) == 0:
		c.server.routines.Go(c.repay)
	}
	c.owed = append(c.owed, rest...)
}

// hangUp makes the client's goroutines end. Close would wait for them, and the caller must not.
func (c *client) hangUp() {
	_ = c.conn.SetDeadline(time.Unix(1, 0)) // it fails only if they have ended
}

// repay writes what is owed, waiting for room.
func (c *client) repay() {
	mu := &c.server.mu
	mu.Lock()
	defer mu.Unlock()
	for len(c.owed) > 0 {
		owed := c.owed
		mu.Unlock()
		_, err := c.conn.Write(owed)
		mu.Lock()
		if err != nil {
			return // what is owed stays, so that nothing follows a torn line
		}
		c.owed = c.owed[len(owed):]
	}
	c.owed = nil
}

// unread is at least how many of the bytes written the client has not read.
func (c *client) unread() int {
	var unacknowledged int32
	_ = c.socket.Control(func(fd uintptr) { // a closed socket holds nothing
		_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.SIOCOUTQ, uintptr(unsafe.Pointer(&unacknowledged)))
	})
	// Bytes that have arrived but are not yet acknowledged stand in both queues, so these must not be added.
	return max(int(unacknowledged), c.server.peers.unread(c.conn))
}

// A pace decides whether a client keeps up, from a look at its queues now and then.
type pace struct {
	looked time.Time
	sent   int // bytes, since that look
	behind bool
}

const (
	lookEvery      = time.Second
	lookEveryBytes = 32 << 10
)

func (p *pace) due(now time.Time) bool {
	return !p.behind && p.sent > 0 && (now.Sub(p.looked) >= lookEvery || p.sent >= lookEveryBytes)
}

// look finds a client behind if it has not yet read what was sent before the previous look.
func (p *pace) look(now time.Time, unread int) {
	*p = pace{looked: now, behind: unread > p.sent}
}
