package tracker

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gnssd/gnssd/internal/geofence/track"
	"github.com/gnssd/gnssd/internal/record"
)

// The state is a map, so that a step stores only the visits that it changed. Gateways have these formats on disk.
const (
	// stateVersion goes up with any change that an older gnssd would misread.
	stateVersion = 2
	trackKey     = "track"
	visitPrefix  = "visit/"
	// Version1Key holds the whole of a state of version 1, until the changes after Restore replace it.
	Version1Key = ""
)

type savedTrack struct {
	Version int           `json:"version"`
	Last    *track.Moment `json:"last,omitempty"` // in version 1, absent before the first fix

	MissedSince map[string]int64 `json:"missed_since_ms,omitempty"`
	GapMilli    int64            `json:"gap_ms,omitempty"`

	// Only version 1 has these.
	AccuracyM float32      `json:"accuracy_m,omitempty"`
	Assumed   bool         `json:"date_assumed,omitempty"`
	Visits    []savedVisit `json:"visits,omitempty"`
}

type savedVisit struct {
	Zone       string       `json:"zone,omitempty"`       // only in version 1
	Properties string       `json:"properties,omitempty"` // as text, which comes back byte for byte
	Entered    int64        `json:"entered_ms"`
	DwellFrom  int64        `json:"dwell_from_ms"`
	Dwelt      bool         `json:"dwelt,omitempty"`
	LeftCause  record.Cause `json:"left_cause,omitempty"`
	Left       track.Moment `json:"left,omitzero"`
}

// Save puts into changes whatever of the state differs since the last Save or Restore: the last point, and the visits
// that have changed. A nil value deletes its key. It is enough to store these after each Step that gave events.
func (t *Tracker) Save(changes map[string][]byte) {
	if !t.started {
		return
	}
	// Marshal fails only on numbers that are not finite, which no fix has.
	changes[trackKey], _ = json.Marshal(savedTrack{Version: stateVersion, GapMilli: t.visits.gapMilli, Last: &t.last.Moment, MissedSince: t.missedSince})
	for _, name := range t.visits.closed {
		changes[visitPrefix+name] = nil
	}
	t.visits.closed = nil
	for i := range t.visits.open {
		if v := &t.visits.open[i]; v.changed && !v.shallow {
			changes[visitPrefix+v.name], _ = json.Marshal(savedVisit{
				Properties: string(v.properties), Entered: v.entered, DwellFrom: v.dwellFrom, Dwelt: v.dwelt,
				LeftCause: v.leftCause, Left: v.left.Moment,
			})
			v.stored = true
			v.changed = false
		}
	}
}

// Seamless says that nothing went unseen since the restored state, as where a replay goes on from a bookmark.
func (t *Tracker) Seamless() { t.seamless = t.gapCause == record.CauseRestart }

// Restore takes up a saved state. Unless that has seen no fix, the next Step gives a gap with cause "restart" and
// then whatever changed meanwhile. After an error the tracker is as it was.
func (t *Tracker) Restore(state map[string][]byte) error {
	s, err := parseState(state)
	if err != nil {
		return fmt.Errorf("the stored tracker state cannot be used: %w", err)
	}
	if s.Last == nil {
		return nil
	}
	t.visits.open = nil
	for _, v := range s.Visits {
		t.visits.open = append(t.visits.open, visit{
			name: v.Zone, properties: json.RawMessage(v.Properties),
			entered: v.Entered, dwellFrom: v.DwellFrom, dwelt: v.Dwelt, leftCause: v.LeftCause, left: moment{v.Left},
			stored: true, changed: s.Version != stateVersion,
		})
	}
	t.visits.gapMilli = s.GapMilli
	t.started = true
	t.last = moment{*s.Last}
	maps.Copy(t.missedSince, s.MissedSince)
	t.atRest = true // If it still stands there, it has left no zone.
	t.gapCause = record.CauseRestart
	t.marginM = track.MarginM(s.Last.AccuracyM, s.Last.AccuracyM)
	if t.nextIndex == nil {
		t.nextIndex = t.visits.index // the zones may have changed while gnssd was stopped
	}
	return nil
}

func parseState(state map[string][]byte) (s savedTrack, err error) {
	switch {
	case state[trackKey] != nil:
		s, err = parseVersion2(state)
	case len(state[Version1Key]) > 0:
		s, err = parseVersion1(state[Version1Key])
	}
	if err != nil {
		return s, err
	}
	if s.Last != nil && (math.Abs(s.Last.Lon) > 180 || math.Abs(s.Last.Lat) > 90 || s.Last.AccuracyM < 0) {
		return s, errors.New("its last fix is damaged")
	}
	for i, v := range s.Visits {
		if i > 0 && v.Zone <= s.Visits[i-1].Zone || v.Properties != "" && !json.Valid([]byte(v.Properties)) {
			return s, fmt.Errorf("its visit to %q is damaged", v.Zone)
		}
	}
	return s, nil
}

func parseTrack(data []byte, version int) (s savedTrack, err error) {
	err = json.Unmarshal(data, &s)
	if err == nil && s.Version != version {
		err = fmt.Errorf("it has version %d, and this gnssd reads up to version %d", s.Version, stateVersion)
	}
	return s, err
}

func parseVersion1(data []byte) (savedTrack, error) {
	s, err := parseTrack(data, 1)
	if s.Last != nil {
		s.Last.Evidence = track.Evidence{SpeedMPS: -1, CourseDeg: -1, AccuracyM: s.AccuracyM, DateAssumed: s.Assumed}
	}
	return s, err
}

func parseVersion2(state map[string][]byte) (savedTrack, error) {
	s, err := parseTrack(state[trackKey], stateVersion)
	if err != nil {
		return s, err
	}
	for key, data := range state {
		if name, ok := strings.CutPrefix(key, visitPrefix); ok {
			v := savedVisit{Zone: name}
			if err := json.Unmarshal(data, &v); err != nil {
				return s, fmt.Errorf("its visit to %q is damaged", name)
			}
			s.Visits = append(s.Visits, v)
		}
	}
	slices.SortFunc(s.Visits, func(a, b savedVisit) int { return strings.Compare(a.Zone, b.Zone) })
	return s, nil
}
