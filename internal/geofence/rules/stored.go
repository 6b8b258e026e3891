package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// part is a piece of the stored state. Gateways have these keys, and the JSON of each value, on disk.
type part struct {
	key   string
	value any // whatever encoding/json takes
	inUse bool
}

func (r *Rules) parts() []part {
	parts := []part{{"rules", &r.last, true}, {"odometer", &r.odometer, true}}
	for _, row := range r.rows {
		parts = append(parts, part{row.key, row.rule, row.inUse})
	}
	return parts
}

// Save puts into changes the parts of the state that differ since the last Save or Restore. A nil value deletes its key.
func (r *Rules) Save(changes map[string][]byte) {
	for _, p := range r.parts() {
		if !r.started && p.key != alarmKey { // Only an alarm can begin before the first fix.
			continue
		}
		var data []byte
		if p.inUse {
			data, _ = json.Marshal(p.value) // fails only on numbers that are not finite, which no fix has
		}
		if !bytes.Equal(data, r.saved[p.key]) {
			changes[p.key] = data
			r.saved[p.key] = data
		}
	}
}

// Restore takes up a saved state. A rule that is no longer in use forgets its part. Call it before any Step, and use
// new Rules after an error.
func (r *Rules) Restore(state map[string][]byte) error {
	for _, p := range r.parts() {
		data := state[p.key]
		r.saved[p.key] = data
		if data == nil || !p.inUse {
			continue
		}
		if err := json.Unmarshal(data, p.value); err != nil {
			return fmt.Errorf("the stored state %q cannot be used: %w", p.key, err)
		}
	}
	r.started = state["rules"] != nil && state["odometer"] != nil
	r.alarms.present = r.last
	return nil
}
