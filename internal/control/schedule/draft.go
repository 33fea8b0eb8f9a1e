package schedule

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Draft is a rearrangement of jobs under consideration. While it is open the
// cluster looks as if it had happened, so placers see its effects.
type Draft struct {
	pass    engine.Pass
	whatIf  cluster.WhatIf
	layout  map[*engine.Job]engine.Grant // of the jobs that were touched; no Slots means lifted
	touched []*engine.Job
	history []edit
	visited map[cluster.NodeID][]*engine.Job // the touched jobs that were ever put on a node
}

type edit struct {
	job *engine.Job
	was engine.Grant
}

// NewDraft opens a draft. Commit it before asking the engine for anything else.
func NewDraft(p engine.Pass) *Draft {
	return &Draft{
		pass: p, whatIf: p.Cluster().Try(),
		layout: map[*engine.Job]engine.Grant{}, visited: map[cluster.NodeID][]*engine.Job{},
	}
}

// Grant returns what a job has in the draft. Its Slots are nil if it has nothing.
func (d *Draft) Grant(j *engine.Job) engine.Grant {
	if g, ok := d.layout[j]; ok {
		return g
	}
	if j.State() == engine.Running {
		return engine.Grant{Slots: j.Slots(), Shape: j.Shape()}
	}
	return engine.Grant{}
}

// Lift takes a job off the cluster, if it is on it.
func (d *Draft) Lift(j *engine.Job) { d.Put(j, engine.Grant{}) }

// Put gives a job free slots in place of any that it has.
func (d *Draft) Put(j *engine.Job, g engine.Grant) {
	was := d.Grant(j)
	if was.Slots == nil && g.Slots == nil {
		return
	}
	if _, ok := d.layout[j]; !ok {
		d.touched = append(d.touched, j)
	}
	d.history = append(d.history, edit{j, was})
	g.Slots = slices.Clone(g.Slots)
	d.swap(j, was, g)
}

func (d *Draft) swap(j *engine.Job, from, to engine.Grant) {
	d.whatIf.Release(from.Slots...)
	d.whatIf.Take(to.Slots...)
	d.layout[j] = to
	for _, s := range to.Slots {
		if !slices.Contains(d.visited[s.Node], j) {
			d.visited[s.Node] = append(d.visited[s.Node], j)
		}
	}
}

// Mark returns a point to which Rewind can go back.
func (d *Draft) Mark() int { return len(d.history) }

// Rewind takes back the edits since a Mark.
func (d *Draft) Rewind(mark int) {
	for _, ed := range slices.Backward(d.history[mark:]) {
		d.swap(ed.job, d.layout[ed.job], ed.was)
	}
	d.history = d.history[:mark]
}

// On returns the jobs that the draft has on one node.
func (d *Draft) On(n *cluster.Node) []*engine.Job {
	var jobs []*engine.Job
	for _, j := range d.pass.JobsOn(n) {
		if _, touched := d.layout[j]; !touched {
			jobs = append(jobs, j)
		}
	}
	for _, j := range d.visited[n.ID] {
		if slices.ContainsFunc(d.layout[j].Slots, func(s cluster.Slot) bool { return s.Node == n.ID }) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// Commit closes the draft and proposes it to the engine. cost is asked of each
// running job that is stopped, moved or resized. Commit returns how many jobs
// were changed.
func (d *Draft) Commit(cost func(*engine.Job) model.Time) (changed int) {
	d.whatIf.Undo()
	var moves, starts []engine.Change
	for _, j := range d.touched {
		switch g := d.layout[j]; {
		case j.State() != engine.Running:
			if g.Slots != nil {
				starts = append(starts, engine.Change{Job: j, Grant: g})
			}
		case g.Slots == nil:
			d.pass.Preempt(j, cost(j))
			changed++
		case g.Shape != j.Shape() || !slices.Equal(g.Slots, j.Slots()):
			g.Pause = j.PauseLeft(d.pass.Now()) + cost(j)
			moves = append(moves, engine.Change{Job: j, Grant: g})
		}
	}
	d.pass.Move(moves...)
	for _, s := range starts {
		d.pass.StartWith(s.Job, s.Grant)
	}
	return changed + len(moves) + len(starts)
}
