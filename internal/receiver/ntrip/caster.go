package ntrip

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/gnssd/gnssd/internal/system/web"
)

const (
	answerWithin   = 15 * time.Second // for each of connecting and the answer
	maxAnswerBytes = 16 << 10         // of the status line and the headers
)

// A refusal is an answer that trying again soon will not change. It never quotes the caster, which may echo the request.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errLogin   refusal = "the caster turned down the user or password; check ntrip.url, and that no other rover uses the account"
	errMount   refusal = "the caster has no such mount, or its base is off the air; check the end of ntrip.url"
	errNoNTRIP refusal = "the answer is not a caster's; check the host, the port and the scheme in ntrip.url"
)

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

var (
	errUnreachable = errors.New("cannot connect to the caster")
	errNoAnswer    = errors.New("the caster hung up without an answer; if that port is for TLS, use ntrips://")
)

// A caster is one mount on one server.
type caster struct {
	url     *url.URL
	address string
	tls     *tls.Config // nil for ntrip://
	agent   string
}

// CheckURL returns the error that New would give for a URL.
func CheckURL(rawURL string) error {
	_, err := newCaster(rawURL, "")
	return err
}

// newCaster quotes no part of the URL in an error: a password that is not escaped may end up in any of them.
func newCaster(rawURL, version string) (*caster, error) {
	u, err := url.Parse(rawURL)
	if err != nil || !namesAMount(u) {
		return nil, errors.New("ntrip.url must look like ntrip://user:password@host:2101/MOUNT; " +
			"in the password, write / ? # and % as %2F %3F %23 and %25")
	}
	c := &caster{url: u, agent: "NTRIP gnssd/" + version}
	port := "2101"
	if u.Scheme == "ntrips" {
		c.tls = web.TLS()
		c.tls.ServerName = u.Hostname()
		port = "443"
	}
	c.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return c, nil
}

// namesAMount also refuses an @ after the host, which is the sign of a password that was not escaped.
func namesAMount(u *url.URL) bool {
	if u.Scheme != "ntrip" && u.Scheme != "ntrips" {
		return false
	}
	return u.Hostname() != "" && len(u.Path) >= 2 && !strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

func (c *caster) dial(ctx context.Context) (conn net.Conn, err error) {
	dialer := &net.Dialer{Timeout: answerWithin, KeepAlive: -1} // silence shows a dead link sooner
	if c.tls == nil {
		conn, err = dialer.DialContext(ctx, "tcp", c.address)
	} else {
		conn, err = (&tls.Dialer{NetDialer: dialer, Config: c.tls}).DialContext(ctx, "tcp", c.address)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return nil, fmt.Errorf("%w: %w", errUnreachable, op.Err)
	}
	if err != nil {
		// The handshake failed, so the caster has seen the call.
		return nil, fmt.Errorf("cannot connect to the caster: %w%s", web.WithAdvice(plain(err), web.TrustBySystem), portAdvice(err))
	}
	return conn, nil
}

// plain drops the addresses from a network error.
func plain(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// portAdvice is for a handshake that seems to have met a port without TLS.
func portAdvice(err error) string {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "; that port has no TLS, so use ntrip:// or another port"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) { // str2str hangs up on a handshake
		return "; if that port has no TLS, use ntrip:// or another port"
	}
	return ""
}

// open asks for the mount and returns its stream.
func (c *caster) open(conn net.Conn, version int) (io.Reader, error) {
	_ = conn.SetDeadline(time.Now().Add(answerWithin)) // if it fails, so does the write
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	if _, err := conn.Write(c.request(version)); err != nil {
		return nil, fmt.Errorf("cannot write to the caster: %w", plain(err))
	}
	return readAnswer(conn)
}

func (c *caster) request(version int) []byte {
	protocol := "HTTP/1.1"
	header := "Ntrip-Version: Ntrip/2.0\r\n"
	if version == 1 {
		protocol = "HTTP/1.0"
		header = ""
	}
	request := fmt.Appendf(nil, "GET %s %s\r\nHost: %s\r\n%sUser-Agent: %s\r\n",
		c.url.EscapedPath(), protocol, c.address, header, c.agent)
	if user := c.url.User; user != nil {
		password, _ := user.Password()
		login := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request = fmt.Appendf(request, "Authorization: Basic %s\r\n", login)
	}
	return append(request, "Connection: close\r\n\r\n"...)
}

// readAnswer leaves any headers of a version 1 answer in the stream, where they are noise between messages.
func readAnswer(conn io.Reader) (io.Reader, error) {
	bounded := &io.LimitedReader{R: conn, N: maxAnswerBytes}
	defer func() { bounded.N = math.MaxInt64 }()
	answer := bufio.NewReader(bounded)
	line, err := answer.ReadString('\n')
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errors.New("the caster does not answer")
	case line == "":
		return nil, errNoAnswer
	case strings.HasPrefix(line, "ICY 200"):
		return answer, nil
	}
	// A refusal is read from the first line alone, since str2str ends its headers by hanging up.
	if err := checkStatusLine(line); err != nil {
		return nil, err
	}
	whole := bufio.NewReader(io.MultiReader(strings.NewReader(line), answer))
	response, err := http.ReadResponse(whole, nil) //nolint:bodyclose // closing it would read on; conn is closed instead
	if err != nil {
		return nil, errors.New("the caster's answer is cut short or malformed")
	}
	switch kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind {
	case "gnss/sourcetable":
		return nil, errMount
	case "text/html":
		return nil, errNoNTRIP
	}
	return response.Body, nil
}

// checkStatusLine returns nil for the first line of a good HTTP answer.
func checkStatusLine(line string) error {
	var protocol string
	var status int
	_, _ = fmt.Sscanf(line, "%s %d", &protocol, &status) // what it does not find stays empty
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, strings.HasPrefix(line, "ERROR - Bad Password"):
		return errLogin
	case status == http.StatusNotFound, protocol == "SOURCETABLE":
		return errMount
	case !strings.HasPrefix(protocol, "HTTP/"):
		return errNoNTRIP
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("the caster answered %d %s", status, http.StatusText(status))
	case status != http.StatusOK:
		return refusal(fmt.Sprintf("the caster answered %d %s; check ntrip.url", status, http.StatusText(status)))
	}
	return nil
}
