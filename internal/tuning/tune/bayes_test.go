package tune

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"testing"
)

// play runs trials in batches, and returns how many failed. A score of NaN is a failure.
func play(s *Search, trials, parallel int, score func(Point) float64) (failed int) {
	for s.Len() < trials {
		first := ID(s.Len())
		for range parallel {
			s.Add(s.Ask())
		}
		for id := first; id < ID(s.Len()); id++ {
			outcome := scored(score(s.Trial(id).Point))
			if !outcome.Scored() {
				outcome.State = Failed
				failed++
			}
			s.Tell(id, outcome)
		}
	}
	return failed
}

func bowl(p Point) float64 { return math.Pow(p[0]-2, 2) + 10*math.Pow(p[1]+1, 2) }

func TestBayesFindsTheBottomUnderEverySetting(t *testing.T) {
	for setting, within := range map[string]float64{
		"acq_func=gp_hedge": 1e-3, "acq_func=EI": 1e-3, "acq_func=LCB": 1e-2, "acq_func=PI": 0.1, "acq_optimizer=sampling": 0.1,
		"n_initial_points=0": 1e-3, "base_estimator=RF": 1e-3,
	} {
		s := search(t, plane, Maximize, 1, Default, setting)
		play(s, 30, 1, func(p Point) float64 { return -bowl(p) })
		if got := -s.Trial(s.Best()).Score; got > within {
			t.Errorf("%s: the best is %v above the bottom", setting, got)
		}
		if noted := len(s.Notes) > 0; noted != (setting == "base_estimator=RF") {
			t.Errorf("%s: the notes are %q", setting, s.Notes)
		}
	}
}

func TestParallelTrialsSpreadOut(t *testing.T) {
	s := search(t, plane, Minimize, 1, Default)
	play(s, 16, 8, bowl)
	play(s, 24, 8, bowl)
	for a := ID(16); a < 24; a++ {
		for b := ID(16); b < a; b++ {
			if x, y := s.Trial(a).Point, s.Trial(b).Point; math.Hypot(x[0]-y[0], x[1]-y[1]) < 0.01 {
				t.Errorf("%v and %v run together", x, y)
			}
		}
	}
	play(s, 48, 8, bowl)
	if got := s.Trial(s.Best()).Score; got > 0.01 {
		t.Errorf("the best is %v", got)
	}
}

func TestBayesLearnsWhereTrialsFail(t *testing.T) {
	s := search(t, plane, Minimize, 1, Default)
	failed := play(s, 50, 1, func(p Point) float64 {
		if p[0] > 0 { // the bottom is beyond this
			return math.NaN()
		}
		return bowl(p)
	})
	if got := s.Trial(s.Best()).Score; got > 4.5 || failed > 25 {
		t.Errorf("the best is %v, want near 4, and %d of 50 trials failed", got, failed)
	}
}

func TestBayesTriesEveryPointOfASmallSpaceOnce(t *testing.T) {
	space := []ParameterSpec{{Name: "n", Kind: Int, Min: "1", Max: "8"},
		{Name: "c", Kind: Categorical, List: []string{"a", "b", "c"}}, {Name: "fixed", Kind: Double, Min: "1", Max: "1"}}
	s := search(t, space, Minimize, 1, Default)
	play(s, 24, 2, bowl)
	seen := map[string]bool{}
	for id := range ID(s.Len()) {
		seen[fmt.Sprint(s.Trial(id).Point)] = true
	}
	play(s, 26, 2, bowl)
	if len(seen) != 24 {
		t.Errorf("24 trials tried %d points", len(seen))
	}
}

func TestBayesBearsAnyScores(t *testing.T) {
	for name, score := range map[string]func(Point) float64{
		"flat": func(Point) float64 { return 1 },
		"huge": func(p Point) float64 { return math.Copysign(1.7e308, p[0]) },
		"tiny": func(p Point) float64 { return 5e-324 * math.Round(p[0]) },
		"none": func(Point) float64 { return math.NaN() },
		"wild": func(p Point) float64 { return math.Exp(100 * p[0]) },
	} {
		s := search(t, plane, Minimize, 1, Default)
		play(s, 16, 1, score)
		if p := s.Ask().Point; !s.Space[0].Holds(p[0]) || !s.Space[1].Holds(p[1]) {
			t.Errorf("%s scores gave %v", name, p)
		}
	}
}

// longSearch has a history of random trials, a twentieth of which failed.
func longSearch(t testing.TB, dimensions, trials int) *Search {
	var space []ParameterSpec
	for i := range dimensions {
		space = append(space, ParameterSpec{Name: strconv.Itoa(i), Kind: Double, Min: "-5", Max: "5"})
	}
	s, points := search(t, space, Minimize, 1, Default), search(t, space, Minimize, 1, "random")
	play(points, trials, 1, bowl)
	for id := range ID(trials) {
		outcome := points.Trial(id).Outcome
		if id%20 == 7 {
			outcome = Outcome{State: Failed}
		}
		s.Tell(s.Add(points.Trial(id).Proposal), outcome)
	}
	return s
}

func TestALongSearchStillImprovesAndIsRestorable(t *testing.T) {
	s, twin := longSearch(t, 2, 500), longSearch(t, 2, 500)
	before := s.Trial(s.Best()).Score
	play(s, 504, 1, bowl)
	for id := ID(500); id < 504; id++ {
		twin.Tell(twin.Add(s.Trial(id).Proposal), s.Trial(id).Outcome)
	}
	if after := s.Trial(s.Best()).Score; after > before/10 || !reflect.DeepEqual(s.Ask(), twin.Ask()) {
		t.Errorf("%v became %v; it proposes %v and its twin %v", before, after, s.Ask(), twin.Ask())
	}
}

// BenchmarkSuggestion is of the dearest kind: the first after a restart, which fits both models afresh.
func BenchmarkSuggestion(b *testing.B) {
	for _, size := range [][2]int{{10, 1000}, {10, 100_000}, {100, 1000}, {1000, 1000}} {
		b.Run(fmt.Sprintf("%d parameters, %d trials", size[0], size[1]), func(b *testing.B) {
			s := longSearch(b, size[0], size[1])
			for b.Loop() {
				s.algorithm = newBayes(s, &settings{Algorithm: algorithmOf(Default, "acq_func=EI")})
				s.Ask()
			}
		})
	}
}
