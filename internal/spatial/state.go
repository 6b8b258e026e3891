package spatial

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/gnssd/gnssd/internal/record"
)

// stateVersion goes up with any change that an older gnssd would misread. Gateways have this format on disk.
const stateVersion = 1

type savedState struct {
	Version   int          `json:"version"`
	Last      *savedMoment `json:"last,omitempty"` // absent before the first fix
	AccuracyM float64      `json:"accuracy_m,omitempty"`
	Assumed   bool         `json:"date_assumed,omitempty"`
	Visits    []savedVisit `json:"visits,omitempty"`
}

type savedMoment struct {
	UnixMilli int64   `json:"unix_ms"`
	Lon       float64 `json:"lon"`
	Lat       float64 `json:"lat"`
}

type savedVisit struct {
	Zone       string       `json:"zone"`
	Properties string       `json:"properties,omitempty"` // as text, which comes back byte for byte
	Entered    int64        `json:"entered_ms"`
	DwellFrom  int64        `json:"dwell_from_ms"`
	Dwelt      bool         `json:"dwelt,omitempty"`
	LeftCause  record.Cause `json:"left_cause,omitempty"`
	Left       savedMoment  `json:"left,omitzero"`
}

func (m moment) saved() savedMoment    { return savedMoment{m.unixMilli, m.x, m.y} }
func (m savedMoment) restored() moment { return moment{m.UnixMilli, point{m.Lon, m.Lat}} }

// State returns what Restore needs to carry on after a restart: the open visits and the last believed fix.
// It is enough to store it after each Step that gave events.
func (t *Tracker) State() []byte {
	s := savedState{Version: stateVersion}
	if t.started {
		s.Last, s.AccuracyM, s.Assumed = new(t.last.saved()), t.last.accuracyM, t.dateAssumed
	}
	for _, v := range t.visits.open {
		s.Visits = append(s.Visits,
			savedVisit{v.name, string(v.properties), v.entered, v.dwellFrom, v.dwelt, v.leftCause, v.left.saved()})
	}
	state, _ := json.Marshal(s) // fails only on numbers that are not finite, which no fix has
	return state
}

// Restore takes up a State. Unless that was taken before any fix, the next Step gives a gap with cause "restart" and
// then whatever changed meanwhile. After an error, or given no state, the tracker is as it was.
func (t *Tracker) Restore(state []byte) error {
	if len(state) == 0 {
		return nil
	}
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
			entered: v.Entered, dwellFrom: v.DwellFrom, dwelt: v.Dwelt, leftCause: v.LeftCause, left: v.Left.restored(),
		})
	}
	t.started, t.last = true, fix{moment: s.Last.restored(), accuracyM: s.AccuracyM}
	t.gapCause, t.dateAssumed = record.CauseRestart, s.Assumed
	if t.nextIndex == nil {
		t.nextIndex = t.visits.index // the zones may have changed while gnssd was stopped
	}
	return nil
}

func parseState(state []byte) (*savedState, error) {
	var s savedState
	if err := json.Unmarshal(state, &s); err != nil {
		return nil, err
	}
	if s.Version != stateVersion {
		return nil, fmt.Errorf("it has version %d, and this gnssd reads version %d", s.Version, stateVersion)
	}
	if s.Last != nil && (math.Abs(s.Last.Lon) > 180 || math.Abs(s.Last.Lat) > 90 || s.AccuracyM < 0) {
		return nil, errors.New("its last fix is damaged")
	}
	for i, v := range s.Visits {
		if i > 0 && v.Zone <= s.Visits[i-1].Zone || v.Properties != "" && !json.Valid([]byte(v.Properties)) {
			return nil, fmt.Errorf("its visit to %q is damaged", v.Zone)
		}
	}
	return &s, nil
}
