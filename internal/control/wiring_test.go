package control

import (
	"slices"
	"testing"
)

func TestARepeatedPolicyNoteIsListedOnce(t *testing.T) {
	w := &Wiring{Choice: Choice{Policy: &Policy{Name: "fifo"}}}
	w.PolicyNotef("ignores %s.", "reservations")
	w.PolicyNotef("ignores %s.", "reservations")

	want := []string{"Policy fifo ignores reservations."}
	if !slices.Equal(w.policyNotes, want) || !slices.Equal(w.Notes, want) {
		t.Errorf("policy notes %q and notes %q, want %q for both", w.policyNotes, w.Notes, want)
	}
}
