package ntrip

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/status"
)

const testURL = "ntrip://rover:s3cr3t%40pw@caster.example/BASE"

// rtcm returns a message that holds a number.
func rtcm(number, size int) []byte {
	frame := binary.BigEndian.AppendUint16([]byte{0xD3}, uint16(size))
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(number)), make([]byte, size-4)...)
	var crc uint32
	for _, b := range frame {
		crc ^= uint32(b) << 16
		for range 8 {
			if crc <<= 1; crc&0x1000000 != 0 {
				crc ^= 0x1864CFB
			}
		}
	}
	return append(frame, byte(crc>>16), byte(crc>>8), byte(crc))
}

// rig is a running client, and what it has done.
type rig struct {
	*Client
	t     *testing.T
	calls chan net.Conn // the caster's end of each connection, where there is no real one

	mu       sync.Mutex
	given    [][]byte
	statuses []string
}

func newRig(t *testing.T, o Options) *rig {
	t.Helper()
	r := &rig{t: t, calls: make(chan net.Conn, 100)}
	port := o.Inject
	o.Inject = func(m []byte) (err error) {
		if port != nil {
			err = port(m)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.given = append(r.given, m)
		return err
	}
	o.OnStatus = func(s record.Status) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.statuses = append(r.statuses, s.State)
	}
	var err error
	if r.Client, err = New(o); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.t.Cleanup(func() { cancel(); running.Wait() })
}

// withRig runs a test on a fake clock, with itself as the caster.
func withRig(t *testing.T, o Options, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		o.URL = testURL
		r := newRig(t, o)
		r.dial = func(context.Context) (net.Conn, error) {
			ours, theirs := net.Pipe()
			r.calls <- theirs
			return ours, nil
		}
		r.start()
		test(r)
	})
}

// answer takes the next call, and returns its request too.
func (r *rig) answer(with string) (conn net.Conn, request string) {
	conn = <-r.calls
	for lines := bufio.NewReader(conn); !strings.HasSuffix(request, "\r\n\r\n"); {
		line, err := lines.ReadString('\n')
		if request += line; err != nil {
			r.t.Fatalf("the request %q ended in %v", request, err)
		}
	}
	_, _ = io.WriteString(conn, with) // the client may hang up halfway
	return conn, request
}

func (r *rig) messages() [][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.given)
}

func (r *rig) want(state status.CorrectionsState, detail string) status.Corrections {
	r.t.Helper()
	synctest.Wait()
	got := r.Report(time.Now())
	if got.State != state || !strings.Contains(got.Detail, detail) || strings.Contains(got.Detail, "s3cr3t") {
		r.t.Fatalf("got %+v, want %s with %q", got, state, detail)
	}
	return got
}

func (r *rig) wantStatuses(want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.statuses, want) {
		r.t.Errorf("announced %v, want %v", r.statuses, want)
	}
}
