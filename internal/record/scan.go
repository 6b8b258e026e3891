package record

import (
	"fmt"
	"io"
	"strings"
)

// maxDepth keeps a run of brackets from using up the stack.
const maxDepth = 10_000

// scanner walks JSON that is in memory, and checks its grammar. It allows repeated names and any bytes in a string.
// It is written by hand because a jsontext.Decoder's work for each token would be most of the cost of reading a record.
type scanner struct {
	text  []byte
	at    int
	depth int
	err   error // the first fault; what is read after it means nothing
}

// span is a stretch of a scanner's text.
type span struct{ start, end int }

// pair is a member of an object.
type pair struct{ quotedName, value span }

func (s *scanner) bytes(of span) []byte { return s.text[of.start:of.end] }

// begin takes the bracket that opens an object or an array, and reports whether an item follows.
func (s *scanner) begin(opening, closing byte) (more bool) {
	s.expect(opening)
	s.skipSpace()
	return s.err == nil && !s.take(closing)
}

// next takes what follows an item, and reports whether that is a comma.
func (s *scanner) next(closing byte) (more bool) {
	s.skipSpace()
	if s.take(',') {
		return s.err == nil
	}
	s.expect(closing)
	return false
}

func (s *scanner) pair() pair {
	s.skipSpace()
	start := s.at
	s.quoted()
	name := span{start, s.at}
	s.skipSpace()
	s.expect(':')
	return pair{name, s.value()}
}

func (s *scanner) value() span {
	s.skipSpace()
	start := s.at
	switch s.peek() {
	case '"':
		s.quoted()
	case '{', '[':
		s.nested()
	case 't':
		s.word("true")
	case 'f':
		s.word("false")
	case 'n':
		s.word("null")
	default:
		s.number()
	}
	return span{start, s.at}
}

func (s *scanner) nested() {
	s.depth++
	switch {
	case s.depth > maxDepth:
		s.fail()
	case s.peek() == '{':
		for more := s.begin('{', '}'); more; more = s.next('}') {
			s.pair()
		}
	default:
		for more := s.begin('[', ']'); more; more = s.next(']') {
			s.value()
		}
	}
	s.depth--
}

// plain marks the bytes that stand for themselves in a string.
var plain = func() (marks [256]bool) {
	for b := range marks {
		marks[b] = b >= ' ' && b != '"' && b != '\\'
	}
	return marks
}()

func (s *scanner) quoted() {
	s.expect('"')
	s.skipPlain()
	for s.take('\\') {
		s.escape()
		s.skipPlain()
	}
	s.expect('"')
}

func (s *scanner) skipPlain() {
	text, at := s.text, s.at // Most bytes pass through this loop, and locals stay in registers.
	for at < len(text) && plain[text[at]] {
		at++
	}
	s.at = at
}

// escape takes what follows a backslash.
func (s *scanner) escape() {
	if !s.take('u') {
		s.expectOneOf(`"\/bfnrt`)
		return
	}
	for range 4 {
		s.expectOneOf("0123456789abcdefABCDEF")
	}
}

func (s *scanner) number() {
	s.take('-')
	if !s.take('0') {
		s.digits()
	}
	if s.take('.') {
		s.digits()
	}
	if s.take('e') || s.take('E') {
		if !s.take('+') {
			s.take('-')
		}
		s.digits()
	}
}

// digits takes one or more.
func (s *scanner) digits() {
	text, at := s.text, s.at
	for at < len(text) && '0' <= text[at] && text[at] <= '9' {
		at++
	}
	if at == s.at {
		s.fail()
	}
	s.at = at
}

func (s *scanner) word(word string) {
	for i := range len(word) {
		s.expect(word[i])
	}
}

func (s *scanner) skipSpace() {
	for s.at < len(s.text) && isSpace(s.text[s.at]) {
		s.at++
	}
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\r' || b == '\t') }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

// take passes the next byte if it is b, and reports whether it was.
func (s *scanner) take(b byte) bool {
	if s.peek() != b {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(b byte) {
	if !s.take(b) {
		s.fail()
	}
}

func (s *scanner) expectOneOf(choices string) {
	if strings.IndexByte(choices, s.peek()) < 0 {
		s.fail()
		return
	}
	s.at++
}

// fail notes that the next byte cannot stand where it does, or is missing.
func (s *scanner) fail() {
	switch {
	case s.err != nil:
	case s.at == len(s.text):
		s.err = io.ErrUnexpectedEOF
	default:
		s.err = fmt.Errorf("not JSON: %q is out of place", s.text[s.at:s.at+1])
	}
}
