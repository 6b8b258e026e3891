package broadcast

import (
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// sendBufferBytes is doubled by the kernel. Left alone, a socket would hold megabytes.
	sendBufferBytes = 16 << 10
	// A client that asks for more than maxUnsentBytes without reading is disconnected.
	maxUnsentBytes = 64 << 10
)

// A Client is one connection. The server's mutex guards all of it.
type Client struct {
	server  *Server
	conn    *net.TCPConn
	socket  syscall.RawConn
	streams Streams
	lag     lag
	unsent  []byte // what the socket had no room for, and a goroutine is waiting to write
}

func newClient(s *Server, conn *net.TCPConn) (*Client, error) {
	socket, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	return &Client{server: s, conn: conn, socket: socket}, conn.SetWriteBuffer(sendBufferBytes)
}

// Read gives what the client sends. It fails once the client has gone, or is to be disconnected.
func (c *Client) Read(p []byte) (int, error) { return c.conn.Read(p) }

// Subscribe replaces the streams that the client gets.
func (c *Client) Subscribe(streams Streams) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.streams = streams
	c.server.reviewWanted()
}

// Send delivers lines that must not be skipped, without waiting.
func (c *Client) Send(lines []byte) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.send(lines)
}

// offer sends a report unless the client has yet to read older ones, and says whether it did.
func (c *Client) offer(report []byte) bool {
	if len(c.unsent) > 0 || (c.lag.behind && c.unread() > 0) {
		return false
	}
	c.lag.behind = false
	n := c.write(report)
	if n > 0 {
		c.queue(report[n:])
	}
	return n > 0
}

func (c *Client) send(lines []byte) {
	if len(c.unsent) == 0 {
		n := c.write(lines)
		lines = lines[n:]
	}
	c.queue(lines)
}

// write gives the socket what it has room for. An error is left for the client's own goroutine, whose read fails too.
func (c *Client) write(p []byte) (n int) {
	_ = c.socket.Control(func(fd uintptr) {
		// It cannot block, so the scheduler need not know: telling it would wake its monitor thread for each fix.
		written, _, errno := unix.RawSyscall(unix.SYS_WRITE, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		if errno == 0 {
			n = int(written)
		}
	})
	c.lag.sent += n
	return n
}

// queue keeps what the socket had no room for, and starts the goroutine that waits to write it.
func (c *Client) queue(rest []byte) {
	switch {
	case len(rest) == 0:
		return
	case len(c.unsent)+len(rest) > maxUnsentBytes:
		c.hangUp()
		return
	case len(c.unsent) == 0:
		c.server.routines.Go(c.flush)
	}
	c.unsent = append(c.unsent, rest...)
}

// hangUp makes the client's goroutines end. Close would wait for them, and the caller must not.
func (c *Client) hangUp() {
	_ = c.conn.SetDeadline(time.Unix(1, 0)) // It fails only if they have ended.
}

// flush writes what is unsent, waiting for room.
func (c *Client) flush() {
	mu := &c.server.mu
	mu.Lock()
	defer mu.Unlock()
	for len(c.unsent) > 0 {
		unsent := c.unsent
		mu.Unlock()
		_, err := c.conn.Write(unsent)
		mu.Lock()
		if err != nil {
			return // What is unsent stays, so that nothing follows a torn line.
		}
		c.unsent = c.unsent[len(unsent):]
	}
	c.unsent = nil
}

// unread is at least how many of the bytes written the client has not read.
func (c *Client) unread() int {
	var unacknowledged int32
	_ = c.socket.Control(func(fd uintptr) { // This fails for a closed socket, which holds nothing.
		_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, fd, unix.SIOCOUTQ, uintptr(unsafe.Pointer(&unacknowledged)))
	})
	// Bytes that have arrived but are not yet acknowledged stand in both queues, so these must not be added.
	return max(int(unacknowledged), c.server.peers.unread(c.conn))
}

// lag decides whether a client keeps up, from a look at its queues now and then.
type lag struct {
	looked time.Time
	sent   int // bytes, since that look
	behind bool
}

const (
	lookEvery      = time.Second
	lookEveryBytes = 32 << 10
)

func (l *lag) due(now time.Time) bool {
	return !l.behind && l.sent > 0 && (now.Sub(l.looked) >= lookEvery || l.sent >= lookEveryBytes)
}

// look finds a client behind if it has not yet read what was sent before the previous look.
func (l *lag) look(now time.Time, unread int) {
	*l = lag{looked: now, behind: unread > l.sent}
}
