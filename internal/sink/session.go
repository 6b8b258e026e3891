package sink

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"golang.org/x/sys/unix"
)

// paho encodes and decodes the packets. Its client is not used: that passes each message through a chain of
// goroutines, writes each on its own, cannot be canceled, and wakes every 5 s while idle.

// maxIncomingBytes bounds a packet from the broker, which has only acknowledgements to send.
const maxIncomingBytes = 64

var errNotMQTT = errors.New("the answer is not MQTT 3.1.1; check the url's scheme and port")

type message struct {
	topic   string
	payload []byte
	retain  bool
}

// broker is how to begin a session.
type broker struct {
	address   string
	tls       *tls.Config // nil for none
	hello     packets.ConnectPacket
	timeout   time.Duration
	pingAfter time.Duration
}

// session is one connection to a broker. It ends at its first failure, and nothing sent on it is sent again.
// One goroutine publishes; the session's own reads the answers, and pings when all is quiet.
type session struct {
	broker *broker
	tcp    net.Conn
	socket syscall.RawConn
	conn   net.Conn // tcp, or TLS over it
	in     *bufio.Reader
	out    bytes.Buffer

	answered chan struct{} // yields once a whole batch is acknowledged
	ended    chan struct{} // closed once err is set and the reading goroutine is done
	err      error

	mu       sync.Mutex
	firstID  int    // of the batch
	acked    []bool // for each message of the batch
	awaited  int
	pinged   bool
	deadline time.Time
}

// connect begins a session, which offers a value to lost when it ends.
func (b *broker) connect(ctx context.Context, lost chan<- struct{}) (*session, error) {
	tcp, err := newDialer(b.timeout).DialContext(ctx, "tcp", b.address) // Go sets TCP_NODELAY
	if err != nil {
		return nil, err
	}
	s := &session{broker: b, tcp: tcp, conn: tcp, firstID: 1, answered: make(chan struct{}, 1), ended: make(chan struct{})}
	if b.tls != nil {
		s.conn = tls.Client(tcp, b.tls)
	}
	s.in = bufio.NewReaderSize(s.conn, 512)

	defer context.AfterFunc(ctx, s.hangUp)()
	if err := s.greet(); err != nil {
		s.hangUp()
		return nil, err
	}
	go func() {
		s.err = s.listen()
		s.hangUp()
		close(s.ended)
		select {
		case lost <- struct{}{}:
		default:
		}
	}()
	return s, nil
}

func (s *session) greet() (err error) {
	if s.socket, err = s.tcp.(syscall.Conn).SyscallConn(); err != nil {
		return err
	}
	s.allow(s.broker.timeout)
	if err := s.broker.hello.Write(s.conn); err != nil {
		return err
	}
	s.allow(s.broker.timeout) // the first went on the TLS handshake
	if first, err := s.in.Peek(1); err != nil {
		return err
	} else if first[0]>>4 != packets.Connack {
		return errNotMQTT
	}
	packet, err := packets.ReadPacketWithLimit(s.in, maxIncomingBytes)
	if err != nil {
		return err
	}
	switch code := packet.(*packets.ConnackPacket).ReturnCode; code {
	case packets.Accepted:
		s.allow(s.broker.pingAfter)
		return nil
	case packets.ErrRefusedBadUsernameOrPassword, packets.ErrRefusedNotAuthorised:
		return errors.New("not authorized; check username and password, and the broker's access rules")
	default:
		return fmt.Errorf("the broker answered %d (%s)", code, packets.ConnackReturnCodes[code])
	}
}

// publish sends messages with QoS 1 in one write, and returns how many leading ones the broker acknowledged.
// If that is not all of them, the session has ended.
func (s *session) publish(ctx context.Context, messages []message) (int, error) {
	defer context.AfterFunc(ctx, s.hangUp)()
	s.out.Reset()
	id := s.expect(len(messages))
	var err error
	for i := 0; i < len(messages) && err == nil; i++ {
		err = (&packets.PublishPacket{
			FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: 1, Retain: messages[i].retain},
			TopicName:   messages[i].topic, MessageID: uint16(id + i), Payload: messages[i].payload,
		}).Write(&s.out)
	}
	if err == nil {
		_, err = s.conn.Write(s.out.Bytes())
	}
	if err != nil {
		s.hangUp()
	}

	select {
	case <-s.answered:
		return len(messages), nil
	case <-s.ended:
	}
	taken := slices.Index(s.acked, false)
	switch {
	case taken < 0:
		return len(messages), nil
	case err != nil && errors.Is(s.err, net.ErrClosed):
		return taken, err
	}
	return taken, s.err
}

// expect begins a batch of n messages and returns the first one's id.
func (s *session) expect(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.firstID += len(s.acked); s.firstID+n > math.MaxUint16 {
		s.firstID = 1
	}
	s.acked = append(s.acked[:0], make([]bool, n)...)
	s.awaited = n
	s.allow(s.broker.timeout)
	return s.firstID
}

// allow gives the broker so long to be heard. The deadline also ends a write that is stuck.
func (s *session) allow(silence time.Duration) {
	s.deadline = time.Now().Add(silence)
	_ = s.conn.SetDeadline(s.deadline) // fails only once closed, as will the next read
}

// listen reads from the broker until the session fails.
func (s *session) listen() error {
	for {
		_, err := s.in.Peek(1)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = s.onSilence()
		} else if err == nil {
			err = s.onPacket()
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) onSilence() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case time.Now().Before(s.deadline):
		return nil // a batch has just begun
	case s.awaited > 0 || s.pinged:
		return os.ErrDeadlineExceeded
	}
	s.pinged = true
	s.allow(s.broker.timeout)
	return packets.NewControlPacket(packets.Pingreq).Write(s.conn)
}

func (s *session) onPacket() error {
	packet, err := packets.ReadPacketWithLimit(s.in, maxIncomingBytes)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch packet := packet.(type) {
	case *packets.PingrespPacket:
		s.pinged = false
	case *packets.PubackPacket:
		i := int(packet.MessageID) - s.firstID
		if i < 0 || i >= len(s.acked) || s.acked[i] {
			return nil // a repeat
		}
		s.acked[i] = true
		if s.awaited--; s.awaited == 0 {
			s.answered <- struct{}{}
		}
	default:
		return errNotMQTT
	}

	if s.awaited == 0 && !s.pinged {
		s.allow(s.broker.pingAfter)
	} else if s.in.Buffered() == 0 {
		s.allow(s.broker.timeout) // a slow link is not a silent one
		// mosquitto holds further answers until TCP acknowledges this one, which the kernel would put off for 40 ms.
		setTCPOption(s.socket, unix.TCP_QUICKACK, 1)
	}
	return nil
}

func (s *session) alive() bool {
	select {
	case <-s.ended:
		return false
	default:
		return true
	}
}

// hangUp closes the socket beneath TLS, whose own Close may wait for the peer.
func (s *session) hangUp() { _ = s.tcp.Close() }

func (s *session) close() {
	s.hangUp()
	<-s.ended
}

// explain words the ways in which a session ends.
func (b *broker) explain(err error) error {
	switch {
	case os.IsTimeout(err):
		return fmt.Errorf("no answer within %v", b.timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, unix.ECONNRESET):
		return errors.New("the broker hung up; its log should say why")
	}
	return withCure(err)
}
