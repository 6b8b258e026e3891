package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/config"
	"github.com/gnssd/gnssd/internal/record"
	"github.com/gnssd/gnssd/internal/replay/input"
	"github.com/gnssd/gnssd/internal/replay/recorder"
	"github.com/gnssd/gnssd/internal/spatial"
	"github.com/gnssd/gnssd/internal/spatial/layer/format"
)

// setups chooses between the zones and settings that a recording brings and those that the user gave.
// The user's win, with a warning wherever they differ.
type setups struct {
	zonesGiven, settingsGiven bool
	types                     record.Types // those that the replay makes
	note                      func(format string, args ...any)

	recorded    bool   // some of the input so far was a recording
	fingerprint string // of the zones in force
	// These are what the latest warnings were about, so that a restart does not repeat them.
	warnedZones, warnedSettings string
}

// mayDiffer ends each warning that the user's zones or settings are not the daemon's.
const mayDiffer = "the events may differ from the daemon's. Leave out --zones and --config to get those"

// zones returns the zones to go on with, and whether they are the daemon's.
func (r *setups) zones(s input.Setup, current *spatial.Index) (*spatial.Index, bool) {
	r.recorded = true
	if r.zonesGiven {
		same := r.givenAreDaemons(s, current)
		if !same && r.warnedZones != s.Zones {
			r.note("warning: the zones differ from those recorded from %s on, so %s", stamp(s.From), mayDiffer)
		}
		r.warnedZones = s.Zones
		return current, same
	}
	if s.Zones == r.fingerprint {
		return current, true
	}
	index, err := s.ReadZones()
	if err != nil {
		if r.warnedZones != s.Zones {
			r.note("warning: the zones recorded from %s on cannot be read (%v); give them with --zones", stamp(s.From), err)
		}
		r.warnedZones = s.Zones
		return current, false
	}
	r.fingerprint = s.Zones
	return r.withRuleSettings(index), true
}

func (r *setups) givenAreDaemons(s input.Setup, given *spatial.Index) bool {
	if r.fingerprint == "" {
		r.fingerprint = recorder.Fingerprint(given)
	}
	return recorder.SameZones(r.fingerprint, s.Zones)
}

// withRuleSettings gives zones the limits that were left unread, as nothing emitted their events.
func (r *setups) withRuleSettings(loaded *spatial.Index) *spatial.Index {
	if r.types&format.RuleTypes == 0 {
		return loaded
	}
	zones, awaited := loaded.Contents()
	zones = slices.Clone(zones)
	if err := format.ReadForEvents(zones, r.types); err != nil {
		r.note("warning: events may be missing, as a zone has a setting that cannot be read: %v. "+
			"Give a corrected layer with --zones", err)
	}
	index, err := spatial.NewIndex(zones, awaited...)
	if err != nil {
		r.note("warning: events may be missing, as the zones' settings cannot be used: %v", err)
		return loaded
	}
	return index
}

// areDaemons reports, with no warning, whether the replay will have the zones and settings that the daemon had.
func (r *setups) areDaemons(s input.Setup, zones *spatial.Index, settings config.Geofence) bool {
	if r.settingsGiven && !slices.Equal(describeGeofence(s.Geofence), describeGeofence(settings)) {
		return false
	}
	if r.zonesGiven {
		return r.givenAreDaemons(s, zones)
	}
	return s.HasZones()
}

// settings returns the settings to go on with, and whether they are the daemon's.
func (r *setups) settings(s input.Setup, current config.Geofence) (config.Geofence, bool) {
	if !r.settingsGiven {
		return s.Geofence, true
	}
	var changes []string
	now := describeGeofence(current)
	for i, then := range describeGeofence(s.Geofence) {
		if then != now[i] {
			changes = append(changes, then)
		}
	}
	was := strings.Join(changes, ", ")
	if was != "" && was != r.warnedSettings {
		r.note("warning: the settings differ from those recorded from %s on (%s), so %s", stamp(s.From), was, mayDiffer)
	}
	r.warnedSettings = was
	return current, was == ""
}

// describeGeofence lists the settings that events depend on.
func describeGeofence(g config.Geofence) []string {
	margin := "auto"
	if g.MarginM != nil {
		margin = fmt.Sprint(*g.MarginM)
	}
	return []string{
		"margin_m: " + margin,
		fmt.Sprint("dwell: ", g.Dwell),
		fmt.Sprint("max_gap: ", g.MaxGap),
		fmt.Sprintf("speed_limit: %.4g m/s", g.SpeedLimitMPS),
		fmt.Sprint("stop_after: ", g.StopAfter),
		fmt.Sprint("lost_after: ", g.Signal.LostAfter),
		fmt.Sprint("min_quality: ", g.Signal.MinQuality),
	}
}
