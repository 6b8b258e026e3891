package mqtt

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

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/system/wake"
	"github.com/gnssd/gnssd/internal/system/web"
)

// unanswered stands in a session's answers until the broker gives one. It is no code of MQTT's.
const unanswered Reason = 0xff

// GoodbyeTime is how long Leave may take.
const GoodbyeTime = 400 * time.Millisecond

// Session is one connection to a broker. It ends at its first failure, and nothing sent on it is sent again.
// One goroutine publishes, the session's own reads the answers, and a timer pings when all is quiet.
type Session struct {
	socket  Socket
	conn    net.Conn // the socket, or TLS or a WebSocket over it
	in      *bufio.Reader
	out     []byte
	version config.MQTTVersion
	limits  Limits
	timeout time.Duration

	progress wake.Signal   // sent when the batch is answered, or more of it should be sent
	ended    chan struct{} // closed once the reading goroutine is done

	mu      sync.Mutex
	err     error       // the first reason for the session to end
	firstID int         // the packet id of the batch's first message
	answers []Reason    // one for each message of the batch that has been sent
	awaited int         // messages that have been sent and not answered
	unsent  int         // messages of the batch that are still to be sent; a refusal makes it 0
	pinged  bool        // a ping awaits its answer
	silence *time.Timer // runs onSilence
	due     time.Time   // when silence is set to fire
}

// begin says hello on a connection, and closes it on failure. The session signals lost when it ends.
func begin(ctx context.Context, socket Socket, conn net.Conn, h hello, timeout time.Duration, lost wake.Signal) (*Session, error) {
	s := &Session{
		socket: socket, conn: conn, in: bufio.NewReaderSize(conn, 512), version: h.version, timeout: timeout,
		progress: wake.New(), ended: make(chan struct{}), firstID: 1,
	}
	if err := s.greet(ctx, h); err != nil {
		s.end(err)
		_ = conn.Close()
		return nil, s.cause()
	}
	s.mu.Lock()
	s.silence = time.AfterFunc(math.MaxInt64, s.onSilence)
	s.postponePing()
	s.mu.Unlock()
	go func() {
		s.end(s.listen())
		s.silence.Stop()
		_ = conn.Close() // This cannot wait for the peer, as the socket is closed already.
		close(s.ended)
		lost.Send()
	}()
	return s, nil
}

func (s *Session) greet(ctx context.Context, h hello) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { s.end(ctx.Err()) })
	defer stop()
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
		return Reason(mqtt5.ConnackUnsupportedProtocolVersion)
	case a.reason != mqtt5.ConnackSuccess:
		return a.reason
	}
	s.limits = a.limits(h.keepAlive)
	if !s.limits.qos1 {
		return Reason(mqtt5.ConnackQoSNotSupported)
	}
	return nil
}

// Version is the version of MQTT that the session speaks.
func (s *Session) Version() config.MQTTVersion { return s.version }

// Limits is what the broker allows in this session.
func (s *Session) Limits() Limits { return s.limits }

// Publish sends messages, as many at a time as the broker allows, and returns how many leading ones it accepted.
// If that is not all of them, either the error is a Refusal or the session has ended.
func (s *Session) Publish(ctx context.Context, messages []Message) (int, error) {
	stop := context.AfterFunc(ctx, func() { s.end(ctx.Err()) })
	defer stop()
	s.newBatch(len(messages))
	for s.Alive() {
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
	return s.outcome(len(messages))
}

// outcome says what came of a batch of n messages.
func (s *Session) outcome(n int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := slices.IndexFunc(s.answers, Reason.failed)
	switch {
	case taken < 0 && len(s.answers) == n:
		return n, nil
	case taken < 0:
		return len(s.answers), s.err
	case s.answers[taken] == unanswered:
		return taken, s.err
	}
	refused := Refusal{Reason: s.answers[taken]}
	for i := taken + 1; i < len(s.answers); i++ {
		if !s.answers[i].failed() {
			refused.AlsoTaken = append(refused.AlsoTaken, i)
		}
	}
	return taken, refused
}

// Refusal is a broker's answer to a message that it did not accept.
type Refusal struct {
	Reason
	AlsoTaken []int // later messages of the batch, which were already in flight and were accepted
}

func (s *Session) newBatch(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.firstID += len(s.answers)
	if s.firstID+n > math.MaxUint16 {
		s.firstID = 1
	}
	s.answers = s.answers[:0]
	s.unsent = n
}

// nextToSend puts as many of the batch's messages in flight as may be.
func (s *Session) nextToSend() (from, to int, done bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from = len(s.answers)
	to = from + min(s.unsent, s.limits.InFlight-s.awaited)
	if to > from && s.awaited == 0 {
		s.allowSilence(s.timeout)
	}
	for range to - from {
		s.answers = append(s.answers, unanswered)
	}
	s.awaited += to - from
	s.unsent -= to - from
	return from, to, s.awaited == 0
}

// send makes one write of messages[from:to].
func (s *Session) send(messages []Message, from, to int) error {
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
func (s *Session) listen() error {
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

func (s *Session) onAnswer(a answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := int(a.id) - s.firstID
	switch {
	case a.kind == mqtt5.DISCONNECT:
		return fmt.Errorf("the broker hung up: %w", a.reason)
	case a.kind == mqtt5.PINGRESP:
		s.pinged = false
	case a.kind != mqtt5.PUBACK || a.reason == unanswered:
		return errNotMQTT
	case i >= 0 && i < len(s.answers) && s.answers[i] == unanswered: // An answer that is repeated or stray is ignored.
		s.answers[i] = a.reason
		s.awaited--
		if a.reason.failed() {
			s.unsent = 0
		}
	}

	switch {
	case s.awaited == 0 && !s.pinged:
		s.postponePing()
		s.progress.Send()
	case s.in.Buffered() == 0: // No more answers are here yet.
		s.allowSilence(s.timeout) // A slow link is not a silent one.
		// A wide window is refilled by halves, which makes few writes. A narrow one, such as mosquitto's 20, is
		// refilled at once, or the broker would stand idle.
		if s.awaited == 0 || s.unsent > 0 && s.awaited <= mostInFlight/2 {
			s.progress.Send()
		} else {
			// mosquitto holds further answers until TCP acknowledges this one. With nothing to send along,
			// the kernel would put that off for 40 ms.
			s.socket.AcknowledgeNow()
		}
	}
	return nil
}

// allowSilence sets how long the broker may stay silent before onSilence runs.
func (s *Session) allowSilence(silence time.Duration) {
	s.due = time.Now().Add(silence)
	s.silence.Reset(silence)
}

// postponePing puts off the next ping until most of the keep-alive has passed.
func (s *Session) postponePing() { s.allowSilence(s.limits.keepAlive / 6 * 5) }

// onSilence ends the session, and with it a write that is stuck, if the broker owes an answer. Otherwise it pings.
func (s *Session) onSilence() {
	s.mu.Lock()
	if s.err != nil || time.Now().Before(s.due) { // The timer was set again just as it fired.
		s.mu.Unlock()
		return
	}
	owed := s.awaited > 0 || s.pinged
	s.pinged = true
	s.allowSilence(s.timeout)
	s.mu.Unlock()

	if owed {
		s.end(os.ErrDeadlineExceeded)
		return
	}
	if _, err := s.conn.Write(pingPacket); err != nil {
		s.endAfterReading(err)
	}
}

// endAfterReading ends the session for a failed write. If the broker hung up, the reading goroutine does that instead,
// once it has read the answers and the reason that came first.
func (s *Session) endAfterReading(err error) {
	if !web.IsHangUp(err) {
		s.end(err)
	}
}

// end closes the socket beneath TLS, whose own Close may wait for the peer.
func (s *Session) end(err error) {
	s.mu.Lock()
	if s.err == nil {
		s.err = err
	}
	s.mu.Unlock()
	_ = s.socket.Close()
}

func (s *Session) cause() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Alive reports whether the session has not ended.
func (s *Session) Alive() bool {
	select {
	case <-s.ended:
		return false
	default:
		return true
	}
}

// Leave tells the broker to drop the will, and closes the session.
func (s *Session) Leave() {
	_ = s.socket.SetWriteDeadline(time.Now().Add(GoodbyeTime))
	_, _ = s.conn.Write(disconnectPacket) // If this fails, the broker publishes the will.
	s.Close()
}

// Close ends the session without a goodbye, so the broker publishes the will. It waits for the reading goroutine.
func (s *Session) Close() {
	s.end(errors.New("the connection was closed"))
	<-s.ended
}
