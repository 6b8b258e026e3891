package sink

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	mqtt5 "github.com/eclipse/paho.golang/packets"
	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
)

// unanswered stands in a session's answers until the broker gives one. It is no code of MQTT's.
const unanswered reason = 0xff

// session is one connection to a broker. It ends at its first failure, and nothing sent on it is sent again.
// One goroutine publishes, the session's own reads the answers, and a timer pings when all is quiet.
type session struct {
	socket  *socket
	conn    net.Conn // the socket, or TLS or a WebSocket over it
	in      *bufio.Reader
	out     []byte
	version config.MQTTVersion
	limits  limits
	timeout time.Duration

	progress chan struct{} // yields when the batch is answered, or more of it should be sent
	ended    chan struct{} // closed once the reading goroutine is done

	mu      sync.Mutex
	err     error    // the first reason for the session to end
	firstID int      // of the batch
	answers []reason // for each message of the batch that has been sent
	awaited int
	unsent  int // of the batch; none is sent after one was refused
	pinged  bool
	silence *time.Timer
	due     time.Time // of silence
}

// begin says hello on a connection, and closes it on failure. The session offers a value to lost when it ends.
func begin(ctx context.Context, socket *socket, conn net.Conn, h hello, timeout time.Duration, lost chan<- struct{}) (*session, error) {
	s := &session{
		socket: socket, conn: conn, in: bufio.NewReaderSize(conn, 512), version: h.version, timeout: timeout,
		progress: make(chan struct{}, 1), ended: make(chan struct{}), firstID: 1,
	}
	if err := s.greet(ctx, h); err != nil {
		s.end(err)
		_ = conn.Close()
		return nil, s.cause()
	}
	s.mu.Lock()
	s.silence = time.AfterFunc(math.MaxInt64, s.onSilence)
	s.rest()
	s.mu.Unlock()
	go func() {
		s.end(s.listen())
		s.silence.Stop()
		_ = conn.Close() // at once, as its socket is closed
		close(s.ended)
		offer(lost)
	}()
	return s, nil
}

func (s *session) greet(ctx context.Context, h hello) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { s.end(ctx.Err()) })()
	var packet bytes.Buffer
	if err := h.encode(&packet); err != nil {
		return err
	}
	if _, err := s.conn.Write(packet.Bytes()); err != nil {
		return err
	}
	a, err := readAnswer(s.in)
	switch {
	case err != nil:
		return err
	case a.kind != mqtt5.CONNACK:
		return errNotMQTT
	case a.in311 && h.spoke5 && a.reason != mqtt5.ConnackSuccess:
		return a.reason // A broker that has spoken 5 must name the version to turn it down.
	case a.in311 && h.version == config.MQTT5:
		// Even if it accepts: it took our packet for its own version, and would misread every message too.
		return reason(mqtt5.ConnackUnsupportedProtocolVersion)
	case a.reason != mqtt5.ConnackSuccess:
		return a.reason
	}
	if s.limits = a.limits(h.keepAlive); !s.limits.qos1 {
		return reason(mqtt5.ConnackQoSNotSupported)
	}
	return nil
}

// publish sends messages, as many at a time as the broker allows, and returns how many leading ones it accepted.
// If that is not all of them, either the error is a refusal or the session has ended.
func (s *session) publish(ctx context.Context, messages []message) (int, error) {
	defer context.AfterFunc(ctx, func() { s.end(ctx.Err()) })()
	s.newBatch(len(messages))
	for s.alive() {
		from, to, done := s.nextToSend()
		if done {
			break
		}
		if err := s.send(messages, from, to); err != nil {
			s.endAfterReading(err)
		}
		select {
		case <-s.progress:
		case <-s.ended:
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	taken := slices.IndexFunc(s.answers, reason.failed)
	switch {
	case taken < 0 && len(s.answers) == len(messages):
		return len(messages), nil
	case taken < 0:
		return len(s.answers), s.err
	case s.answers[taken] == unanswered:
		return taken, s.err
	}
	refused := refusal{reason: s.answers[taken]}
	for i := taken + 1; i < len(s.answers); i++ {
		if !s.answers[i].failed() {
			refused.alsoTaken = append(refused.alsoTaken, i)
		}
	}
	return taken, refused
}

// refusal is a broker's answer to a message that it did not accept.
type refusal struct {
	reason
	alsoTaken []int // later messages of the batch, which were already in flight and were accepted
}

func (s *session) newBatch(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.firstID += len(s.answers); s.firstID+n > math.MaxUint16 {
		s.firstID = 1
	}
	s.answers, s.unsent = s.answers[:0], n
}

// nextToSend puts as many of the batch's messages in flight as may be.
func (s *session) nextToSend() (from, to int, done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from = len(s.answers)
	to = from + min(s.unsent, s.limits.inFlight-s.awaited)
	if to > from && s.awaited == 0 {
		s.allow(s.timeout)
	}
	for range to - from {
		s.answers = append(s.answers, unanswered)
	}
	s.awaited += to - from
	s.unsent -= to - from
	return from, to, s.awaited == 0
}

// send makes one write of messages[from:to].
func (s *session) send(messages []message, from, to int) error {
	if from == to {
		return nil
	}
	s.out = s.out[:0]
	for i := from; i < to; i++ {
		s.out = messages[i].appendPacket(s.out, s.version, uint16(s.firstID+i))
	}
	_, err := s.conn.Write(s.out)
	return err
}

// listen reads from the broker until the session fails.
func (s *session) listen() error {
	for {
		a, err := readAnswer(s.in)
		if err != nil {
			return err
		}
		if err := s.onAnswer(a); err != nil {
			return err
		}
	}
}

func (s *session) onAnswer(a answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch i := int(a.id) - s.firstID; {
	case a.kind == mqtt5.DISCONNECT:
		return fmt.Errorf("the broker hung up: %w", a.reason)
	case a.kind == mqtt5.PINGRESP:
		s.pinged = false
	case a.kind != mqtt5.PUBACK || a.reason == unanswered:
		return errNotMQTT
	case i >= 0 && i < len(s.answers) && s.answers[i] == unanswered: // and not a repeat
		s.answers[i] = a.reason
		s.awaited--
		if a.reason.failed() {
			s.unsent = 0
		}
	}

	switch {
	case s.awaited == 0 && !s.pinged:
		s.rest()
		offer(s.progress)
	case s.in.Buffered() == 0: // no more answers are here yet
		s.allow(s.timeout) // a slow link is not a silent one
		// Waiting for half the window makes few writes, and leaves the broker something to do meanwhile.
		if s.awaited == 0 || s.unsent > 0 && s.awaited <= s.limits.inFlight/2 {
			offer(s.progress)
		} else {
			// mosquitto holds further answers until TCP acknowledges this one. With nothing to send along,
			// the kernel would put that off for 40 ms.
			s.socket.setOption(unix.TCP_QUICKACK, 1)
		}
	}
	return nil
}

// allow gives the broker so long to be heard.
func (s *session) allow(silence time.Duration) {
	s.due = time.Now().Add(silence)
	s.silence.Reset(silence)
}

// rest puts off the next ping until most of the keep-alive has passed.
func (s *session) rest() { s.allow(s.limits.keepAlive / 6 * 5) }

// onSilence ends the session, and with it a write that is stuck, if the broker owes an answer. Otherwise it pings.
func (s *session) onSilence() {
	s.mu.Lock()
	if s.err != nil || time.Now().Before(s.due) { // the timer was set again as it fired
		s.mu.Unlock()
		return
	}
	owed := s.awaited > 0 || s.pinged
	s.pinged = true
	s.allow(s.timeout)
	s.mu.Unlock()

	if owed {
		s.end(os.ErrDeadlineExceeded)
	} else if _, err := s.conn.Write(pingPacket); err != nil {
		s.endAfterReading(err)
	}
}

// endAfterReading ends the session for a failed write. If the broker hung up, the reading goroutine does that instead,
// once it has read the answers and the reason that came first.
func (s *session) endAfterReading(err error) {
	if !isHangUp(err) {
		s.end(err)
	}
}

// end closes the socket beneath TLS, whose own Close may wait for the peer.
func (s *session) end(err error) {
	s.mu.Lock()
	if s.err == nil {
		s.err = err
	}
	s.mu.Unlock()
	_ = s.socket.Close()
}

func (s *session) cause() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *session) alive() bool {
	select {
	case <-s.ended:
		return false
	default:
		return true
	}
}

// leave tells the broker to drop the will, and closes the session.
func (s *session) leave() {
	_ = s.socket.SetWriteDeadline(time.Now().Add(goodbyeTime))
	_, _ = s.conn.Write(disconnectPacket) // without it, the will says the same
	s.close()
}

func (s *session) close() {
	s.end(errors.New("the connection was closed"))
	<-s.ended
}

// offer wakes whoever waits on c, now or next.
func offer(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
