package demo

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestTheWholeStoryIsTold(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds on the real clock")
	}
	screen, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	ended := make(chan error, 1)
	go func() {
		defer stdout.Close()
		ended <- Run(ctx, Options{
			Script: Script{SlowFrom: time.Second, SlowFor: 9 * time.Second, Sustained: time.Second, RestoreAfter: time.Second},
			Listen: "127.0.0.1:0", Stdout: stdout, Stderr: os.Stderr,
		})
	}()
	var told string
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		if told += lines.Text() + "\n"; strings.Contains(told, "back at 10 Hz") {
			stop()
		}
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
	for _, want := range []string{
		"http://127.0.0.1:", "enter     harbour/gate", "exit      harbour/gate", "degraded: the sink", "overloaded", "slowed to", "full:", "back at 10 Hz",
		"stop      after", "move      after", "approach  harbour/gate",
	} {
		if !strings.Contains(told, want) {
			t.Errorf("no %q in:\n%s", want, told)
		}
	}
}

func TestItEndsWhenNobodyReadsTheRecords(t *testing.T) {
	screen, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	go func() {
		defer screen.Close()
		bufio.NewScanner(screen).Scan()
	}()
	err = Run(ctx, Options{Script: Story, Listen: "127.0.0.1:0", Stdout: stdout, Stderr: io.Discard, JSON: true})
	if err != nil || ctx.Err() != nil {
		t.Error(err, ctx.Err())
	}
}
