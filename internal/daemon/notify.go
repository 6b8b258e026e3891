package daemon

import (
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/status"
)

// notifier speaks sd_notify. Outside systemd it does nothing.
type notifier struct {
	socket   net.Conn
	watchdog time.Duration
	line     string // the last that was sent for `systemctl status`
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

// tell sends the line for `systemctl status` if it has changed, and feeds the watchdog if gnssd is alive.
func (n *notifier) tell(line string, alive bool) {
	var message string
	if line != n.line {
		n.line = line
		message = "STATUS=" + line + "\n"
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
	if n.socket == nil {
		return
	}
	if err := n.socket.SetWriteDeadline(time.Now().Add(200 * time.Millisecond)); err != nil {
		return
	}
	_, _ = n.socket.Write([]byte(message))
}

func (n *notifier) close() {
	if n.socket != nil {
		n.socket.Close()
	}
}

// summary is the line that `systemctl status` shows.
func summary(h status.Health) string {
	if len(h.Reasons) > 0 {
		return oneLine(fmt.Sprintf("%s: %s", h.Status, strings.Join(h.Reasons, "; ")))
	}
	parts := []string{fmt.Sprintf("%s: fixes/s %.1f, zones %d", h.Status, h.Receiver.FixRateHz, h.Zones.Count)}
	for _, name := range slices.Sorted(maps.Keys(h.Consumers)) {
		parts = append(parts, fmt.Sprint(name, " ", h.Consumers[name].Mode))
	}
	return strings.Join(parts, ", ")
}
