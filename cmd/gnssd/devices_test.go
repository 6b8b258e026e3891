package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/reader/source"
)

func TestDevicesAsJSON(t *testing.T) {
	var out strings.Builder
	cmd := devicesCommand()
	cmd.SetOut(&out)
	cmd.SetArgs([]string{"--json"})
	var ports []source.Candidate
	if err := cmd.Execute(); err != nil || json.Unmarshal([]byte(out.String()), &ports) != nil || ports == nil {
		t.Errorf("got %v, %q", err, &out)
	}
}
