package input

import (
	"fmt"
	"testing"
)

func TestErrorNamesPlaceCauseAndRemedy(t *testing.T) {
	err := fmt.Errorf("loading: %w", Errorf("%q is not a number", "x").At("jobs.csv", 3).In("gpus").Fix("write 1 or 0.5"))
	if want := `loading: jobs.csv:3: gpus: "x" is not a number; write 1 or 0.5`; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !IsBad(err) || IsBad(fmt.Errorf("disk full")) {
		t.Error("IsBad must hold for a wrapped Error and for nothing else")
	}
}

func TestNearest(t *testing.T) {
	known := []string{"seed", "policy", "workload.rows", "workload.load"}
	for name, want := range map[string]string{"POLCY": "policy", "rows": "workload.rows", "workload.lode": "workload.load"} {
		if got := Nearest(name, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
