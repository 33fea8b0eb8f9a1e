package admit

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/model"
)

// Measure is a thing that a cap counts.
type Measure uint8

// The measures.
const (
	GPUs Measure = iota
	Jobs
	Nodes
	CPUs
	NumMeasures
)

// Key returns the measure's name in settings.
func (m Measure) Key() string { return [...]string{"gpus", "jobs", "nodes", "cpus"}[m] }

func (m Measure) String() string { return [...]string{"GPUs", "jobs", "nodes", "CPUs"}[m] }

// Size is an amount of each Measure.
type Size [NumMeasures]model.Amount

// Plus adds another size, or with a sign of -1 takes it off.
func (s Size) Plus(other Size, sign model.Amount) Size {
	for m := range s {
		s[m] += sign * other[m]
	}
	return s
}

// Applicant is a job as the rules see it.
type Applicant struct {
	Owner *model.Owner
	Size  Size
	// Time is its time limit or, if it has none, its run time.
	Time model.Time
}

// Sizer measures requests on one cluster.
type Sizer struct{ largest model.Resources }

// NewSizer returns the Sizer of a cluster.
func NewSizer(types []model.NodeType) (s Sizer) {
	for _, t := range types {
		s.largest.GPU = max(s.largest.GPU, t.Resources.GPU)
		s.largest.CPU = max(s.largest.CPU, t.Resources.CPU)
	}
	return s
}

// Of measures a request. Its nodes are the fewest that it could have, wherever it is placed.
func (s Sizer) Of(r *model.Request) Size {
	sum := r.Sum()
	nodes := max(1, shares(sum.GPU, s.largest.GPU), shares(sum.CPU, s.largest.CPU))
	if r.Strategy == model.StrictSpread {
		nodes = model.Amount(r.Size())
	}
	return Size{GPUs: sum.GPU, Jobs: model.One, Nodes: nodes * model.One, CPUs: sum.CPU}
}

// Applicant returns a job of the workload as the rules see it.
func (s Sizer) Applicant(j *model.Job) Applicant {
	return Applicant{j.Owner, s.Of(j.Request), cmp.Or(j.TimeLimit, j.Duration)}
}

// shares returns how many parts it takes to hold a whole, or 0 if a part is nothing.
func shares(whole, part model.Amount) model.Amount {
	if part == 0 {
		return 0
	}
	return (whole + part - 1) / part
}
