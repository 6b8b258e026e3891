package sink

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/coder/websocket"
	mqtt5 "github.com/eclipse/paho.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
)

// mqttSchemes are the ways to reach a broker.
var mqttSchemes = map[string]struct {
	port              string
	secure, webSocket bool
}{
	"mqtt":  {"1883", false, false},
	"mqtts": {"8883", true, false},
	"ws":    {"80", false, true},
	"wss":   {"443", true, true},
}

// errHelloIgnored says that the connection was closed where a CONNACK was due.
var errHelloIgnored = errors.New("the broker hung up on connecting; its log should say why")

func (m *mqttSink) hello(version config.MQTTVersion) hello {
	passwordInURL, _ := m.url.User.Password()
	return hello{
		version:   version,
		spoke5:    m.support5 == supportSpoken,
		clientID:  m.clientID,
		username:  cmp.Or(m.settings.Username, m.url.User.Username()),
		password:  cmp.Or(m.settings.Password.Reveal(), passwordInURL),
		keepAlive: cmp.Or(m.settings.KeepAlive, time.Minute),
		will:      m.presence(false),
	}
}

func (m *mqttSink) address() string {
	return net.JoinHostPort(m.url.Hostname(), cmp.Or(m.url.Port(), mqttSchemes[m.url.Scheme].port))
}

// greet makes one connection.
func (m *mqttSink) greet(ctx context.Context, h hello) (*session, error) {
	socket, err := m.dial(ctx, m.address(), m.settings.Timeout)
	if err != nil {
		return nil, err
	}
	conn, err := m.handshake(ctx, socket)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	s, err := begin(ctx, socket, conn, h, m.settings.Timeout, m.lost)
	if isHangUp(err) {
		return nil, errHelloIgnored
	}
	return s, err
}

// handshake puts on a socket the layers that the URL's scheme asks for.
func (m *mqttSink) handshake(ctx context.Context, conn net.Conn) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, m.settings.Timeout)
	defer cancel()
	scheme := mqttSchemes[m.url.Scheme]
	if scheme.secure {
		settings := m.tls.Clone()
		settings.ServerName = m.url.Hostname()
		secure := tls.Client(conn, settings)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		conn = secure
	}
	if !scheme.webSocket {
		return conn, nil
	}

	target := *m.url
	target.Scheme, target.User = "ws", nil
	target.Path = cmp.Or(target.Path, "/mqtt")
	ws, reply, err := websocket.Dial(ctx, target.String(), &websocket.DialOptions{ //nolint:bodyclose // Dial does
		Subprotocols: []string{"mqtt"},
		HTTPClient: &http.Client{
			Transport: &http.Transport{
				DialContext:            func(context.Context, string, string) (net.Conn, error) { return conn, nil },
				MaxResponseHeaderBytes: maxReplyBytes,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	// Dial's own error quotes the URL.
	switch {
	case err == nil:
		return webSocket{websocket.NetConn(context.WithoutCancel(ctx), ws, websocket.MessageBinary)}, nil
	case reply != nil:
		return nil, fmt.Errorf("the request for a WebSocket got %d %s; check the url's path", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return nil, cmp.Or(ctx.Err(), errors.New("the request for a WebSocket got no answer in HTTP; check the url's scheme and port"))
}

// webSocket reports any closing by the broker as a hang-up, without the broker's words.
type webSocket struct{ net.Conn }

func (w webSocket) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if websocket.CloseStatus(err) >= 0 {
		err = io.EOF
	}
	return n, err
}

// connectCures says what to do when a broker turns a connection down.
var connectCures = map[reason]string{
	mqtt5.ConnackBadUsernameOrPassword:      "check username and password",
	mqtt5.ConnackNotAuthorized:              "check username and password, and the broker's access rules",
	mqtt5.ConnackUnsupportedProtocolVersion: "set version: auto",
	mqtt5.ConnackInvalidClientID:            "set client_id to one that it knows",
	mqtt5.ConnackQoSNotSupported:            "allow QoS 1 on the broker, without which nothing shows that a record has arrived",
}

// explain words the ways in which a session ends, or fails to begin.
func (m *mqttSink) explain(err error) error {
	if code, ok := err.(reason); ok && connectCures[code] != "" { //nolint:errorlint // only a CONNACK's comes unwrapped
		return fmt.Errorf("%w; %s", err, connectCures[code])
	}
	switch {
	case os.IsTimeout(err):
		return fmt.Errorf("no answer within %v", m.settings.Timeout)
	case isHangUp(err):
		return errors.New("the broker hung up; its log should say why")
	}
	return withCure(err)
}
