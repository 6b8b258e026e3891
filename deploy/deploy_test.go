// Package deploy tests the units and the installer. `make test-vm` runs them under a real systemd.
package deploy

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gnssd/gnssd/internal/rig"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, words ...string) {
	t.Helper()
	rig.NeedsProgram(t)
	if output, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", words, err, output)
	}
}

// install runs the installer in a bundle whose built files are empty.
func install(t *testing.T, variables ...string) {
	t.Helper()
	bundle := t.TempDir()
	run(t, "cp", "-R", "install.sh", "systemd", "udev", "../docs", "../configs/gnssd.yaml", bundle)
	run(t, "mkdir", bundle+"/completions", bundle+"/deploy", bundle+"/configs")
	run(t, "cp", "-R", "../configs/recipes", bundle+"/configs")
	for _, built := range []string{"gnssd", "gnssd.1", "NOTICES", "README.md", "completions/bash", "completions/zsh", "completions/fish"} {
		write(t, filepath.Join(bundle, built), "")
	}
	run(t, append(append([]string{"env", "-u", "PREFIX", "-u", "DESTDIR", "-u", "SYSCONFDIR"}, variables...), bundle+"/install.sh")...)
}

func TestTemplateDiffersOnlyInItsPaths(t *testing.T) {
	plain := strings.NewReplacer(" (%i)", "", "/%i.yaml", "/gnssd.yaml", "gnssd-%i", "gnssd").Replace(read(t, "systemd/gnssd@.service"))
	if plain != read(t, "systemd/gnssd.service") {
		t.Error("gnssd.service and gnssd@.service have drifted apart; make the same change in both")
	}
}

func TestInstalledUnitsAreValidAndHardened(t *testing.T) {
	prefix := t.TempDir()
	install(t, "PREFIX="+prefix)
	units := prefix + "/lib/systemd/system/"
	if want := "ExecStart=" + prefix + "/bin/gnssd run --config " + prefix + "/etc/gnssd/gnssd.yaml\n"; !strings.Contains(read(t, units+"gnssd.service"), want) {
		t.Errorf("the unit lacks %s", want)
	}
	run(t, "systemd-analyze", "verify", "--recursive-errors=no", units+"gnssd.service", units+"gnssd@.service")
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", units+"gnssd.service")
}

func TestRecipesAreWhereTheInstalledDocsLinkToThem(t *testing.T) {
	prefix := t.TempDir()
	install(t, "PREFIX="+prefix)
	for _, name := range []string{"gate.yaml", "open-gate", "siren"} {
		if read(t, prefix+"/share/doc/gnssd/docs/../configs/recipes/"+name) != read(t, "../configs/recipes/"+name) {
			t.Errorf("the installed %s differs", name)
		}
	}
}

func TestChronyDropIn(t *testing.T) {
	folder := t.TempDir()
	_, line, _ := strings.Cut(read(t, "systemd/chrony.conf"), "ExecStartPost=-+")
	command := strings.NewReplacer("$$", "$", "/run/", folder+"/", "chgrp gnssd", "chgrp "+strconv.Itoa(os.Getgid())).Replace(line)
	run(t, "sh", "-c", command) // most machines with chrony have no such socket

	path := folder + "/chrony.gnssd-stern.sock"
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	run(t, "sh", "-c", command)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o660 {
		t.Errorf("got %v and %v", info, err)
	}
}

func TestInstallKeepsTheConfiguration(t *testing.T) {
	root := filepath.Join(t.TempDir(), "a root")
	config := root + "/etc/gnssd/gnssd.yaml"
	install(t, "DESTDIR="+root)
	if read(t, config) != read(t, "../configs/gnssd.yaml") {
		t.Error("the first install did not give the example")
	}
	if strings.Contains(read(t, root+"/usr/local/lib/systemd/system/gnssd.service"), root) {
		t.Error("DESTDIR is in the unit")
	}

	write(t, config, "log_level: warn\n")
	install(t, "DESTDIR="+root)
	if got := read(t, config); got != "log_level: warn\n" {
		t.Errorf("the second install left %q", got)
	}
}
