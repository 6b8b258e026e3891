package daemon

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gnssd/gnssd/internal/record"
)

func TestLogNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unread, stderr := io.Pipe()
		defer unread.Close()
		log, err := NewLog(stderr, "info")
		if err != nil {
			t.Fatal(err)
		}
		for range 1 + logBacklog + 40 {
			log.Info("line")
			synctest.Wait()
		}
		log.Close()
		if log.Dropped() != 40 {
			t.Errorf("%d dropped", log.Dropped())
		}
	})
}

func TestAStatusIsOneLogLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stderr strings.Builder
		log, err := NewLog(&stderr, "error")
		if err != nil {
			t.Fatal(err)
		}
		d := &Daemon{Options: Options{Log: log}}
		d.logStatus(record.Status{What: record.WhatSink, State: "down", Consumer: "a", Detail: "first\nsecond", Trouble: true})
		d.logStatus(record.Status{What: record.WhatSink, State: "ok"})
		d.logStatus(record.Status{What: record.WhatShedding, State: "shedding", Trouble: true})
		log.Close()
		if _, line, _ := strings.Cut(stderr.String(), " "); line != "error sink down: first second {\"consumer\": \"a\"}\n" {
			t.Errorf("logged %q", &stderr)
		}
	})
}
