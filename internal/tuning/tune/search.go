// Package tune holds search spaces, search algorithms and early-stopping rules.
// It has no clock and does no I/O, so the simulator, the local runner and the
// Katib service all run the same code.
//
// A host calls Ask, prepares the trial, calls Add and later calls Tell. Ask
// changes nothing and draws from a stream fixed by the seed and the trial's
// number. A search is therefore restored by repeating its Add and Tell calls,
// and a host that cannot prepare a trial has nothing to undo.
package tune

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Config describes a search.
type Config struct {
	Parameters []ParameterSpec `json:"parameters"`
	Direction  Direction       `json:"direction"`
	Algorithm  Algorithm       `json:"algorithm"`
	// Seed applies unless the algorithm's settings hold SettingSeed.
	Seed random.Seed `json:"seed"`
}

// algorithm decides what to try next. It reads the history from its Search.
type algorithm interface {
	// propose always has an answer, since Katib's protocol cannot say "wait".
	propose(rng *rand.Rand) Proposal
}

// learner is an algorithm that keeps state of its own beside the history. It
// must accept trials that it did not propose.
type learner interface {
	added(id ID)
	told(id ID)
}

// Default is the algorithm of an experiment that names none.
const Default = "bayesianoptimization"

var algorithms = map[string]func(*Search, *settings) algorithm{
	Default:            newBayes,
	"cmaes":            newCMAES,
	"grid":             newGrid,
	"hyperband":        newHyperband,
	"multivariate-tpe": newJointTPE,
	"pbt":              newPBT,
	"random":           newRandom,
	"sobol":            newSobol,
	"tpe":              newTPE,
}

// Algorithms lists the names of the search algorithms.
func Algorithms() []string { return slices.Sorted(maps.Keys(algorithms)) }

// Search is an algorithm and the history of its trials.
type Search struct {
	Space     Space
	Direction Direction
	// Notes tell the user, a sentence each, which settings are not followed.
	Notes []string

	seed      random.Seed
	algorithm algorithm
	trials    []Trial
	best      ID
}

// New checks a configuration. An error is an *input.Error whose column names
// the setting or parameter at fault.
func New(c Config) (*Search, error) {
	name := c.Algorithm.Name
	build, known := algorithms[name]
	switch {
	case slices.Contains([]string{"enas", "darts"}, name):
		return nil, input.Errorf("Katib's algorithm %q is not implemented", name).In("algorithmName").
			Fix("use one of %s", strings.Join(Algorithms(), ", "))
	case !known:
		return nil, input.Unknown("algorithm", name, Algorithms()).In("algorithmName")
	case c.Direction != Minimize && c.Direction != Maximize:
		directions := []string{"minimize", "maximize"}
		return nil, input.Unknown("objective type", string(c.Direction), directions).In("objective.type")
	}
	space, err := NewSpace(c.Parameters)
	if err != nil {
		return nil, err
	}
	s := &Search{Space: space, Direction: c.Direction, seed: c.Seed, best: None}
	set := &settings{Algorithm: c.Algorithm}
	seed := set.integer(SettingSeed, -1, 0, math.MaxInt)
	if seed >= 0 {
		s.seed = random.Seed(seed)
	}
	dir, given := set.text(SettingTrialDir)
	if given && dir == "" {
		set.fail(SettingTrialDir, input.Errorf("it is empty").
			Fix("give the directory in which a trial keeps its checkpoint"))
	}
	s.algorithm = build(s, set)
	if err := set.finish(); err != nil {
		return nil, err
	}
	return s, nil
}

// Ask returns the trial to run next.
func (s *Search) Ask() Proposal {
	return s.algorithm.propose(s.seed.Numbered("ask", len(s.trials)))
}

// child proposes a trial that descends from another.
func (s *Search) child(parent ID, move Move, point Point) Proposal {
	return Proposal{Point: point, Move: move, Parent: parent, Generation: s.trials[parent].Generation + 1}
}

// Add records that a trial has been handed out.
func (s *Search) Add(p Proposal) ID {
	id := ID(len(s.trials))
	s.trials = append(s.trials, Trial{p, Outcome{State: Running, Score: math.NaN()}})
	if l, ok := s.algorithm.(learner); ok {
		l.added(id)
	}
	return id
}

// Tell records how a trial ended. A result that arrives for an Abandoned trial
// still enters the history; any other repeat is ignored.
func (s *Search) Tell(id ID, o Outcome) {
	t := &s.trials[id]
	if t.Finished() {
		return
	}
	was := t.State
	if !o.Ran() || math.IsInf(o.Score, 0) {
		o.Score = math.NaN()
	}
	t.Outcome = o
	if s.Improves(o) {
		s.best = id
	}
	if l, ok := s.algorithm.(learner); ok && was == Running {
		l.told(id)
	}
}

// Improves reports whether an outcome would be the best so far.
func (s *Search) Improves(o Outcome) bool {
	return o.Scored() && (s.best == None || s.Direction.Better(o.Score, s.trials[s.best].Score))
}

// LoseCheckpoint records that a trial's checkpoint cannot be read, so that Ask
// prefers other donors.
func (s *Search) LoseCheckpoint(id ID) { s.trials[id].Checkpoint = false }

// Len returns the number of trials added.
func (s *Search) Len() int { return len(s.trials) }

// Trial returns a trial for reading, until the next Add.
func (s *Search) Trial(id ID) *Trial { return &s.trials[id] }

// Best returns the first trial told with the best score, or None.
func (s *Search) Best() ID { return s.best }

// Size returns the number of distinct trials in a grid, after which Ask repeats
// itself. It is math.MaxInt for the other algorithms.
func (s *Search) Size() int {
	if g, ok := s.algorithm.(*grid); ok {
		return g.size
	}
	return math.MaxInt
}

// Inherits reports whether trials start from each other's checkpoints.
func (s *Search) Inherits() bool {
	_, ok := s.algorithm.(*pbt)
	return ok
}

// Budget returns the parameter through which the algorithm sets a trial's
// length, and its value for a full-length trial. The index is -1 if there is none.
func (s *Search) Budget() (index int, full float64) {
	if h, ok := s.algorithm.(*hyperband); ok {
		return h.resource, h.full
	}
	return -1, 0
}

// Needed reports, by ID, whose checkpoints must be kept: the best trial's,
// running trials' and their donors', and every one that Ask may still pick.
func (s *Search) Needed() []bool {
	needed := make([]bool, len(s.trials))
	keep := func(id ID) {
		if id != None {
			needed[id] = true
		}
	}
	keep(s.best)
	for id := range s.trials {
		if t := &s.trials[id]; !t.Finished() {
			keep(ID(id))
			keep(t.Donor())
		}
	}
	if p, ok := s.algorithm.(*pbt); ok {
		p.possibleDonors(keep)
	}
	return needed
}

func (s *Search) trialsWhere(holds func(*Trial) bool) (ids []ID) {
	for id := range s.trials {
		if holds(&s.trials[id]) {
			ids = append(ids, ID(id))
		}
	}
	return ids
}

func (s *Search) loss(id ID) float64 { return s.Direction.Loss(s.trials[id].Score) }
