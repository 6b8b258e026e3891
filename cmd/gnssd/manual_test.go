package main

import (
	"strings"
	"testing"
)

func TestManualCoversTheVisibleCommands(t *testing.T) {
	root := rootCommand()
	page := manual(root)
	for _, cmd := range root.Commands() {
		if listed := strings.Contains(page, "\n.SS gnssd "+cmd.Name()); listed == cmd.Hidden {
			t.Errorf("%s: hidden is %v, but listed is %v", cmd.Name(), cmd.Hidden, listed)
		}
	}
	if want := `\fB\-c, \-\-config\fR \fIfile\fR`; !strings.Contains(page, want) {
		t.Errorf("the page lacks %s", want)
	}
}

func TestHelpStaysTextInTheManual(t *testing.T) {
	if got, want := roff(".kmz a\\b\n\n'run' --for\n"), "\\&.kmz a\\eb\n.sp\n\\(aqrun\\(aq \\-\\-for"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
