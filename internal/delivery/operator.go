package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gnssd/gnssd/internal/config"
)

// This file is the operator's side of `gnssd resend` and `gnssd skip`. It runs in the command's process, and reaches
// the daemon only through files in the state folder.

// answerWithin is how long a running daemon, which watches its folder, is given to meet a request.
const answerWithin = 2500 * time.Millisecond

// AskToResend has the daemon queue a sink's set-aside records again, or discard them. The sink's name may be left out
// if only one has such records. It returns a line that tells the operator what came of it.
func AskToResend(cfg *config.Config, sink string, discard bool) (string, error) {
	kept, err := KeptIn(cfg.StateDir)
	if err != nil {
		return "", withPermissionAdvice(err)
	}
	if len(kept) == 0 {
		return "nothing is set aside in " + cfg.StateDir, nil
	}
	// The records keep their sinks' former names until gnssd has started with this configuration.
	renamed := RenamedIn(cfg.StateDir, cfg.Consumers)
	name, err := chooseKept(kept, renamed, sink)
	if err != nil {
		return "", err
	}
	if !discard && !isConfigured(cfg, cmp.Or(renamed[name], name)) {
		return "", fmt.Errorf("the configuration no longer has sink %s of consumer %s; "+
			"give a sink those names again, or use --discard", name.Sink, name.Consumer)
	}
	path, err := Request{SinkName: name, Discard: discard}.Leave(cfg.StateDir)
	if err != nil {
		return "", withPermissionAdvice(err)
	}
	answered := awaitRemoval(path)

	outcome := "queued again"
	if discard {
		outcome = "discarded"
	}
	left, _ := KeptIn(cfg.StateDir) // The folder was readable just now.
	switch {
	case !answered:
		outcome = "will be " + outcome + " as soon as gnssd runs and can write to " + cfg.StateDir
	case !discard && left[name] > 0:
		outcome += fmt.Sprintf(" but for %d: it refuses them, or its emit or policy no longer takes their kind", left[name])
	}
	return fmt.Sprintf("sink %s: %d set aside, %s", name, kept[name], outcome), nil
}

// chooseKept returns the one sink with records set aside that the operator means, by its former name or its new one.
func chooseKept(kept Kept, renamed map[SinkName]SinkName, wanted string) (SinkName, error) {
	var byName, byNewName []SinkName
	for _, name := range kept.Sinks() {
		if wanted == "" || name.answersTo(wanted) {
			byName = append(byName, name)
		}
		if renamed[name].answersTo(wanted) {
			byNewName = append(byNewName, name)
		}
	}
	chosen := byName
	if len(chosen) == 0 {
		chosen = byNewName
	}
	switch len(chosen) {
	case 0:
		return SinkName{}, fmt.Errorf("nothing is set aside for a sink named %s; choose one of %s", wanted, sinkChoices(kept, kept.Sinks()))
	case 1:
		return chosen[0], nil
	default:
		return SinkName{}, fmt.Errorf("several sinks have records set aside; choose one of %s", sinkChoices(kept, chosen))
	}
}

// answersTo reports whether text is the sink's name, with or without its consumer's.
func (n SinkName) answersTo(text string) bool { return text == n.Sink || text == n.String() }

func sinkChoices(kept Kept, names []SinkName) string {
	var choices []string
	for _, name := range names {
		choices = append(choices, fmt.Sprintf("--sink %s (%d)", name, kept[name]))
	}
	return strings.Join(choices, ", ")
}

func isConfigured(cfg *config.Config, name SinkName) bool {
	return slices.ContainsFunc(cfg.Consumers, func(c config.Consumer) bool {
		return c.Name == name.Consumer && slices.ContainsFunc(c.Sinks, func(s config.Sink) bool { return s.Name == name.Sink })
	})
}

// awaitRemoval reports whether the daemon has removed a request in time.
func awaitRemoval(path string) bool {
	for end := time.Now().Add(answerWithin); time.Now().Before(end); time.Sleep(answerWithin / 50) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}

// AskToSkip has the running daemon set aside the record that a sink is stuck on. It returns a line that tells the
// operator what came of it.
func AskToSkip(cfg *config.Config, sink string) (string, error) {
	name, settings, err := findConfigured(cfg, sink)
	if err != nil {
		return "", err
	}
	before, _ := KeptIn(cfg.StateDir) // Skip reports a folder that cannot be used.

	// The daemon answers once an attempt in progress has ended.
	err = Skip(cfg.StateDir, name, settings.Timeout+answerWithin)
	switch {
	case errors.Is(err, ErrNotStuck):
		return "", fmt.Errorf("sink %s is stuck on no record, so nothing was skipped; 'gnssd status' shows how it stands", name)
	case errors.Is(err, ErrNoAnswer), errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("no gnssd answered in %s, so nothing was skipped; it must be running, with sink %s", cfg.StateDir, name)
	case err != nil:
		return "", withPermissionAdvice(err)
	}
	after, _ := KeptIn(cfg.StateDir)
	if after[name] > before[name] {
		return fmt.Sprintf("sink %s: 1 record set aside; 'gnssd resend --sink %[1]s' sends it again", name), nil
	}
	return fmt.Sprintf("sink %s: 1 record skipped and not kept, as it was a status or a gap, or there was no room", name), nil
}

// findConfigured returns the one sink that has a name, given with or without its consumer's.
func findConfigured(cfg *config.Config, wanted string) (name SinkName, settings config.Sink, err error) {
	var all, matching []string
	for _, c := range cfg.Consumers {
		for _, s := range c.Sinks {
			each := SinkName{Consumer: c.Name, Sink: s.Name}
			all = append(all, each.String())
			if each.answersTo(wanted) {
				matching = append(matching, each.String())
				name = each
				settings = s
			}
		}
	}
	switch {
	case len(matching) == 0:
		err = fmt.Errorf("no sink is named %s; choose one of %s", wanted, strings.Join(all, ", "))
	case len(matching) > 1:
		err = fmt.Errorf("several sinks are named %s; choose one of %s", wanted, strings.Join(matching, ", "))
	}
	return name, settings, err
}

func withPermissionAdvice(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run this as root or as gnssd's user", err)
	}
	return err
}
