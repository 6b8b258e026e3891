package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/coder/websocket"
	mqtt5 "github.com/eclipse/paho.golang/packets"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/system/web"
)

// schemes are the ways to reach a broker.
var schemes = map[string]struct {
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

// maxHeaderBytes bounds the answer to the request for a WebSocket.
const maxHeaderBytes = 64 << 10

func (c *Client) hello(login Login, version config.MQTTVersion) hello {
	passwordInURL, _ := login.URL.User.Password()
	return hello{
		version:   version,
		spoke5:    c.support5 == supportSpoken,
		clientID:  c.options.ClientID,
		username:  cmp.Or(login.Username, login.URL.User.Username()),
		password:  cmp.Or(login.Password.Reveal(), passwordInURL),
		keepAlive: c.options.KeepAlive,
		will:      login.Will,
	}
}

// Address returns the host and port of the broker at a URL. Unlike the URL, it holds no secret.
func Address(broker *url.URL) string {
	return net.JoinHostPort(broker.Hostname(), cmp.Or(broker.Port(), schemes[broker.Scheme].port))
}

// greet makes one connection.
func (c *Client) greet(ctx context.Context, broker *url.URL, h hello) (*Session, error) {
	socket, err := c.options.Dial(ctx, Address(broker))
	if err != nil {
		return nil, err
	}
	conn, err := c.handshake(ctx, broker, socket)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	s, err := begin(ctx, socket, conn, h, c.options.Timeout, c.lost)
	if web.IsHangUp(err) {
		return nil, errHelloIgnored
	}
	return s, err
}

// handshake puts on a socket the layers that the URL's scheme asks for.
func (c *Client) handshake(ctx context.Context, broker *url.URL, conn net.Conn) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	scheme := schemes[broker.Scheme]
	if scheme.secure {
		settings := c.options.TLS.Clone()
		settings.ServerName = broker.Hostname()
		secure := tls.Client(conn, settings)
		if err := secure.HandshakeContext(ctx); err != nil {
			return nil, err
		}
		conn = secure
	}
	if !scheme.webSocket {
		return conn, nil
	}
	return openWebSocket(ctx, broker, conn)
}

func openWebSocket(ctx context.Context, broker *url.URL, conn net.Conn) (net.Conn, error) {
	target := *broker
	target.Scheme = "ws" // If there is to be TLS, conn has it already.
	target.User = nil
	target.Path = cmp.Or(target.Path, "/mqtt")
	ws, reply, err := websocket.Dial(ctx, target.String(), &websocket.DialOptions{ //nolint:bodyclose // Dial does
		Subprotocols: []string{"mqtt"},
		HTTPClient: &http.Client{
			Transport: &http.Transport{
				DialContext:            func(context.Context, string, string) (net.Conn, error) { return conn, nil },
				MaxResponseHeaderBytes: maxHeaderBytes,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	})
	// Dial's own error is not passed on, since it quotes the URL.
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
var connectCures = map[Reason]string{
	mqtt5.ConnackBadUsernameOrPassword:      "check username and password",
	mqtt5.ConnackNotAuthorized:              "check username and password, and the broker's access rules",
	mqtt5.ConnackUnsupportedProtocolVersion: "set version: auto",
	mqtt5.ConnackInvalidClientID:            "set client_id to one that it knows",
	mqtt5.ConnackQoSNotSupported:            "allow QoS 1 on the broker, without which nothing shows that a record has arrived",
}

// Explain words the ways in which a session ends, or fails to begin.
func (c *Client) Explain(err error) error {
	if code, ok := err.(Reason); ok && connectCures[code] != "" { //nolint:errorlint // only a CONNACK's comes unwrapped
		return fmt.Errorf("%w; %s", err, connectCures[code])
	}
	switch {
	case os.IsTimeout(err):
		return fmt.Errorf("no answer within %v", c.options.Timeout)
	case web.IsHangUp(err):
		return errors.New("the broker hung up; its log should say why")
	}
	return web.WithAdvice(err, web.TrustByCAFile)
}
