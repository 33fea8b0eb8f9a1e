package input

import (
	"fmt"
	"strings"
	"testing"
)

func TestErrorNamesPlaceCauseAndRemedy(t *testing.T) {
	fault := Errorf("%q is not a number", "x").At("jobs.csv", 3).In("gpus").Fix("write 1 or 0.5")
	err := fmt.Errorf("loading: %w", fault)
	if want := `loading: jobs.csv:3: gpus: "x" is not a number; write 1 or 0.5`; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !IsBad(err) || IsBad(fmt.Errorf("disk full")) {
		t.Error("IsBad must hold for a wrapped Error and for nothing else")
	}
}

func TestNearest(t *testing.T) {
	known := []string{
		"seed", "policy", "workload.rows", "workload.load", "tune.goal", "edf", "fifo", "cheapest", "a100",
	}
	for name, want := range map[string]string{
		"POLCY": "policy", "rows": "workload.rows", "workload.lode": "workload.load", "worklaod.rows": "workload.rows",
		"ffio": "fifo", "a": "a100", "seeds": "seed",
		"kueue": "", "karpenter": "", "quota.team": "", "workload.xyz": "", "x": "", "": "",
	} {
		if got, found := Nearest(name, known); got != want || found != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", name, got, found, want)
		}
	}
}

func TestUnknownGivesARemedyWhenNothingIsNear(t *testing.T) {
	keys, ids := []string{"seed", "tune.goal", "tune.trials"}, []string{}
	for i := range 70 {
		keys = append(keys, fmt.Sprint("slurm.key", i))
		ids = append(ids, fmt.Sprint("id", i))
	}
	for want, got := range map[string]*Error{
		"use one of fifo, edf":              Unknown("policy", "kueue", []string{"fifo", "edf"}),
		"use one of seed, slurm.*, tune.*":  Unknown("setting", "quota.team", keys),
		"use one of tune.goal, tune.trials": Unknown("setting", "tune.budget", keys),
		" and 10 more":                      Unknown("job", "training", ids),
	} {
		if !strings.HasSuffix(got.Remedy, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
