package sink

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/delivery/sink/sinktest"
	"github.com/gnssd/gnssd/internal/record"
)

// script returns a sink that runs a shell script, and the file that the script knows as $0.
func script(t *testing.T, source string, timeout time.Duration) (Sink, string) {
	needsPrograms(t)
	out := filepath.Join(t.TempDir(), "out")
	settings := execSettings("sh", "-c", source, out, secret)
	settings.Timeout = timeout
	return open(t, settings), out
}

func TestCommandEnvironment(t *testing.T) {
	for _, name := range []string{"GNSSD_HTTP_TOKEN", "GNSSD_ZONE", "NOTIFY_SOCKET", "WATCHDOG_USEC", "CREDENTIALS_DIRECTORY"} {
		t.Setenv(name, secret)
	}
	t.Setenv("SITE", "north")
	s, out := script(t, `env >"$0"`, time.Minute)
	for _, c := range []struct {
		line record.Line
		want []string
	}{
		{eventLine(7, "a\x00b\nPATH=$(id) é"), []string{"SITE=north", "GNSSD_GATEWAY=gw1", "GNSSD_TYPE=enter", "GNSSD_ID=e7",
			"GNSSD_CONSUMER=main", "GNSSD_ZONE=a b PATH=$(id) é", "GNSSD_TIME=2027-01-01T12:00:00.000Z",
			"GNSSD_LAT=52.5163", "GNSSD_LON=-13.3777", "GNSSD_CAUSE=crossed", "GNSSD_PROPERTIES={}",
			"GNSSD_TEXT=gw1 entered a b PATH=$(id) é (2027-01-01 12:00:00 UTC)."}},
		{eventLine(8, strings.Repeat("€", 100_000)), []string{"GNSSD_ZONE=" + strings.Repeat("€", maxVariableBytes/3)}},
		{fixLine(9), []string{"GNSSD_TYPE=fix", "GNSSD_SEQ=9", "GNSSD_QUALITY=gps"}},
		{record.Status{What: record.WhatReceiver, State: "silent"}.Line(), []string{"GNSSD_WHAT=receiver", "GNSSD_STATE=silent"}},
	} {
		deliver(t, s, c.line)
		for _, variable := range c.want {
			if !slices.Contains(strings.Split(read(out), "\n"), variable) {
				t.Errorf("%.80s is missing", variable)
			}
		}
		if strings.Contains(read(out), secret) {
			t.Errorf("a withheld variable reached the command for a %s", c.line.Type)
		}
	}
}

func TestCommandGetsNoneOfOurDescriptors(t *testing.T) {
	t.Parallel()
	port := filepath.Join(t.TempDir(), "port")
	fd, err := unix.Open(port, unix.O_CREAT|unix.O_RDWR, 0o600) // as the serial library does, without O_CLOEXEC
	check(t, err)
	defer unix.Close(fd)
	s, out := script(t, `held=$(ls -l /proc/$$/fd/); echo "$held" >"$0"; echo "$(readlink /proc/$$/fd/1)" | cat >"$0.stdout"`, time.Minute)
	deliver(t, s, fixLine(1))
	if held := read(out); held == "" || strings.Contains(held, port) || read(out+".stdout") != os.DevNull+"\n" {
		t.Fatalf("the command holds %s and writes to %s", held, read(out+".stdout"))
	}
}

func TestFailingRecordIsRejectedAfterItsAttempts(t *testing.T) {
	t.Parallel()
	s, _ := script(t, `[ $GNSSD_SEQ = 1 ] && exit; seq 5000 >&2; echo jammed >&2; exit 3`, time.Minute)
	for i, step := range []struct {
		line     record.Line
		rejected bool
	}{
		{eventLine(1, "yard"), false}, {fixLine(2), false}, {eventLine(1, "yard"), false}, {eventLine(1, "yard"), true},
		{eventLine(2, "yard"), false}, {eventLine(2, "yard"), false}, {eventLine(3, "yard"), false},
		{fixLine(3), false}, {fixLine(4), false}, {fixLine(5), false},
	} {
		taken, err := attempt(t.Context(), s, step.line)
		wantError(t, err, "exit status 3: ")
		wantError(t, err, "4999 5000 jammed")
		if taken != 0 || isRejection(err) != step.rejected || len(err.Error()) > 2*stderrTailBytes {
			t.Fatalf("step %d took %d, with %v", i, taken, err)
		}
		if i == 0 {
			deliver(t, s, fixLine(1))
		}
	}
}

func TestTimeoutKillsTheProcessGroup(t *testing.T) {
	t.Parallel()
	s, out := script(t, `trap "" TERM; sleep 60 & echo $! >"$0"; wait`, 300*time.Millisecond)
	sinktest.Until(t, "a run that got as far as its child", func() bool {
		_, err := attempt(t.Context(), s, fixLine(1))
		wantError(t, err, "killed after its timeout of 300ms")
		return read(out) != ""
	})
	sinktest.Until(t, "the child to die", func() bool {
		stat := read(fmt.Sprintf("/proc/%s/stat", strings.TrimSpace(read(out))))
		return stat == "" || strings.Contains(stat, ") Z ")
	})
}

func TestCommandMayLeaveAChildAndIgnoreItsInput(t *testing.T) {
	t.Parallel()
	s, out := script(t, `touch "$0"; while [ -e "$0" ]; do sleep 0.1; done &`, time.Minute)
	returns(t, func() {
		if err := deliverAll(t.Context(), s, eventLine(1, strings.Repeat("z", 200_000))); err != nil {
			t.Error(err)
		}
	})
	check(t, os.Remove(out))
}

func TestCommandThatCannotStartIsAnOutage(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "gate")
	check(t, os.WriteFile(program, []byte("#!/no/such/shell\n"), 0o700))
	s := open(t, execSettings(program))
	for range 5 {
		_, err := attempt(t.Context(), s, eventLine(1, "yard"))
		if wantError(t, err, "cannot start"); isRejection(err) {
			t.Fatal("the record was blamed")
		}
	}
}

func TestCommandMayAskToBeTriedLater(t *testing.T) {
	t.Parallel()
	s, out := script(t, `[ -e "$0" ] || exit 75`, time.Minute)
	for range 5 {
		_, err := attempt(t.Context(), s, eventLine(1, "yard"))
		if wantError(t, err, "exit status 75"); isRejection(err) || isRefusal(err) {
			t.Fatal("the record was blamed")
		}
	}
	write(t, out, "")
	deliver(t, s, eventLine(1, "yard"))
}

func TestCheckFindsAMissingCommand(t *testing.T) {
	needsPrograms(t)
	plain := filepath.Join(t.TempDir(), "gate")
	write(t, plain, "#!/bin/sh\n")
	for _, program := range []string{"no-such-program", plain + ".missing", plain, filepath.Dir(plain)} {
		wantError(t, Check(execSettings(program, secret)), program)
	}
	check(t, Check(execSettings("sh")))
}

// A command may well run gnssd, which reads settings from variables that begin in the same way.
func TestVariablesAreNoSettings(t *testing.T) {
	t.Setenv("GNSSD_GATEWAY", "1")
	before, err := config.Load("", config.Overrides{})
	check(t, err)
	for _, field := range record.Fields {
		t.Setenv(variableFor(&field), "1")
	}
	if after, err := config.Load("", config.Overrides{}); !reflect.DeepEqual(before, after) {
		t.Fatalf("%+v became %+v, %v", before, after, err)
	}
}
