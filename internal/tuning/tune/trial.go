package tune

import (
	"math"
	"strconv"
	"strings"
)

// ID numbers the trials of a search from 0, in the order added.
type ID int

// None is the parent of a trial that has none.
const None ID = -1

// Direction says which scores are better.
type Direction string

// The directions, as Katib spells them.
const (
	Minimize Direction = "minimize"
	Maximize Direction = "maximize"
)

// Loss turns a score into a number for which less is better. No score is +Inf.
func (d Direction) Loss(score float64) float64 {
	switch {
	case math.IsNaN(score) || math.IsInf(score, 0):
		return math.Inf(1)
	case d == Maximize:
		return -score
	}
	return score
}

// Better reports whether score a is strictly better than b.
func (d Direction) Better(a, b float64) bool { return d.Loss(a) < d.Loss(b) }

// ParseScore reads a finite number. Any other text gives NaN, which stands for
// "no score" throughout.
func ParseScore(text string) float64 {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}

// Move says how a trial came about.
type Move string

// The moves. These spellings are stored.
const (
	Start    Move = "start"    // new values, no checkpoint
	Continue Move = "continue" // a survivor goes on from its own checkpoint
	Exploit  Move = "exploit"  // a loser takes a winner's checkpoint and values, perturbed
	Retry    Move = "retry"    // a failed trial again, from the same parent
	Spare    Move = "spare"    // a slot beyond the population tries a variant of a winner
	Promote  Move = "promote"  // the parent's values with a larger budget, from scratch
)

// Proposal is a trial that an algorithm would like run. It holds all that the
// algorithm needs in order to rebuild its state from a stored history. Its JSON
// keys are the journal's, which stores the point as text.
type Proposal struct {
	Point  Point `json:"-"`
	Move   Move  `json:"move"`
	Parent ID    `json:"parent"`
	// Generation is one more than the parent's, or 0.
	Generation int `json:"generation"`
	// Group is the PBT member, Hyperband bracket or CMA-ES generation that the
	// trial belongs to, or noGroup.
	Group int `json:"group"`
}

// noGroup is the Group of a trial that belongs to none.
const noGroup = -1

// Fresh proposes a point with no history.
func Fresh(point Point) Proposal {
	return Proposal{Point: point, Move: Start, Parent: None, Group: noGroup}
}

func (p Proposal) in(group int) Proposal {
	p.Group = group
	return p
}

// Donor returns the trial whose checkpoint this one starts from, or None.
func (p *Proposal) Donor() ID {
	if p.Move == Promote {
		return None
	}
	return p.Parent
}

// State is how a trial stands.
type State string

// The states. These spellings are stored.
const (
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Stopped   State = "stopped"   // ended early by a stopping rule; its score counts
	Abandoned State = "abandoned" // cut short or lost, with no result
)

// Outcome is how a trial ended.
type Outcome struct {
	State State
	Score float64 // NaN if there is none
	// Checkpoint is set if the trial left one that a child can start from.
	Checkpoint bool
}

// Scored reports whether there is a score to rank.
func (o *Outcome) Scored() bool { return !math.IsNaN(o.Score) }

// Ran reports whether the trial gave a verdict on its values, even a bad one.
func (o *Outcome) Ran() bool { return o.State == Succeeded || o.State == Stopped }

// Finished reports whether the outcome is final. An abandoned trial may yet turn
// out to be running.
func (o *Outcome) Finished() bool { return o.State != Running && o.State != Abandoned }

// Trial is a proposal that was taken up, and what came of it.
type Trial struct {
	Proposal
	Outcome
}
