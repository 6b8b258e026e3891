package rig

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// StationMessage is one RTCM 3 message: a reference station's position.
var StationMessage = []byte("\xd3\x00\x13\x3e\xd7\xd3\x02\x02\x98\x0e\xde\xef\x34\xb4\xbd\x62\xac\x09\x41\x98\x6f\x33\x36\x0b\x98")

// Caster is an NTRIP v1 caster that sends some corrections each period.
type Caster struct {
	Address string
	tb      testing.TB
	period  time.Duration
	stop    func()
}

// StartCaster starts a caster.
func StartCaster(tb testing.TB, period time.Duration) *Caster {
	c := &Caster{Address: FreeAddress(tb), tb: tb, period: period}
	c.Start()
	tb.Cleanup(c.Stop)
	return c
}

// URL is its one mount.
func (c *Caster) URL() string { return "ntrip://" + c.Address + "/BASE" }

// Start starts it again after Stop.
func (c *Caster) Start() {
	listener, err := net.Listen("tcp", c.Address)
	Check(c.tb, err)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() { c.serve(ctx, conn) })
		}
	})
	c.stop = func() {
		cancel()
		listener.Close()
		serving.Wait()
	}
}

// Stop hangs up on every client.
func (c *Caster) Stop() { c.stop() }

func (c *Caster) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, _ = http.ReadRequest(bufio.NewReader(conn)) // any request will do, and not all are valid HTTP
	_, err := conn.Write([]byte("ICY 200 OK\r\n\r\n"))
	for err == nil {
		select {
		case <-time.After(c.period):
		case <-ctx.Done():
		}
		_, err = conn.Write(StationMessage)
	}
}

// Chronyd starts a chronyd that takes samples at socket. It leaves the machine's clock alone, and opens no port.
func Chronyd(tb testing.TB, socket string) *Process {
	tb.Helper()
	me, err := user.Current()
	Check(tb, err)
	return Spawn(tb, exec.Command("chronyd", "-x", "-d", "-U", "-u", me.Username, "port 0", "cmdport 0", "bindcmdaddress /",
		"pidfile "+filepath.Join(tb.TempDir(), "pid"), fmt.Sprint("refclock SOCK ", socket)))
}
