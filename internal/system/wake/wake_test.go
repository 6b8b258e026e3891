package wake

import "testing"

func TestWakeUpsMergeAndNothingBlocks(t *testing.T) {
	s := New()
	s.Clear()
	s.Send()
	s.Send()
	if len(s) != 1 {
		t.Fatalf("%d wake-ups are pending after two were sent", len(s))
	}
	s.Clear()
	if len(s) != 0 {
		t.Fatal("a wake-up is pending after Clear")
	}
}
