package soak

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"

	"github.com/gnssd/gnssd/internal/rig"
)

var statusCodes = map[outcome]int{
	taken: http.StatusNoContent, refused: http.StatusBadRequest, conflict: http.StatusConflict,
	serverError: http.StatusInternalServerError, unavailable: http.StatusServiceUnavailable,
}

// serveHTTP returns the URL of a server for the sink.
func serveHTTP(k *sink) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		entries := k.read(body)
		result := k.decide(entries)
		if result <= silence {
			k.take(entries, result == taken)
		}
		if result == silence {
			<-r.Context().Done()
		}
		code, answers := statusCodes[result]
		if !answers {
			panic(http.ErrAbortHandler) // which is how a handler hangs up
		}
		w.WriteHeader(code)
	}))
	k.tb.Cleanup(server.Close)
	return server.URL
}

// The first bytes of MQTT's packets, less their flags.
const (
	publishPacket    = 0x30
	disconnectPacket = 0xe0
)

var reasonCodes = map[outcome]byte{refused: 0x99, serverError: 0x83, unavailable: 0x89}

// relayMQTT returns the URL of a link to the broker. It passes on one packet at a time, so it knows which messages the
// broker took and which of those gnssd was told of. A subscriber could not tell gnssd's repeats from the broker's.
func relayMQTT(k *sink, broker string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(k.tb, err)
	var relays sync.WaitGroup
	k.tb.Cleanup(relays.Wait)
	context.AfterFunc(k.tb.Context(), func() { listener.Close() })
	relays.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() {
				defer near.Close()
				defer context.AfterFunc(k.tb.Context(), func() { near.Close() })()
				if relayConnection(k, near, broker) != silence {
					_ = near.(*net.TCPConn).CloseWrite() // a reset could overtake the answers before it
				}
				_, _ = io.Copy(io.Discard, near)
			})
		}
	})
	return "mqtt://" + listener.Addr().String()
}

// relayConnection returns how the connection is to end.
func relayConnection(k *sink, near net.Conn, broker string) outcome {
	far, err := net.Dial("tcp", broker)
	if err != nil {
		return hangUp
	}
	defer far.Close()
	fromNear := bufio.NewReader(near)
	fromFar := bufio.NewReader(far)
	var version byte
	for {
		request, err := readPacket(fromNear)
		if err != nil {
			return hangUp
		}
		if version == 0 {
			version = request.body[len("\x00\x04MQTT")]
		}
		var entries []entry
		result := taken
		if request.first&0xf0 == publishPacket {
			entries = k.read(request.payload(version))
			result = k.decide(entries)
		}
		if result > silence {
			if code := reasonCodes[result]; code != 0 && version == 5 {
				packet{disconnectPacket, []byte{code}}.writeTo(near)
			}
			return result
		}
		request.writeTo(far)
		answer, err := readPacket(fromFar)
		if err != nil {
			return hangUp
		}
		k.take(entries, result == taken)
		if result != taken {
			return result
		}
		answer.writeTo(near)
	}
}

type packet struct {
	first byte
	body  []byte
}

func readPacket(r *bufio.Reader) (packet, error) {
	first, err := r.ReadByte()
	if err != nil {
		return packet{}, err
	}
	length, err := binary.ReadUvarint(r)
	if err != nil {
		return packet{}, err
	}
	p := packet{first, make([]byte, length)}
	_, err = io.ReadFull(r, p.body)
	return p, err
}

// writeTo leaves a failure for the next read to find.
func (p packet) writeTo(w io.Writer) {
	head := binary.AppendUvarint([]byte{p.first}, uint64(len(p.body)))
	_, _ = w.Write(append(head, p.body...))
}

// payload is that of a PUBLISH with QoS 1.
func (p packet) payload(version byte) []byte {
	const lengthAndID = 2 + 2
	rest := p.body[lengthAndID+binary.BigEndian.Uint16(p.body):]
	if version == 5 {
		properties, n := binary.Uvarint(rest)
		rest = rest[n+int(properties):]
	}
	return rest
}

// streams reads the files and the pipe as gnssd writes them, so that their records have a time of arrival too.
type streams struct {
	soak    *soak
	ended   context.Context
	end     func()
	readers sync.WaitGroup
}

func newStreams(s *soak) *streams {
	ended, end := context.WithCancel(s.Context())
	st := &streams{soak: s, ended: ended, end: end}
	s.Cleanup(st.finish)
	return st
}

func (st *streams) finish() {
	st.end()
	st.soak.daemon.Stdout.Close()
	st.readers.Wait()
}

func (st *streams) followFile(k *sink, path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	rig.Check(st.soak, err)
	st.readers.Go(func() { st.follow(k, file) })
}

func (st *streams) followStdout(k *sink) {
	pipe, stdout, err := os.Pipe()
	rig.Check(st.soak, err)
	st.soak.daemon.Stdout = stdout
	st.readers.Go(func() { st.follow(k, pipe) })
}

func (st *streams) follow(k *sink, file *os.File) {
	const pause = 20 * time.Millisecond
	defer file.Close()
	reader := bufio.NewReader(file)
	var line []byte
	for {
		ended := st.ended.Err() != nil
		if k.transport == toStdout && st.soak.stalled.Load() && !ended {
			time.Sleep(pause)
			continue
		}
		more, err := reader.ReadBytes('\n')
		line = append(line, more...)
		switch {
		case err == nil:
			k.take(k.read(line), true)
			line = nil
		case ended:
			return
		default:
			time.Sleep(pause)
		}
	}
}
