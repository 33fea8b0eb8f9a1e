package hops

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// assignment maximises the total worth of its entries. The paper solves an
// integer program; this improves three greedy plans by bounded local search and
// keeps the best. It is used again and again, for the sake of its buffers.
type assignment struct {
	c       *cluster.Cluster
	layouts *layouts
	// repeatable is set if the placer answers by the nodes alone. Only then may a
	// placement whose outcome is known be left out: another placer may draw lots.
	repeatable bool

	entries []*entry // by priority
	full    bool     // running jobs are among them
	ceiling float64  // no plan is worth more

	whatIf  cluster.WhatIf
	total   float64
	history []edit   // what each edited entry had before
	touched []*entry // in order of their first edit, which is the order in which the engine hears of them
	effort  int      // placements left to try in this search

	plans, sweeps int // number the problems, from 1, and the calls of greedy
	byDensity     []*entry
	search        search
	sorter        sorter
}

type edit struct {
	entry *entry
	placement
}

// mark is a point to which the assignment can go back.
type mark struct {
	outer   cluster.WhatIf
	history int
	total   float64
}

// tolerance keeps rounding from passing for an improvement.
const tolerance = 1e-9

// begin opens a problem. Unless it is full, only jobs of the classes given to mayFit can be placed in it.
func (a *assignment) begin(full bool) {
	a.plans++
	a.full = full
}

func (a *assignment) mayFit(classes []*engine.Class) {
	for _, class := range classes {
		a.layouts.kindOf(class).roomIn = a.plans
	}
}

func (a *assignment) hopeless(en *entry) bool {
	// A mixed gang is placed by trial, and may be found room on a cluster that has less.
	return en.roomIn != a.plans && !a.full && a.repeatable && !en.mixed
}

// solve puts the best plan for the entries, which are by priority, in the draft.
func (a *assignment) solve(d *schedule.Draft, entries []*entry) {
	a.entries, a.total, a.ceiling = entries, 0, math.Inf(1)
	a.history, a.touched = a.history[:0], a.touched[:0]
	var best []edit
	done := false
	if !a.full && a.repeatable {
		best, done = a.obviousPlan()
	}
	if !done {
		best = a.bestPlan()
	}
	for _, en := range a.touched {
		en.touched = false
	}
	for _, ed := range best {
		d.Lift(ed.entry.job)
	}
	for _, ed := range best {
		d.Put(ed.entry.job, engine.Grant{Slots: ed.slots, Shape: ed.entry.shape})
	}
}

// obviousPlan returns the first greedy plan, and whether it reaches the ceiling, so that no search could better it.
func (a *assignment) obviousPlan() (plan []edit, best bool) {
	a.byDensity = a.byDensity[:0]
	for _, en := range a.entries {
		if !a.hopeless(en) {
			en.appraise()
			a.byDensity = append(a.byDensity, en)
		}
	}
	a.sorter.sort(a.byDensity, densityOf)
	a.ceiling = a.ceilingOf(a.byDensity)
	start := a.mark()
	defer a.rewind(start)
	a.greedy(a.byDensity)
	return a.changes(), a.unbeatable()
}

// unbeatable allows for far less rounding than an improvement must exceed.
func (a *assignment) unbeatable() bool { return a.total >= a.ceiling*(1-tolerance/100) }

func (a *assignment) bestPlan() (plan []edit) {
	bound := 0.0
	for _, en := range a.entries {
		en.appraise()
		if j := en.job; en.running {
			en.placement = en.at(j.Slots(), a.layouts.speed.Of(j, j.Shape(), j.Slots()))
			a.total += en.worth
		}
		bound += en.maxWorth
	}
	a.byDensity = append(a.byDensity[:0], a.entries...)
	a.sorter.sort(a.byDensity, densityOf)

	// The plan that leaves running jobs where they are comes first, and so wins ties.
	recipes := []recipe{{a.byDensity, false}, {a.entries, true}}
	if a.full {
		recipes = append(recipes, recipe{a.byDensity, true})
	}
	best, highest := 0, -1.0
	for i, r := range recipes {
		changes, total := a.build(r)
		if total >= bound*(1-tolerance) {
			return changes
		}
		if total > highest*(1+tolerance) {
			best, highest, plan = i, total, changes
		}
	}
	if !a.repeatable && best < len(recipes)-1 {
		plan, _ = a.build(recipes[best])
	}
	return plan
}

// recipe is a way to make a plan.
type recipe struct {
	order  []*entry
	afresh bool // running jobs are lifted first
}

// build returns a plan and its worth, and leaves the assignment as it was.
func (a *assignment) build(r recipe) (plan []edit, total float64) {
	start := a.mark()
	defer a.rewind(start)
	if r.afresh {
		a.lift(a.entries...)
	}
	a.greedy(r.order)
	a.improve()
	return a.changes(), a.total
}

// changes returns the present placements of the jobs that would start, move or stop.
func (a *assignment) changes() (plan []edit) {
	for _, en := range a.touched {
		if en.running && !slices.Equal(en.slots, en.job.Slots()) || !en.running && en.slots != nil {
			plan = append(plan, edit{en, en.placement})
		}
	}
	return plan
}

func (a *assignment) mark() mark {
	m := mark{a.whatIf, len(a.history), a.total}
	a.whatIf = a.c.Try()
	return m
}

// rewind takes back the edits since the latest mark, and closes it.
func (a *assignment) rewind(m mark) {
	a.whatIf.Undo()
	for _, ed := range slices.Backward(a.history[m.history:]) {
		ed.entry.placement = ed.placement
	}
	a.whatIf, a.history, a.total = m.outer, a.history[:m.history], m.total
}

// keep closes the latest mark, and makes the edits since then part of the one before.
func (a *assignment) keep(m mark) {
	edits := slices.Clone(a.history[m.history:])
	for i := range slices.Backward(edits) {
		edits[i].placement, edits[i].entry.placement = edits[i].entry.placement, edits[i].placement
	}
	a.rewind(m)
	for _, ed := range edits {
		a.set(ed.entry, ed.placement)
	}
}

func (a *assignment) set(en *entry, to placement) {
	if !en.touched {
		en.touched = true
		a.touched = append(a.touched, en)
	}
	a.history = append(a.history, edit{en, en.placement})
	a.whatIf.Release(en.slots...)
	a.whatIf.Take(to.slots...)
	a.total -= en.worth
	a.total += to.worth
	en.placement = to
}

func (a *assignment) lift(entries ...*entry) {
	for _, en := range entries {
		if en.worth > 0 {
			a.set(en, placement{})
		}
	}
}

// place puts a lifted job in its best configuration. Its own servers win a tie.
func (a *assignment) place(en *entry) bool {
	a.effort--
	if a.hopeless(en) {
		return false
	}
	j := en.job
	slots, speed := a.layouts.best(en)
	if slots == nil {
		return false
	}
	if en.running && a.c.CanTake(j.Slots()) {
		if own := a.layouts.speed.Of(j, j.Shape(), j.Slots()); own >= speed {
			slots, speed = j.Slots(), own
		}
	}
	a.set(en, en.at(slots, speed))
	return true
}

// greedy places what it can of the jobs that are not placed, in order.
func (a *assignment) greedy(order []*entry) {
	a.sweeps++
	for _, en := range order {
		blockedIn := &en.blockedIn[0]
		if en.sensitive() {
			blockedIn = &en.blockedIn[1]
		}
		if en.worth != 0 || *blockedIn == a.sweeps {
			continue
		}
		placed := a.place(en)
		if !placed {
			*blockedIn = a.sweeps
		}
	}
}
