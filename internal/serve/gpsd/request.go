package gpsd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/gnssd/gnssd/internal/serve/broadcast"
)

const maxRequestBytes = 1024

// splitRequests is a bufio.SplitFunc. A request ends at a semicolon, at the end of its line or, since some clients
// send nothing after it, at the end of the object that is its argument.
func splitRequests(data []byte, atEOF bool) (advance int, request []byte, err error) {
	rest := bytes.TrimLeft(data, "; \t\r\n\x00")
	skipped := len(data) - len(rest)
	line := rest
	newline := bytes.IndexAny(rest, "\r\n")
	if newline >= 0 {
		line = rest[:newline]
	}
	complete := atEOF || newline >= 0
	end := requestEnd(line)
	switch {
	case end >= 0:
		return skipped + end, line[:end], nil
	case complete && len(line) > 0:
		return skipped + len(line), line, nil
	}
	return skipped, nil, nil
}

// requestEnd returns where the first request of a line ends before the line does, or -1.
func requestEnd(line []byte) int {
	semicolon := bytes.IndexByte(line, ';')
	verbEnd := bytes.IndexAny(line, "=;")
	if verbEnd == semicolon { // It has no argument.
		return semicolon
	}
	argument := jsontext.NewDecoder(bytes.NewBuffer(line[verbEnd+1:]))
	if argument.PeekKind() != '{' {
		return semicolon
	}
	_, err := argument.ReadValue()
	switch {
	case err == nil:
		return verbEnd + 1 + int(argument.InputOffset())
	case errors.Is(err, io.ErrUnexpectedEOF): // Any semicolon so far is in a string.
		return -1
	}
	return semicolon
}

// A session is what one client has asked for.
type session struct {
	watch  watch
	polled bool
}

// watch is gpsd's WATCH object. As in gpsd, a request changes only the members that it names.
type watch struct {
	Enable bool   `json:"enable"`
	JSON   bool   `json:"json"`
	NMEA   bool   `json:"nmea"`
	Raw    int    `json:"raw"` // 1 adds binary messages to the sentences in hexadecimal, 2 as they are
	Device string `json:"device"`
}

// These are the streams that a client may be sent.
const (
	streamJSON      broadcast.Streams = 1 << iota
	streamSentences                   // the receiver's own
	streamMade                        // the sentences that stand for a binary receiver's fixes
	streamHex
	streamBinary
	streamPolls // Nothing is sent, but the sky has to be kept.
)

func (s *session) streams() (all broadcast.Streams) {
	w := s.watch
	if s.polled {
		all |= streamPolls
	}
	if !w.Enable {
		return all
	}
	if w.JSON {
		all |= streamJSON
	}
	if w.NMEA {
		all |= streamSentences | streamMade
	}
	switch {
	case w.Raw == 1:
		all |= streamSentences | streamHex
	case w.Raw > 1:
		all |= streamSentences | streamBinary
	}
	// A watch that streams nothing is how a client says that it is going to poll.
	return cmp.Or(all, streamPolls)
}

// answer appends the reply to one request, which is at least one line.
func (s *session) answer(dst, request []byte, d *device, now time.Time) []byte {
	verb, argument, hasArgument := bytes.Cut(request, []byte("="))
	switch verb := string(bytes.TrimSpace(verb)); {
	case verb == "?WATCH" && hasArgument:
		return s.setWatch(dst, argument, d)
	case verb == "?WATCH":
		return s.appendWatch(dst, d)
	case verb == "?POLL":
		s.polled = true
		return d.appendPOLL(dst, now)
	case verb == "?VERSION":
		return append(dst, versionLine...)
	case verb == "?DEVICES":
		return d.appendDEVICES(dst)
	case verb == "?DEVICE" && hasArgument:
		return appendError(dst, "clients cannot command the receiver; set it in gnssd's configuration")
	case verb == "?DEVICE":
		return d.appendDEVICE(dst)
	default:
		return appendError(dst, fmt.Sprintf("Unrecognized request '%.20s'", verb))
	}
}

func (s *session) setWatch(dst, argument []byte, d *device) []byte {
	next := s.watch
	next.Enable = true
	next.Device = ""
	if err := json.Unmarshal(argument, &next); err != nil {
		return appendError(dst, `Invalid WATCH; write it as ?WATCH={"enable":true,"json":true};`)
	}
	if next.Enable && next.Device != "" && next.Device != d.path {
		return appendError(dst, "No such device; the only one is "+d.path)
	}
	s.watch = next
	return s.appendWatch(dst, d)
}

func (s *session) appendWatch(dst []byte, d *device) []byte {
	w := s.watch
	return fmt.Appendf(d.appendDEVICES(dst), `{"class":"WATCH","enable":%t,"json":%t,"nmea":%t,"raw":%d,`+
		`"scaled":false,"timing":false,"split24":false,"pps":false}`+lineEnd, w.Enable, w.JSON, w.NMEA, w.Raw)
}
