package delivery

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/delivery/sink"
)

// answers is what a story's server can say, other than "taken".
var answers = map[string]sink.WriteError{
	"422":     {Blame: sink.Blames},
	"409":     {Blame: sink.Conflicts},
	"500":     {Blame: sink.MayBlame},
	"503":     {},
	"hang-up": {Blame: sink.MayBlame, Unanswered: true},
	"silence": {Unanswered: true},
	"429":     {RetryAfter: time.Minute},
}

// stage is a dispatcher with a queue of numbered events and a clock, and no sink.
type stage struct {
	dispatcher
	queue []item
	now   time.Time
}

func (s *stage) enqueue(seq uint64) { s.queue = append(s.queue, item{key: key{fromEvents, seq}}) }

// nextSend lets time pass until the dispatcher asks for records.
func (s *stage) nextSend() []item {
	for len(s.queue) > 0 {
		do, wait := s.next(s.now, 0)
		s.now = s.now.Add(wait)
		if do == sendBatch {
			return slices.Clone(s.queue[:min(len(s.queue), s.limit)])
		}
		if do != sendChosen {
			continue
		}
		if it, found := s.choose(s.queue); found {
			return []item{it}
		}
	}
	return nil
}

func (s *stage) attemptWith(answer string, records int) attempt {
	a := attempt{began: s.now, ended: s.now, taken: records}
	if failure, failed := answers[answer]; failed {
		failure.Reason = answer
		failure.Among = records
		a.failure = &failure
		a.taken = 0
	}
	return a
}

func (s *stage) answer(items []item, answer string) fate {
	a := s.attemptWith(answer, len(items))
	a.items = items
	outcome := s.wrote(a)
	gone := items[:a.taken]
	if outcome != stays {
		gone = items[:1]
	}
	s.queue = slices.DeleteFunc(s.queue, func(it item) bool {
		return slices.ContainsFunc(gone, func(other item) bool { return other.key == it.key })
	})
	return outcome
}

// play carries out one line of a story, and returns what came of it.
func (s *stage) play(words []string) string {
	switch words[0] {
	case "queue":
		for _, word := range words[1:] {
			seq, _ := strconv.ParseUint(word, 10, 64)
			s.enqueue(seq)
		}
		return ""
	case "gap": // It goes first, and is written as 0.
		s.queue = slices.Insert(s.queue, 0, item{key: key{from: fromGaps}})
		return ""
	case "crash":
		s.dispatcher = newDispatcher()
		s.inherited[fromEvents] = s.queue[len(s.queue)-1].seq + 1
		return ""
	case "wait":
		pause, _ := time.ParseDuration(words[1])
		s.now = s.now.Add(pause)
		return ""
	case "position":
		if !s.admitsPosition(s.now) {
			return "shed"
		}
		s.wrotePositions(s.attemptWith(words[1], 1))
		return "sent"
	}
	var sent []string
	for _, answer := range expand(words) {
		items := s.nextSend()
		var numbers []string
		for _, it := range items {
			numbers = append(numbers, fmt.Sprint(it.seq))
		}
		suffix := map[fate]string{wasThere: ":was-there", isGivenUp: ":set-aside"}[s.answer(items, answer)]
		sent = append(sent, strings.Join(numbers, "+")+suffix)
	}
	return fmt.Sprintf("%s by %v", strings.Join(slices.Compact(sent), " "), s.now.Sub(time.Time{}))
}

// expand turns "500*3" into three answers.
func expand(words []string) (all []string) {
	for _, word := range words {
		answer, times, repeated := strings.Cut(word, "*")
		n := 1
		if repeated {
			n, _ = strconv.Atoi(times)
		}
		all = append(all, slices.Repeat([]string{answer}, n)...)
	}
	return all
}

// TestStories plays each paragraph of testdata/dispatcher.txt, which explains its own form.
func TestStories(t *testing.T) {
	text, err := os.ReadFile(filepath.Join("testdata", "dispatcher.txt"))
	must(t, err)
	var s *stage
	for i, line := range strings.Split(string(text), "\n") {
		if line == "" || line[0] == '#' {
			s = &stage{dispatcher: newDispatcher()}
			continue
		}
		command, want, _ := strings.Cut(line, "->")
		if got := s.play(strings.Fields(command)); got != strings.TrimSpace(want) {
			t.Errorf("line %d: %s gave %s", i+1, line, got)
		}
	}
}

// TestOnlyRecordsAtFaultAreSetAside has a link that fails at random, and a server that always refuses some records.
func TestOnlyRecordsAtFaultAreSetAside(t *testing.T) {
	const records = 60
	for seed := range fewerIfShort(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := &stage{dispatcher: newDispatcher()}
		faults := map[uint64]string{}
		for seq := range uint64(records) {
			s.enqueue(seq)
			if seq < records-1 && random.IntN(10) == 0 {
				faults[seq] = []string{"422", "500", "hang-up"}[random.IntN(3)]
			}
		}
		for attempts := 0; len(s.queue) > 0; attempts++ {
			if s.queue[len(s.queue)-1].seq < records-1 && faults[s.queue[0].seq] != "" {
				s.enqueue(records + uint64(attempts)) // A suspect needs a record behind it.
			}
			items, answer := s.nextSend(), "taken"
			if i := slices.IndexFunc(items, func(it item) bool { return faults[it.seq] != "" }); i >= 0 {
				answer = faults[items[i].seq]
			}
			if random.IntN(4) == 0 {
				answer = []string{"hang-up", "silence", "503"}[random.IntN(3)]
			}
			if s.answer(items, answer) != stays && faults[items[0].seq] == "" || attempts > 3000 {
				t.Fatalf("seed %d: attempt %d was with record %d, and the faults are %v", seed, attempts, items[0].seq, faults)
			}
		}
	}
}

// TestAnOutageOnAFlakyLinkSetsNothingAside has hang-ups for long enough to make suspects, and then on every third try.
func TestAnOutageOnAFlakyLinkSetsNothingAside(t *testing.T) {
	for seed := range fewerIfShort(2000) {
		random := rand.New(rand.NewPCG(seed, 2))
		s := &stage{dispatcher: newDispatcher()}
		for seq := range uint64(6) {
			s.enqueue(seq)
		}
		for outage := 20 + random.IntN(200); len(s.queue) > 0; outage-- {
			items, answer := s.nextSend(), "taken"
			if outage > 0 || random.IntN(3) == 0 {
				answer = "hang-up"
			}
			if s.answer(items, answer) != stays {
				t.Fatalf("seed %d: record %d was set aside", seed, items[0].seq)
			}
		}
	}
}
