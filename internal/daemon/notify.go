package daemon

import (
	"net"
	"os"
	"strconv"
	"time"
)

// notifier speaks sd_notify. Outside systemd it does nothing.
type notifier struct {
	socket   net.Conn
	watchdog time.Duration
	status   string
}

func newNotifier() *notifier {
	n := new(notifier)
	if path := os.Getenv("NOTIFY_SOCKET"); path != "" {
		// If this fails systemd's start times out, which says more than gnssd could.
		n.socket, _ = net.Dial("unixgram", path)
	}
	if micros, err := strconv.ParseInt(os.Getenv("WATCHDOG_USEC"), 10, 64); err == nil && micros > 0 {
		n.watchdog = time.Duration(micros) * time.Microsecond
	}
	return n
}

func (n *notifier) listening() bool { return n.socket != nil }

// tickEvery shortens every, if need be, so that one late tick does not starve the watchdog.
func (n *notifier) tickEvery(every time.Duration) time.Duration {
	if n.watchdog == 0 {
		return every
	}
	return min(every, n.watchdog/3)
}

func (n *notifier) tell(status string, alive bool) {
	var message string
	if status != n.status {
		n.status, message = status, "STATUS="+status+"\n"
	}
	if alive && n.watchdog > 0 {
		message += "WATCHDOG=1\n"
	}
	if message != "" {
		n.send(message)
	}
}

// send drops the message if systemd is too busy to take it; the next tick sends another.
func (n *notifier) send(message string) {
	if n.socket != nil && n.socket.SetWriteDeadline(time.Now().Add(200*time.Millisecond)) == nil {
		_, _ = n.socket.Write([]byte(message))
	}
}

func (n *notifier) close() {
	if n.socket != nil {
		n.socket.Close()
	}
}
