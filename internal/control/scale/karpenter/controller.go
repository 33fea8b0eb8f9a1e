package karpenter

import (
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/control/fault"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Karpenter's times, as its source has them.
const (
	batchIdle, batchMax = model.Second, 10 * model.Second
	// retryPeriod is between the rounds for pods that stay pending, and pollPeriod between passes that find nothing.
	retryPeriod, pollPeriod = 10 * model.Second, 10 * model.Second
	nominationWindow        = 20 * model.Second
	validationDelay         = 15 * model.Second
	// podEventGap is how long after one pod event that counts the next may.
	podEventGap = 10 * model.Second
	// restPeriod is how long consolidation sleeps at most, once it has found nothing.
	restPeriod = 5 * model.Minute
	drainTime  = 5 * model.Second
)

// options is the settings that a controller reads.
type options struct {
	*scale.Settings
	faults     *fault.Settings
	protects   string
	luck       *rand.Rand
	maxWorkers int
}

// controller is an engine.Autoscaler and an engine.Observer.
// Rounds and passes that could change nothing are not played.
type controller struct {
	options
	journal
	provisioner
	loop

	world engine.World
	books *plan.Cluster
	kinds *kinds
	nodes []*node // by NodeID; nil once gone
	// workers counts the pools' nodes, and short has the types that may be below their minimum.
	workers int
	short   []*plan.Offer
	// scarce has the types that are sold out at times.
	scarce []*plan.Offer
	// evicted counts each job's evictions.
	evicted map[engine.Index]int

	keepAlive engine.KeepAlive
	wake      model.Time // the earliest timer that is set and not yet reached
	// stirs has the times at which nodes may become candidates.
	stirs heap.Heap[*node]
}

type node struct {
	plan.Node
	real *cluster.Node
	// lastEvent is the last pod event that counted or, until there is one, when the node became ready.
	lastEvent model.Time
	hadEvent  bool
	// departure is set once the node is to go.
	departure *departure
	// replaces is the nodes that drain once this one is ready.
	replaces []*node
}

func newController(world engine.World, books *plan.Cluster, o options) *controller {
	c := &controller{
		options: o, world: world, books: books, evicted: map[engine.Index]int{},
		journal:   journal{stops: map[obstacle]stop{}},
		keepAlive: o.KeepAlive(), wake: model.Never,
		provisioner: provisioner{opened: model.Never, nextRound: model.Never},
		loop:        loop{nextPass: model.Never, lastPass: world.Began(), stateAt: world.Began(), state: 1},
	}
	for _, offer := range books.Offers {
		if offer.Launchable() && offer.Min > 0 {
			c.short = append(c.short, offer)
		}
		if offer.Launchable() && len(offer.SoldOut) > 0 {
			c.scarce = append(c.scarce, offer)
		}
	}
	books.Frozen = o.maxWorkers == 0
	c.order = append(c.order, books.Pools...)
	return c
}

// listener tells the controller of each job that begins to compete, which no event does.
type listener struct {
	engine.Scheduler
	c *controller
}

// Enqueue implements engine.Scheduler.
func (l listener) Enqueue(v engine.View, j *engine.Job) {
	l.c.fresh = append(l.c.fresh, j.Ref())
	l.Scheduler.Enqueue(v, j)
}

// Observe implements engine.Observer.
func (c *controller) Observe(v engine.View, ev engine.Event) {
	c.changed = true
	switch {
	case ev.Kind == engine.NodeLaunched:
		c.enrol(ev.Node)
	case ev.Kind == engine.NodeJoined:
		c.join(c.enrol(ev.Node))
	case ev.Kind == engine.NodeLeft:
		c.forget(c.enrol(ev.Node), ev.Detail)
	case ev.Kind == engine.Started:
		c.bind(ev.Job)
	case ev.Kind.Stopped():
		c.unbind(ev.Job)
	}
	// A pod that merely finishes is still there, and does not wake consolidation.
	if ev.Kind != engine.Arrived && ev.Kind != engine.Ended {
		c.disturb(v.Now())
	}
}

// enrol returns the controller's own record of a node, which it makes at first sight.
func (c *controller) enrol(real *cluster.Node) *node {
	known := dense.At(&c.nodes, real.ID)
	if *known != nil {
		return *known
	}
	offer := c.books.Offers[real.Group.ID]
	n := &node{real: real, Node: plan.Node{Offer: offer, Tag: int(real.ID), Luck: c.luck.Uint64()}}
	*known = n
	c.books.Add(&n.Node)
	if !n.isWorker() {
		n.Kept = true
		return n
	}
	c.workers++
	n.Kept = c.keptOf(real.Group) < offer.Min
	c.restock(offer)
	c.planExpiry(n)
	return n
}

// isWorker is false for a node of no pool, and for a Ray head.
func (n *node) isWorker() bool { return n.Pool != nil && (!n.Head || n.real != n.real.Group.Nodes[0]) }

// keptOf counts the nodes that make up a type's minimum.
func (c *controller) keptOf(g *cluster.Group) (kept int) {
	for i := len(g.Nodes) - 1; i >= 0 && kept < g.Min; i-- {
		if n := *dense.At(&c.nodes, g.Nodes[i].ID); n != nil && n.Kept && n.isWorker() && !n.Leaving() {
			kept++
		}
	}
	return kept
}

func (c *controller) join(n *node) {
	c.books.Join(&n.Node)
	c.resetQuiet(n)
	for _, old := range n.replaces {
		c.world.At(c.world.Now(), engine.Always, func() { c.drain(old) })
	}
	n.replaces = nil
}

func (c *controller) forget(n *node, why string) {
	c.books.Remove(&n.Node)
	c.nodes[n.real.ID] = nil
	if !n.isWorker() {
		return
	}
	c.workers--
	c.restock(n.Offer)
	c.replaceIfKept(n)
	if n.departure == nil || !n.departure.done {
		c.note(entry{at: c.world.Now(), action: result.NodeLost, node: n.real, reason: why})
	}
}

// replaceIfKept is for a node that is leaving.
func (c *controller) replaceIfKept(n *node) {
	if n.Kept && !slices.Contains(c.short, n.Offer) {
		c.short = append(c.short, n.Offer)
	}
}

func (c *controller) bind(j *engine.Job) {
	r := plan.Resident{Batch: plan.Batch{Tag: int(j.Index()), Age: j.Generation()}, Priority: j.Owner().Priority}
	r.ProtectedUntil = c.protectedUntil(j)
	for _, s := range j.Slots() {
		n := c.nodes[s.Node]
		r.Kind, r.Count = c.kinds.of(j.Shape(), s.Need), int(s.Count)
		if isOnePod(j.Shape()) {
			r.Kind, r.Count = c.kinds.whole(j.Shape()), 1
		}
		c.books.Bind(&n.Node, r)
		c.podEvent(n)
		if r.ProtectedUntil > c.world.Now() {
			c.stirAt(r.ProtectedUntil, n)
		}
		if isOnePod(j.Shape()) {
			return
		}
	}
}

func (c *controller) protectedUntil(j *engine.Job) model.Time {
	if c.protects == "all" || c.protects == "gpu" && j.Shape().Sum.GPU > 0 {
		return model.Never
	}
	var span model.Time
	for _, part := range j.Shape().Parts {
		if pod := part.Need.Pod; pod != nil {
			span = max(span, pod.Protected)
		}
	}
	return min(j.Since()+span, model.Never)
}

func (c *controller) unbind(j *engine.Job) {
	for _, s := range j.Slots() {
		n := c.nodes[s.Node]
		c.books.Unbind(&n.Node, int(j.Index()))
		c.podEvent(n)
		if d := n.departure; d != nil && d.heldUp {
			d.heldUp = false
			c.world.At(c.world.Now(), engine.Always, func() { c.drain(n) })
		}
	}
}

func (c *controller) podEvent(n *node) {
	if !n.hadEvent || c.world.Now()-n.lastEvent >= podEventGap {
		n.hadEvent = true
		c.resetQuiet(n)
	}
}

func (c *controller) resetQuiet(n *node) {
	if n.Pool == nil {
		return
	}
	n.lastEvent = c.world.Now()
	after := n.Pool.ConsolidateAfter
	c.books.SetQuiet(&n.Node, after == 0)
	if after > 0 {
		c.stirAt(n.lastEvent+after, n)
	}
}

// Scale implements engine.Autoscaler.
func (c *controller) Scale(f engine.Fleet) {
	now := f.Now()
	if now >= c.wake {
		c.wake = model.Never
	}
	c.keepMinimums(f)
	c.planRound(f)
	if c.nextRound <= now {
		c.round(f)
	}
	c.planPass(now)
	if c.nextPass <= now {
		c.pass(f)
	}
	c.planRound(f)
	c.planPass(now)
	c.changed = false
	if next := min(c.nextRound, c.nextPass); next < c.wake {
		c.wake = next
		f.At(next, c.keepAlive, nil)
	}
}
