package outside

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/policy"
)

// news gathers what an outside scheduler has yet to be told.
type news struct {
	cluster *cluster.Cluster
	oracle  engine.Oracle // nil unless it has asked for run times
	// jobs has those that it knows, by number, and waiting those of them that do not run.
	jobs    map[int]*engine.Job
	waiting map[int]bool
	events  []policy.Event
	// oldestUntold is the earliest submission among the jobs that have begun to wait since the last turn.
	oldestUntold model.Time

	touched []cluster.NodeID
	// states has each node's as last told, and stateChanges the cluster's count then.
	states       []cluster.State
	stateChanges int
	bundles      [][]policy.Bundles // by Shape.ID
}

func newNews(c *cluster.Cluster) *news {
	return &news{cluster: c, jobs: map[int]*engine.Job{}, waiting: map[int]bool{}, stateChanges: -1}
}

// Enqueue implements engine.Scheduler.
func (n *news) Enqueue(v engine.View, j *engine.Job) {
	number := int(j.Index())
	n.jobs[number], n.waiting[number] = j, true
	n.oldestUntold = min(n.oldestUntold, j.Eligible())
	n.add(v, policy.Event{Kind: policy.Waiting, Job: number, Request: n.requestOf(j)})
}

func (n *news) add(v engine.View, event policy.Event) {
	event.At = v.Now().Seconds()
	n.events = append(n.events, event)
}

// Observe implements engine.Observer.
func (n *news) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Started || ev.Kind.Stopped() {
		for _, s := range ev.Slots() {
			n.touched = append(n.touched, s.Node)
		}
	}
	switch ev.Kind {
	case engine.Started:
		n.started(v, ev.Job)
	case engine.Failed:
		n.waiting[int(ev.Job.Index())] = true
	case engine.Ended:
		n.forget(v, int(ev.Job.Index()), policy.Ended)
	case engine.Dropped:
		n.forget(v, int(ev.Job.Index()), policy.Withdrawn)
	}
}

func (n *news) started(v engine.View, j *engine.Job) {
	event := policy.Event{Kind: policy.Started, Job: int(j.Index())}
	for _, part := range j.Shape().Parts {
		for _, s := range j.Slots() {
			if s.Need == part.Need {
				event.Nodes = append(event.Nodes, slices.Repeat([]int{int(s.Node)}, int(s.Count))...)
			}
		}
	}
	if n.jobs[event.Job] == nil {
		n.jobs[event.Job], event.Request = j, n.requestOf(j)
	}
	delete(n.waiting, event.Job)
	n.add(v, event)
}

func (n *news) forget(v engine.View, number int, why policy.EventKind) {
	if n.jobs[number] != nil {
		delete(n.jobs, number)
		delete(n.waiting, number)
		n.add(v, policy.Event{Kind: why, Job: number})
	}
}

// tell returns the next turn.
func (n *news) tell(v engine.View) policy.Turn {
	n.addRunTimes()
	turn := policy.Turn{Now: v.Now().Seconds(), Events: n.events, Nodes: n.changedNodes()}
	n.events, n.oldestUntold = nil, model.Never
	return turn
}

// withdrawEvicted finds the jobs that have lost their admission or are backing off,
// for which the engine has no event.
func (n *news) withdrawEvicted(v engine.View) {
	if len(n.waiting) == v.Admitted() {
		return
	}
	for _, number := range slices.Sorted(maps.Keys(n.waiting)) {
		if j := n.jobs[number]; j.Held() || !j.Waiting() {
			n.forget(v, number, policy.Withdrawn)
		}
	}
}

// addRunTimes waits until the turn, since the first jobs arrive before the scheduler can ask for them.
func (n *news) addRunTimes() {
	if n.oracle == nil {
		return
	}
	for _, event := range n.events {
		j := n.jobs[event.Job]
		if event.Request != nil && j != nil && !j.Endless() {
			event.Remaining = new(n.oracle.Remaining(j).Seconds())
		}
	}
}

func (n *news) changedNodes() (changed []policy.NodeState) {
	if n.stateChanges != n.cluster.StateChanges {
		n.stateChanges = n.cluster.StateChanges
		for _, node := range n.cluster.Nodes {
			if told := dense.At(&n.states, node.ID); *told != node.State {
				*told = node.State
				n.touched = append(n.touched, node.ID)
			}
		}
	}
	slices.Sort(n.touched)
	for _, id := range slices.Compact(n.touched) {
		changed = append(changed, stateOf(n.cluster.Nodes[id]))
	}
	n.touched = n.touched[:0]
	return changed
}

func (n *news) greeting(v engine.View, seed random.Seed) policy.Turn {
	turn := policy.Turn{Version: policy.Version, Seed: new(uint64(seed)), Now: v.Now().Seconds()}
	for _, g := range n.cluster.Groups {
		turn.Types = append(turn.Types,
			policy.NodeType{Name: g.Name, GPUModel: g.GPUModel, Labels: g.Labels, Amounts: amountsOf(g.Resources)})
	}
	return turn
}

func (n *news) requestOf(j *engine.Job) *policy.Request {
	owner, shape := j.Owner(), j.Shape()
	r := &policy.Request{
		ID: j.ID(), Queue: owner.Queue, User: owner.User, Account: owner.Account, Priority: owner.Priority,
		Pool: shape.Pool.ID, Submit: j.Eligible().Seconds(), TimeLimit: j.TimeLimit().Seconds(),
		Bundles: n.bundlesOf(shape), Exclusive: shape.Request.Exclusive,
	}
	if j.HasDeadline() {
		r.Deadline = j.Deadline().Seconds()
	}
	if strategy := shape.Request.Strategy; strategy != model.Pack {
		r.Strategy = strategy.String()
	}
	return r
}

func (n *news) bundlesOf(shape *cluster.Shape) []policy.Bundles {
	known := dense.At(&n.bundles, shape.ID)
	for _, part := range shape.Parts[len(*known):] {
		b := policy.Bundles{Count: part.Count, Amounts: amountsOf(part.Need.Resources)}
		for _, g := range n.cluster.Groups {
			if part.Need.Allowed[g.ID] {
				b.Types = append(b.Types, g.ID)
			}
		}
		if len(b.Types) == len(n.cluster.Groups) {
			b.Types = nil
		}
		*known = append(*known, b)
	}
	return *known
}

func stateOf(n *cluster.Node) policy.NodeState {
	free := model.Resources{GPU: n.GPU, CPU: n.CPU, Memory: n.Memory}
	state := policy.NodeState{Node: int(n.ID), Type: n.Group.ID, Open: n.Open(), Amounts: amountsOf(free)}
	if len(n.Named) > 0 {
		state.Named = map[string]float64{}
	}
	for i, amount := range n.Named {
		state.Named[n.Group.Resources.Named[i].Name] = amount.Float()
	}
	for _, share := range n.Shared {
		if share > 0 && share < model.One {
			state.Shares = append(state.Shares, share.Float())
		}
	}
	return state
}

func amountsOf(r model.Resources) policy.Amounts {
	a := policy.Amounts{GPU: r.GPU.Float(), CPU: r.CPU.Float(), Memory: float64(r.Memory)}
	if len(r.Named) > 0 {
		a.Named = map[string]float64{}
	}
	for _, named := range r.Named {
		a.Named[named.Name] = named.Amount.Float()
	}
	return a
}
