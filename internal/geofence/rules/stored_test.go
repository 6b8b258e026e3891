package rules

import (
	"testing"

	"github.com/gnssd/gnssd/internal/record"
)

func TestEveryKeyOfTheStoredStateIsRead(t *testing.T) {
	// These are the keys that released gateways have on disk. One that is renamed is missing from what is saved again.
	const moment = `{"unix_ms":1789372871000,"lat":47.205,"lon":8.41,"speed":7,"course":90,"accuracy":3.3,"assumed":true}`
	stored := map[string][]byte{
		"rules":     []byte(moment),
		"odometer":  []byte(`{"m":495.023,"mark":{"lat":47.205,"lon":8.41},"under_way":true}`),
		"stop":      []byte(`{"resting":true,"began":` + moment + `,"stopped":true}`),
		"overspeed": []byte(`{"open":{"limit":{"mps":8.5,"zone":"site/yard","properties":"{}"},"began":` + moment + `,"max_mps":14}}`),
		"approach":  []byte(`{"near":["site/silo","site/yard"]}`),
		"alarm":     []byte(`{"ringing":[{"zone":"site/bay","period_ns":60000000000,"since":"2026-09-14T08:00:00Z","outside":true}]}`),
	}
	r := New(Settings{Types: record.TypesOf(record.TypeApproach, record.TypeOverspeed, record.TypeStop, record.TypeAlarm)})
	if err := r.Restore(stored); err != nil {
		t.Fatal(err)
	}
	clear(r.saved)
	again := map[string][]byte{}
	r.Save(again)
	for key, want := range stored {
		if got := string(again[key]); got != string(want) {
			t.Errorf("%s was stored as %s, and comes back as %s", key, want, got)
		}
	}
}
