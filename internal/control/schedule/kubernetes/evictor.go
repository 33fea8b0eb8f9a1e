package kubernetes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// evictor chooses victims as the plugin DefaultPreemption does, but knows of no disruption budgets.
type evictor struct {
	cluster *cluster.Cluster
	placer  *cluster.Placer
	offsets *rand.Rand
	draws   func(what string)
	scratch cluster.Scratch

	running map[int]int // jobs, by priority
	lowest  int         // of those priorities
	// freed lists the nodes on which jobs have stopped.
	// Where eviction would not have made room, nothing else changes that.
	freed     []cluster.NodeID
	forgotten int // entries before the first
}

func newEvictor(b *control.Builder, placer *cluster.Placer) *evictor {
	return &evictor{
		cluster: b.Cluster, placer: placer, offsets: b.Seed.Stream("kubernetes preemption"), draws: b.Draws,
		running: map[int]int{}, lowest: math.MaxInt, forgotten: 1,
	}
}

// observe is for a start or a stop.
func (e *evictor) observe(ev engine.Event) {
	priority := ev.Job.Owner().Priority
	if ev.Kind == engine.Started {
		e.running[priority]++
		e.lowest = min(e.lowest, priority)
		return
	}
	e.running[priority]--
	if e.running[priority] == 0 {
		delete(e.running, priority)
		e.lowest = math.MaxInt
		for other := range e.running {
			e.lowest = min(e.lowest, other)
		}
	}
	if len(e.freed) > len(e.cluster.Nodes) {
		e.forget()
	}
	for _, s := range ev.Job.Slots() {
		e.freed = append(e.freed, s.Node)
	}
}

// forget makes every lane's next search a whole one.
func (e *evictor) forget() {
	e.forgotten += len(e.freed) + 1
	e.freed = e.freed[:0]
}

// outranksSome reports whether a lane's pods may evict any that run. The evictor may be nil.
func (e *evictor) outranksSome(l *lane) bool { return l.evicts && l.priority > e.lowest }

// victims returns the jobs that a lane's first pod evicts, if any, and the slots that it then could take.
func (e *evictor) victims(p engine.Pass, l *lane, by *profile) (victims []*engine.Job, slots []cluster.Slot) {
	shape, mark := l.class.Shape(), e.forgotten+len(e.freed)
	if !e.mayFind(p, l) {
		l.searched = mark
		return nil, nil
	}
	if shape.Size > 1 {
		victims, slots = e.forGang(p, l)
	} else {
		victims, slots = e.forPod(p, l, by)
	}
	l.searched = 0
	if len(victims) == 0 && !e.cluster.Filters(shape) {
		l.searched = mark
	}
	return victims, slots
}

// mayFind reports whether eviction could give one of a lane's bundles room, on a node that it has yet to rule out.
func (e *evictor) mayFind(p engine.Pass, l *lane) bool {
	shape := l.class.Shape()
	couldHold := func(n *cluster.Node) bool {
		if !shape.Uses(n.Group) {
			return false
		}
		e.clear(n, p.JobsOn(n), l.priority)
		return slices.ContainsFunc(shape.Parts, func(part cluster.Part) bool { return e.scratch.Fits(part.Need) })
	}
	if l.searched < e.forgotten {
		return slices.ContainsFunc(e.cluster.Nodes, couldHold)
	}
	freed := e.freed[l.searched-e.forgotten:]
	return slices.ContainsFunc(freed, func(id cluster.NodeID) bool { return couldHold(e.cluster.Nodes[id]) })
}

// clear makes the scratch node a copy of one, less the jobs below a priority.
func (e *evictor) clear(n *cluster.Node, jobs []*engine.Job, priority int) {
	e.scratch.Load(n)
	for _, j := range jobs {
		if j.Owner().Priority < priority {
			e.scratch.ReleaseAll(j.Slots())
		}
	}
}

// forGang prefers the victims that are least important, on whichever nodes.
func (e *evictor) forGang(p engine.Pass, l *lane) ([]*engine.Job, []cluster.Slot) {
	lower := below(p.Running(), l.priority)
	slices.Reverse(lower)
	return schedule.Victims(e.cluster, l.class.Shape(), e.placer, lower)
}

// below returns the jobs of less than a priority, the most important first.
func below(jobs []*engine.Job, priority int) (lower []*engine.Job) {
	for _, j := range jobs {
		if j.Owner().Priority < priority {
			lower = append(lower, j)
		}
	}
	slices.SortStableFunc(lower, func(a, b *engine.Job) int {
		return cmp.Or(cmp.Compare(b.Owner().Priority, a.Owner().Priority), byStart(a, b))
	})
	return lower
}

// byStart takes the jobs that started at one instant to have done so in order of name.
func byStart(a, b *engine.Job) int {
	return cmp.Or(cmp.Compare(a.Since(), b.Since()), cmp.Compare(a.ID(), b.ID()))
}

// candidate is a node on which a pod would pass the filters without some victims, the most important first.
type candidate struct {
	node    *cluster.Node
	victims []*engine.Job
}

func (e *evictor) forPod(p engine.Pass, l *lane, by *profile) ([]*engine.Job, []cluster.Slot) {
	need := l.class.Shape().Parts[0].Need
	filter := e.cluster.Filter(need)
	nodes := e.mendable(need, filter)
	enough := max(1, by.leastCandidates, len(nodes)*by.candidatePercentage/100)
	offset := 0
	if len(nodes) > enough {
		offset = e.offsets.IntN(len(nodes))
	}
	var candidates []candidate
	for i := range nodes {
		if len(candidates) == enough {
			e.draws("the nodes that preemption looks at")
			break
		}
		n := nodes[(offset+i)%len(nodes)]
		if victims := e.victimsOn(n, p.JobsOn(n), l, filter); len(victims) > 0 {
			candidates = append(candidates, candidate{n, victims})
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	best := slices.MinFunc(candidates, byHarm)
	e.scratch.Load(best.node)
	for _, victim := range best.victims {
		e.scratch.ReleaseAll(victim.Slots())
	}
	slot := cluster.SlotOn(&e.scratch.Node, need, e.scratch.Tightest(need.Share), 1)
	return best.victims, []cluster.Slot{slot}
}

// mendable returns the nodes whose first refusal is one that eviction could lift.
func (e *evictor) mendable(need *cluster.Need, filter *cluster.Filter) (nodes []*cluster.Node) {
	for _, n := range e.cluster.Nodes {
		if n.State != cluster.Up || !n.Group.Blank().Fits(need) {
			continue
		}
		why := filter.Refusal(n.ID)
		if !n.Fits(need) || why != cluster.Alone && why != cluster.NoDomain {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// victimsOn takes all jobs of lower priority off a node, and puts back each that leaves the pod passing,
// the most important first. It returns the rest, and leaves the filter as it was.
func (e *evictor) victimsOn(
	n *cluster.Node, jobs []*engine.Job, l *lane, filter *cluster.Filter,
) (victims []*engine.Job) {
	need := l.class.Shape().Parts[0].Need
	isInTheWay := func(j *engine.Job) bool { return j.Owner().Priority < l.priority && filter.Minds(j.Slots()) }
	if !filter.Allows(n.ID) && !slices.ContainsFunc(jobs, isInTheWay) {
		return nil
	}
	e.clear(n, jobs, l.priority)
	if !e.scratch.Fits(need) {
		return nil
	}
	lower := below(jobs, l.priority)
	for _, j := range lower {
		filter.Release(j.Slots())
	}
	gone := lower
	if filter.Allows(n.ID) {
		for _, j := range lower {
			e.scratch.RestoreAll(j.Slots())
			filter.Take(j.Slots())
			if !e.scratch.Fits(need) || !filter.Allows(n.ID) {
				e.scratch.ReleaseAll(j.Slots())
				filter.Release(j.Slots())
				victims = append(victims, j)
			}
		}
		gone = victims
	}
	for _, j := range gone {
		filter.Take(j.Slots())
	}
	return victims
}

// byHarm puts first the candidate whose top victim has the lowest priority, then the one with the lowest sum of
// priorities, then the one with the fewest victims, and then the one whose top victim started last.
func byHarm(a, b candidate) int {
	return cmp.Or(
		cmp.Compare(a.victims[0].Owner().Priority, b.victims[0].Owner().Priority),
		cmp.Compare(a.prioritySum(), b.prioritySum()),
		cmp.Compare(len(a.victims), len(b.victims)),
		byStart(b.victims[0], a.victims[0]),
		cmp.Compare(a.node.ID, b.node.ID),
	)
}

// prioritySum counts from the lowest priority that Kubernetes allows, so that a victim always adds to it.
func (c candidate) prioritySum() (sum int64) {
	for _, j := range c.victims {
		sum += int64(j.Owner().Priority) - math.MinInt32
	}
	return sum
}
