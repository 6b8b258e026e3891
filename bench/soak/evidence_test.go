package soak

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gnssd/gnssd/internal/rig"
)

// keepEvidence leaves a folder in which a failure can be studied, since another half hour may not bring it back.
func (s *soak) keepEvidence() {
	if !s.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "gnssd-soak-") // It must outlast the test.
	rig.Check(s, err)
	s.Log("the evidence is in", dir)

	var faults, story bytes.Buffer
	for _, in := range s.injected {
		fmt.Fprintln(&faults, clock(in.from), "to", clock(in.to), in.name)
	}
	for _, made := range s.story() {
		fmt.Fprintln(&story, clock(made.at), string(bytes.TrimSpace(made.event.json)))
	}
	files := map[string][]byte{"faults.txt": faults.Bytes(), "story.txt": story.Bytes(), "fed.bin": s.receiver.fed, "gnssd.log": []byte(s.daemon.Log())}
	for _, name := range []string{"gnssd.yaml", "site.geojson"} {
		files[name], err = os.ReadFile(s.daemon.Path(name))
		rig.Check(s, err)
	}
	for name, content := range files {
		rig.Check(s, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	rig.Check(s, os.CopyFS(filepath.Join(dir, "recordings"), os.DirFS(s.daemon.Path("recordings"))))
}
