package hops

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// entry is a job in a plan.
type entry struct {
	job         *engine.Job
	weight      float64
	sensitivity float64
	slowest     float64 // the speed of its slowest configuration
	fastest     float64
	worth       float64 // weight times speed over slowest, in the draft; 0 if not placed
}

func (en *entry) shape() *cluster.Shape { return en.job.Class().Shape() }

func (en *entry) maxWorth() float64 { return en.weight * en.fastest / en.slowest }

// assignment maximises the total worth of its entries. The paper solves an
// integer program; this improves three greedy plans by bounded local search and
// keeps the best.
type assignment struct {
	*schedule.Draft
	c       *cluster.Cluster
	layouts *layouts
	entries []*entry // by priority

	total   float64
	history []priorWorth
	effort  int // placements left to try in this search
}

type priorWorth struct {
	entry *entry
	worth float64
}

type mark struct {
	draft, history int
	total          float64
}

const (
	searchEffort = 2000
	// tolerance keeps rounding from passing for an improvement.
	tolerance = 1e-9
)

// solve leaves the best plan in the draft. If not full, nothing is running yet.
func (a *assignment) solve(full bool) {
	bound := 0.0
	for _, en := range a.entries {
		j := en.job
		o := a.layouts.of(a.c, en.shape())
		en.slowest, en.fastest = cmp.Or(o.slowest, 1), cmp.Or(o.fastest, 1)
		if en.shape().Size > 1 && (en.sensitivity <= highSensitivity || !o.fitsOne) {
			en.slowest /= en.sensitivity
		}
		if j.State() == engine.Running {
			a.setWorth(en, a.layouts.speed.Of(j, j.Shape(), j.Slots()))
		}
		bound += en.maxWorth()
	}
	byDensity := slices.Clone(a.entries)
	density := func(en *entry) float64 {
		return en.maxWorth() / max(en.shape().Sum.GPU, model.One/100).Float()
	}
	slices.SortStableFunc(byDensity, func(x, y *entry) int { return cmp.Compare(density(y), density(x)) })

	type plan struct {
		order  []*entry
		afresh bool // running jobs are lifted first
	}
	// The plan that leaves running jobs where they are comes first, and so wins ties.
	plans := []plan{{byDensity, false}, {a.entries, true}}
	if full {
		plans = append(plans, plan{byDensity, true})
	}
	start := a.mark()
	build := func(p plan) {
		a.rewind(start)
		if p.afresh {
			a.lift(a.entries...)
		}
		a.greedy(p.order)
		a.improve(byDensity)
	}
	best, highest := 0, -1.0
	for i, p := range plans {
		build(p)
		if a.total > highest*(1+tolerance) {
			best, highest = i, a.total
		}
		if a.total >= bound*(1-tolerance) || i == len(plans)-1 && best == i {
			return
		}
	}
	build(plans[best])
}

func (a *assignment) mark() mark { return mark{a.Mark(), len(a.history), a.total} }

func (a *assignment) rewind(m mark) {
	a.Rewind(m.draft)
	for _, h := range slices.Backward(a.history[m.history:]) {
		h.entry.worth = h.worth
	}
	a.history = a.history[:m.history]
	a.total = m.total
}

func (a *assignment) setWorth(en *entry, speed float64) {
	a.history = append(a.history, priorWorth{en, en.worth})
	a.total -= en.worth
	en.worth = en.weight * speed / en.slowest
	a.total += en.worth
}

func (a *assignment) lift(entries ...*entry) {
	for _, en := range entries {
		if en.worth > 0 {
			a.Lift(en.job)
			a.setWorth(en, 0)
		}
	}
}

// place puts a lifted job in its best configuration. Its own servers win a tie.
func (a *assignment) place(en *entry) bool {
	a.effort--
	j := en.job
	slots, speed := a.layouts.best(a.c, en)
	if slots != nil && j.State() == engine.Running && a.c.CanTake(j.Slots()) {
		if own := a.layouts.speed.Of(j, j.Shape(), j.Slots()); own >= speed {
			slots, speed = j.Slots(), own
		}
	}
	if slots != nil {
		a.Put(j, engine.Grant{Slots: slots, Shape: en.shape()})
		a.setWorth(en, speed)
	}
	return slots != nil
}

// greedy places what it can of the jobs that are not placed, in order.
func (a *assignment) greedy(order []*entry) {
	type outlook struct {
		class     *engine.Class
		sensitive bool
	}
	var blocked []outlook
	for _, en := range order {
		o := outlook{en.job.Class(), en.sensitivity > highSensitivity}
		if en.worth != 0 || slices.Contains(blocked, o) {
			continue
		}
		placed := a.place(en)
		if !placed {
			blocked = append(blocked, o)
		}
	}
}

// improve tries exchanges until none helps or its effort is spent.
func (a *assignment) improve(order []*entry) {
	a.effort = min(searchEffort, 20*len(order)*len(order))
	for improved := true; improved && a.effort > 0; {
		improved = false
		var waiting, wanting []*entry
		for _, en := range order {
			if en.worth == 0 {
				waiting = append(waiting, en)
			}
			if en.worth < en.maxWorth()*(1-tolerance) {
				wanting = append(wanting, en)
			}
		}
		slices.SortStableFunc(wanting, func(x, y *entry) int {
			return cmp.Compare(y.maxWorth()-y.worth, x.maxWorth()-x.worth)
		})
		if len(wanting) == 0 {
			return
		}
		servers := a.servers()
		for _, en := range wanting {
			for _, victims := range a.victims(en, servers) {
				exchanged := a.effort > 0 && a.exchange(en, victims, waiting)
				if exchanged {
					improved = true
					break
				}
			}
		}
	}
}

// servers returns the placed entries of each server that has any, cheapest
// first within it, and the servers by what it would cost to clear them.
func (a *assignment) servers() [][]*entry {
	var servers [][]*entry
	position := map[cluster.NodeID]int{}
	for _, en := range a.entries {
		for _, s := range a.Grant(en.job).Slots {
			at, ok := position[s.Node]
			if !ok {
				at = len(servers)
				position[s.Node] = at
				servers = append(servers, nil)
			}
			if !slices.Contains(servers[at], en) {
				servers[at] = append(servers[at], en)
			}
		}
	}
	for _, residents := range servers {
		slices.SortStableFunc(residents, func(x, y *entry) int { return cmp.Compare(x.worth, y.worth) })
	}
	slices.SortStableFunc(servers, func(x, y []*entry) int { return cmp.Compare(worthOf(x), worthOf(y)) })
	return servers
}

func worthOf(entries []*entry) (sum float64) {
	for _, en := range entries {
		sum += en.worth
	}
	return sum
}

// victims lists sets of jobs to lift for the sake of another: none, each of the
// cheapest servers, each job on those, and those servers together.
func (a *assignment) victims(en *entry, servers [][]*entry) [][]*entry {
	const maxServers = 4
	if a.effort <= 0 {
		return nil
	}
	sets := [][]*entry{nil}
	accepted := func(s cluster.Slot) bool { return en.shape().Uses(a.c.Nodes[s.Node].Group) }
	usable := func(r *entry) bool { return slices.ContainsFunc(a.Grant(r.job).Slots, accepted) }
	var together []*entry
	taken := 0
	for _, residents := range servers {
		if !slices.ContainsFunc(residents, usable) {
			continue
		}
		together = append(together, residents...)
		if taken < maxServers {
			sets = append(sets, residents)
			for i := range residents[:min(len(residents), maxServers)] {
				if len(residents) > 1 {
					sets = append(sets, residents[i:i+1])
				}
			}
		}
		taken++
		if taken >= max(maxServers, a.layouts.speed.FewestNodes(en.shape())) {
			break
		}
	}
	if taken > 1 {
		sets = append(sets, together)
	}
	return sets
}

// exchange lifts the victims, places en, then places again whichever of the
// victims and the waiting fit. It keeps the result only if that is better.
func (a *assignment) exchange(en *entry, victims, waiting []*entry) bool {
	const maxRefills = 8
	before := a.mark()
	a.lift(en)
	a.lift(victims...)
	placed := a.place(en)
	if placed {
		others := slices.Concat(victims, waiting[:min(len(waiting), maxRefills)])
		slices.SortStableFunc(others, func(x, y *entry) int { return cmp.Compare(y.maxWorth(), x.maxWorth()) })
		a.greedy(others)
		if a.total > before.total*(1+tolerance) {
			return true
		}
	}
	a.rewind(before)
	return false
}
