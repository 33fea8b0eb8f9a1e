package evidence

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file finds idle nodes in a log that says where each job ran.

// vacancy is the time between two jobs on nodes of one group.
type vacancy struct {
	model.Period
	group *cluster.Group
	// lastStart is that of the last job before it.
	lastStart model.Time
}

// runsByNode returns each node's runs in order of their starts.
func (l *Log) runsByNode() [][]model.Period {
	byName, runs := l.cluster.ByName(), make([][]model.Period, len(l.cluster.Nodes))
	for i := range l.entries {
		for _, run := range l.entries[i].runs {
			for _, name := range run.Nodes {
				if n := byName[name]; n != nil {
					runs[n.ID] = append(runs[n.ID], model.Period{From: run.Start, To: run.End})
				}
			}
		}
	}
	for _, own := range runs {
		slices.SortFunc(own, func(a, b model.Period) int { return cmp.Compare(a.From, b.From) })
	}
	return runs
}

// vacancies lists the long ones of the nodes that ever ran a job, and the nodes that have each.
func (l *Log) vacancies() (all []vacancy, nodes map[vacancy][]*cluster.Node) {
	nodes = map[vacancy][]*cluster.Node{}
	for id, runs := range l.runsByNode() {
		if runs == nil {
			continue
		}
		n := l.cluster.Nodes[id]
		v := vacancy{Period: model.Period{From: l.span.From}, group: n.Group, lastStart: l.span.From}
		for _, run := range append(runs, model.Period{From: l.span.To}) {
			v.To = run.From
			if v.To-v.From >= l.shortestOutage() {
				if nodes[v] == nil {
					all = append(all, v)
				}
				nodes[v] = append(nodes[v], n)
			}
			v.From, v.lastStart = max(v.From, run.To), run.From
		}
	}
	return all, nodes
}

// namedLulls takes as a witness a job for which enough nodes were vacant, and that would have been over in time.
func (u Unexplained) namedLulls() []lull {
	vacancies, nodes := u.vacancies()
	vacant := make([]usage, len(u.cluster.Groups))
	for _, v := range vacancies {
		vacant[v.group.ID].add(v.From, v.To, load{}.plus(nodeLoad(v.group), float64(len(nodes[v]))))
	}
	placeable := make([][]moment, len(vacant))
	for _, g := range u.cluster.Groups {
		vacant[g.ID].finish()
		placeable[g.ID] = where(u.moments, func(m moment) bool {
			return vacant[g.ID].at(m.at).of[admit.Nodes] >= m.load.of[admit.Nodes] && m.suited.has(g)
		})
	}
	var lulls []lull
	for _, v := range vacancies {
		witnesses := where(during(placeable[v.group.ID], v.Period), func(m moment) bool { return m.at+m.Time <= v.To })
		if len(witnesses) == 0 {
			continue
		}
		found := lull{Period: waitedThrough(v.Period, witnesses), nodes: nodes[v], witnesses: witnesses}
		if found.From == v.From { // it was drained, at some time since a job last started there
			found.From -= (v.From - v.lastStart) / 2
		}
		lulls = append(lulls, found)
	}
	slices.SortStableFunc(lulls, byWitnesses)
	return joinAlike(lulls)
}

// joinAlike makes one lull of those that mostly overlap the best attested among them.
func joinAlike(lulls []lull) (joined []lull) {
	const mostly = 0.7
	for _, next := range lulls {
		i := slices.IndexFunc(joined, func(first lull) bool {
			both := min(first.To, next.To) - max(first.From, next.From)
			either := max(first.To, next.To) - min(first.From, next.From)
			return both >= either.Scale(mostly)
		})
		if i < 0 {
			joined = append(joined, next)
			continue
		}
		first := &joined[i]
		first.nodes = slices.Concat(first.nodes, next.nodes)
		first.To = min(first.To, next.To) // a node that is back may stay idle, but none runs a job before it is
	}
	return joined
}

// unusedNodes returns the nodes that no job names, as one lull or none.
func (u Unexplained) unusedNodes() []lull {
	var found lull
	var groups []*cluster.Group
	for id, runs := range u.runsByNode() {
		if n := u.cluster.Nodes[id]; runs == nil {
			found.nodes = append(found.nodes, n)
			groups = append(groups, n.Group)
		}
	}
	groups = slices.Compact(groups)
	found.witnesses = where(u.moments, func(m moment) bool { return slices.ContainsFunc(groups, m.suited.has) })
	if found.nodes == nil || len(found.nodes) == len(u.cluster.Nodes) {
		return nil
	}
	return []lull{found}
}
