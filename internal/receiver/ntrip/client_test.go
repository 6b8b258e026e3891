package ntrip

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/status"
)

const (
	icy     = "ICY 200 OK\r\n"
	chunked = "HTTP/1.1 200 OK\r\nContent-Type: gnss/data\r\nTransfer-Encoding: chunked\r\n\r\n"
)

func TestOnlyWholeCorrectionsReachTheReceiver(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, head := range []string{icy, icy + "Server: x\r\n\r\n", "HTTP/1.0 200 OK\r\n\r\n", chunked} {
		withRig(t, Options{}, func(r *rig) {
			var stream []byte
			var want [][]byte
			for n := range 100 {
				want = append(want, rtcm(n, 4+random.IntN(1020)))
				damaged := rtcm(n, 50)
				damaged[20]++
				others := [][]byte{nil, damaged, gnss.Sentence("PMTK104"), gnss.UBXFrame(6, 4, make([]byte, 4))}
				stream = slices.Concat(stream, want[n], others[n%len(others)])
			}
			conn, request := r.answer(head)
			for stream = append(stream, rtcm(0, 50)[:30]...); len(stream) > 0; time.Sleep(10 * time.Millisecond) {
				piece := stream[:min(len(stream), 1+random.IntN(900))]
				if stream = stream[len(piece):]; head == chunked {
					piece = fmt.Appendf(nil, "%x\r\n%s\r\n", len(piece), piece)
				}
				_, _ = conn.Write(piece)
			}
			got := r.want(status.CorrectionsOK, "")
			if !slices.EqualFunc(r.messages(), want, bytes.Equal) || got.Messages != 100 || got.BytesPerS == 0 || *got.AgeS > 1 {
				r.t.Errorf("after %q the receiver got %d messages: %+v", head, len(r.messages()), got)
			}
			if !strings.HasPrefix(request, "GET /BASE HTTP/1.1\r\n") || !strings.Contains(request, "Basic cm92ZXI6czNjcjN0QHB3\r\n") {
				r.t.Errorf("asked %q", request)
			}
		})
	}
}

func TestRefusalsAreExplainedAndNotRetriedSoon(t *testing.T) {
	for answer, want := range map[string]string{
		"HTTP/1.0 401 s3cr3t\r\n\r\n":                               "password",
		"ERROR - Bad Password\r\n":                                  "password",
		"SOURCETABLE 200 OK\r\n\r\nENDSOURCETABLE\r\n":              "no such mount",
		"HTTP/1.1 200 OK\r\nContent-Type: gnss/sourcetable\r\n\r\n": "no such mount",
		icy + "STR;OTHER;\r\nENDSOURCETABLE\r\n":                    "no such mount",
		"HTTP/1.1 404 Not Found\r\n\r\n":                            "no such mount",
		"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n":        "302",
		"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n":        "not a caster's",
		"SSH-2.0-OpenSSH\r\n":                                       "not a caster's",
	} {
		withRig(t, Options{}, func(r *rig) {
			calls := 0
			for began := time.Now(); time.Since(began) < time.Hour; calls++ {
				r.answer(answer)
				r.want(status.CorrectionsRefused, want)
			}
			if calls > 20 {
				r.t.Errorf("%d calls in an hour of %q", calls, answer)
			}
			r.wantStatuses("refused")
		})
	}
}

func TestOutagesAreExplained(t *testing.T) {
	withRig(t, Options{}, func(r *rig) {
		for _, c := range slices.Repeat([][2]string{
			{icy, "hung up"}, {"HTTP/1.1 503 Busy\r\n\r\n", "503"}, {chunked + "zz\r\n", "broke"},
			{"HTTP/1.1 200 OK\r\n" + strings.Repeat("X: y\r\n", maxAnswerBytes), "malformed"},
		}, 3) {
			conn, _ := r.answer(c[0])
			conn.Close()
			r.want(status.CorrectionsDown, c[1])
		}
		r.answer(icy + string(rtcm(1, 8)))
		r.want(status.CorrectionsOK, "")
		r.wantStatuses("down", "ok")
	})
}

func TestACasterThatHangsUpIsAskedInVersion1(t *testing.T) {
	withRig(t, Options{}, func(r *rig) {
		conn, _ := r.answer("")
		conn.Close()
		if _, request := r.answer(icy + string(rtcm(1, 8))); !strings.HasPrefix(request, "GET /BASE HTTP/1.0\r\n") {
			r.t.Errorf("asked %q", request)
		}
		r.want(status.CorrectionsOK, "")
		r.wantStatuses("down", "ok")
	})
}

func TestSilenceIsExplainedAndEndsTheConnection(t *testing.T) {
	for _, c := range []struct {
		sendPosition bool
		sent, want   string
	}{{false, "", "send_position"}, {true, "", "no fix yet"}, {false, strings.Repeat("RTCM 2", 500), "not RTCM 3"}} {
		withRig(t, Options{SendPosition: c.sendPosition}, func(r *rig) {
			r.answer(icy + c.sent)
			time.Sleep(silentAfter)
			r.want(status.CorrectionsSilent, c.want)
			r.answer(icy + string(rtcm(1, 8)))
			r.want(status.CorrectionsOK, "")
			r.wantStatuses("silent", "ok")
		})
	}
}

func TestAMountThatStopsIsNotTakenForOneThatNeedsThePosition(t *testing.T) {
	withRig(t, Options{}, func(r *rig) {
		r.answer(icy + string(rtcm(1, 8)))
		time.Sleep(silentAfter)
		r.want(status.CorrectionsSilent, "has stopped")
	})
}

func TestPositionIsSentOnlyIfAskedForAndCurrent(t *testing.T) {
	for sendPosition, want := range map[bool]int32{false: 0, true: 3} {
		withRig(t, Options{SendPosition: sendPosition}, func(r *rig) {
			conn, _ := r.answer(icy)
			var sent atomic.Int32
			go func() {
				for lines := bufio.NewScanner(conn); lines.Scan() && strings.Contains(lines.Text(), "GGA,"); {
					sent.Add(1)
				}
			}()
			for second := range 60 {
				time.Sleep(time.Second)
				if second < 15 {
					r.Fix(&gnss.Fix{Read: time.Now(), Lat: 52, Lon: 13})
				}
				_, _ = conn.Write(rtcm(second, 8))
			}
			if sent.Load() != want {
				r.t.Errorf("with send_position %v, %d positions went to the caster", sendPosition, sent.Load())
			}
		})
	}
}

func TestASlowPortGetsFreshCorrectionsAndTheRestAreCounted(t *testing.T) {
	var began time.Time
	port := func(m []byte) error {
		sentAt := began.Add(time.Duration(binary.BigEndian.Uint32(m[3:])) * time.Millisecond)
		if time.Since(sentAt) > longestQueued {
			t.Errorf("a message was %v old", time.Since(sentAt))
		}
		time.Sleep(time.Duration(len(m)) * time.Second / 960)
		return nil
	}
	withRig(t, Options{Inject: port}, func(r *rig) {
		began = time.Now()
		conn, _ := r.answer(icy)
		send := func(count int, every time.Duration) {
			for range count {
				_, _ = conn.Write(rtcm(int(time.Since(began).Milliseconds()), 500))
				time.Sleep(every)
			}
		}
		send(4000, 5*time.Millisecond)
		r.want(status.CorrectionsBlocked, "baud")
		send(20, time.Second)
		if got := r.want(status.CorrectionsOK, ""); got.Messages+got.Dropped != 4020 || got.BytesPerS != 506 {
			r.t.Errorf("got %+v", got)
		}
		r.wantStatuses("ok", "blocked", "ok")
	})
}

func TestBadURLsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, bad := range []string{
		"ntrip://u:s3cr3t@host", "ntrip://u:s3cr3t@host/", "ntrip://u:12/s3cr3t@host/M", "ntrip://u:12#s3cr3t@host/M",
		"ntrip://u:s3cr3t%@host/M", "http://u:s3cr3t@host/M", "ntrip:///s3cr3t", "ntrip://u:12/s3cr3t#x@host/M",
	} {
		if err := CheckURL(bad); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{icy, chunked + "2\r\nab\r\n", "SOURCETABLE 200 OK\r\n", "HTTP/1.1 401 s3cr3t\r\n\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		stream, err := readAnswer(strings.NewReader(answer))
		if err != nil {
			if strings.Contains(err.Error(), "s3cr3t") {
				t.Errorf("the caster is quoted: %v", err)
			}
			return
		}
		if n, _ := io.Copy(io.Discard, stream); n > int64(len(answer)) {
			t.Errorf("%d bytes came out of %d", n, len(answer))
		}
	})
}
