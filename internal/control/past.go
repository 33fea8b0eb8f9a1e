package control

import (
	"math"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Use is how long jobs of one kind had run when the run began.
type Use struct {
	UseKind
	Seconds float64
}

// UseKind is what the jobs of one Use have in common.
type UseKind struct {
	Owner   *model.Owner
	Request *model.Request
	// Node is the first on which they ran, if that was asked for and is known.
	Node string
}

// PastUse sums the run times of the Past, and those that carried jobs had behind them.
// Each second counts half as much a half-life later, unless that is 0. A kind may come twice.
func (b *PolicyBuilder) PastUse(halfLife model.Time, byNode bool) []Use {
	terms := useTerms{b.Clock.Began(), halfLife, byNode}
	carried := useTally{useTerms: terms}
	for i := 0; i < len(b.w.Jobs) && b.w.Jobs[i].Submit <= terms.asOf; i++ {
		if j := &b.w.Jobs[i]; j.Carried() {
			carried.add(j, runBefore(j))
		}
	}
	past := b.Past()
	if len(past) == 0 {
		return carried.uses
	}
	// Many runs share one past, which may be far longer than they are.
	type key struct {
		useTerms
		first *model.Job
		count int
	}
	ended, _ := assemble.Memoise(b.w.Files, key{terms, &past[0], len(past)}, func() ([]Use, error) {
		return terms.sum(past), nil
	})
	return append(carried.uses, ended...)
}

// RanBefore returns how long a carried job had run when the run began, and 0 for any other.
func (b *PolicyBuilder) RanBefore(j *engine.Job) model.Time {
	if !j.Carried() {
		return 0
	}
	return b.w.Record(j).Done
}

// runBefore returns the part of a carried job's run that was cut off.
func runBefore(j *model.Job) model.Run {
	return model.Run{Start: j.Submit - j.Recorded().Done, End: j.Submit, Nodes: j.Recorded().Run(0).Nodes}
}

type useTerms struct {
	asOf, halfLife model.Time
	byNode         bool
}

// sum adds up every run of jobs that have ended.
func (t useTerms) sum(jobs []model.Job) []Use {
	tally := useTally{useTerms: t}
	for i := range jobs {
		j, r := &jobs[i], jobs[i].Recorded()
		for _, run := range r.Earlier {
			tally.add(j, run)
		}
		if j.Carried() {
			tally.add(j, runBefore(j))
		}
		tally.add(j, j.LastRun())
	}
	return tally.uses
}

// worth returns what the time between two instants counts for.
func (t useTerms) worth(from, to model.Time) float64 {
	from, to = min(from, t.asOf), min(to, t.asOf)
	if t.halfLife == 0 {
		return (to - from).Seconds()
	}
	kept := func(at model.Time) float64 { return math.Exp2(float64(at-t.asOf) / float64(t.halfLife)) }
	return (kept(to) - kept(from)) * t.halfLife.Seconds() / math.Ln2
}

// useTally keeps uses in the order of their first mention.
type useTally struct {
	useTerms
	uses  []Use
	index map[UseKind]int
}

func (t *useTally) add(j *model.Job, run model.Run) {
	kind := UseKind{Owner: j.Owner, Request: j.Request}
	if t.byNode && len(run.Nodes) > 0 {
		kind.Node = run.Nodes[0]
	}
	if t.index == nil {
		t.index = map[UseKind]int{}
	}
	i, known := t.index[kind]
	if !known {
		i = len(t.uses)
		t.index[kind] = i
		t.uses = append(t.uses, Use{UseKind: kind})
	}
	t.uses[i].Seconds += t.worth(run.Start, run.End)
}
