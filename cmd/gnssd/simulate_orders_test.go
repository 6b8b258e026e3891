package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
)

// giveOrders makes the returned pipe the process's stdin.
func giveOrders(t *testing.T) *os.File {
	t.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	stdin := os.Stdin
	os.Stdin = read
	t.Cleanup(func() {
		os.Stdin = stdin
		read.Close()
		write.Close()
	})
	return write
}

func TestSimulateTakesOrdersWhileItRuns(t *testing.T) {
	orders := giveOrders(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	port, wait := openSimulated(ctx, t, "--rate", "50", "--speed", "0")
	lines := bufio.NewScanner(port)
	for _, step := range []struct{ order, want string }{
		{"lose # in a tunnel\r\n", ",V,"},
		{"mend; wait 1ms; Jump 1855.325m\n", "5231.978"},
		{"mend\n", "5230.978"},
	} {
		if _, err := orders.WriteString(step.order); err != nil {
			t.Fatal(err)
		}
		for !strings.Contains(lines.Text(), step.want) {
			if !lines.Scan() {
				t.Fatalf("no %s after %q: %v", step.want, step.order, lines.Err())
			}
		}
	}
	cancel()
	wait()
}

func TestSimulateEndsAtAMistakeInAScript(t *testing.T) {
	if _, err := giveOrders(t).WriteString("lose; step 5\n"); err != nil {
		t.Fatal(err)
	}
	code, stderr := runSimulate(t.Context(), io.Discard)
	if code != 1 || !strings.Contains(stderr, `"step 5" is not one of these orders`) {
		t.Errorf("exit %d: %s", code, stderr)
	}
}
