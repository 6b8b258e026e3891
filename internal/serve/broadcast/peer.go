package broadcast

import (
	"encoding/binary"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// peerQueues asks the kernel, as ss(8) does, how much lies unread at the other end of a connection. A stalled client's
// own socket goes on accepting reports for minutes, and TCP tells the sender nothing until it is full.
//
// It knows only of clients on this host, and of none where netlink is forbidden.
type peerQueues struct {
	fd int // negative without netlink
}

// diagRequest is struct inet_diag_req_v2 behind its netlink header; see sock_diag(7).
type diagRequest struct {
	header           unix.NlMsghdr
	family, protocol uint8
	_                [2]byte
	states           uint32
	socket           diagSocket
}

// diagReply is the start of struct inet_diag_msg behind its netlink header.
type diagReply struct {
	header unix.NlMsghdr
	_      [4]byte
	socket diagSocket
	_      uint32
	unread uint32
}

type diagSocket struct {
	localPort, remotePort [2]byte
	localIP, remoteIP     [16]byte
	_                     uint32
	cookie                [2]uint32
}

func openPeerQueues() peerQueues {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return peerQueues{fd: -1}
	}
	return peerQueues{fd: fd}
}

func (q peerQueues) close() {
	if q.fd >= 0 {
		unix.Close(q.fd)
	}
}

// unread gives 0 when it cannot tell. It never waits: the kernel has answered by the time that the write returns.
func (q peerQueues) unread(conn *net.TCPConn) int {
	const any32 = ^uint32(0)
	request := diagRequest{family: unix.AF_INET6, protocol: unix.IPPROTO_TCP, states: any32}
	request.header = unix.NlMsghdr{Len: uint32(unsafe.Sizeof(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	request.socket.cookie = [2]uint32{any32, any32}
	theirs, ours := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	theirIP, ourIP := theirs.IP, ours.IP
	if theirIP.To4() != nil {
		request.family = unix.AF_INET
		theirIP, ourIP = theirIP.To4(), ourIP.To4()
	}
	copy(request.socket.localIP[:], theirIP)
	copy(request.socket.remoteIP[:], ourIP)
	binary.BigEndian.PutUint16(request.socket.localPort[:], uint16(theirs.Port))
	binary.BigEndian.PutUint16(request.socket.remotePort[:], uint16(ours.Port))

	_, _, errno := unix.RawSyscall(unix.SYS_WRITE, uintptr(q.fd), uintptr(unsafe.Pointer(&request)), unsafe.Sizeof(request))
	if errno != 0 {
		return 0
	}
	var reply diagReply
	_, _, errno = unix.RawSyscall(unix.SYS_READ, uintptr(q.fd), uintptr(unsafe.Pointer(&reply)), unsafe.Sizeof(reply))
	if errno != 0 || reply.header.Type != unix.SOCK_DIAG_BY_FAMILY || reply.socket.remotePort != request.socket.remotePort {
		return 0
	}
	return int(reply.unread)
}
