package karpenter

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/karpenter"
)

// method is a way to disrupt. A pass tries them in this order.
type method int

const (
	emptiness method = iota
	multiNode
	singleNode
	numMethods
)

// loop is the state of the disruption loop, of which there is one for all pools.
type loop struct {
	// lastPass is when the last one ended, from which the loop polls.
	lastPass, nextPass model.Time
	// proposed is the command that waits to be checked again, or nil, and by is its method.
	proposed *plan.Command
	by       method
	order    []*plan.Pool

	// state rises with each change that wakes consolidation, and slept is the one at which each method found nothing.
	state   uint64
	stateAt model.Time
	slept   [numMethods]uint64
	// stirred is set if anything has happened since the last pass, and missed if a sleeping method has yet to see it.
	stirred, missed bool
	// reopens is when a schedule next lifts a budget that was in the way.
	reopens model.Time
}

func (l *loop) disturb(now model.Time) {
	l.state++
	l.stateAt = now
}

func (c *controller) stirAt(t model.Time, n *node) {
	if t < model.Never {
		c.stirs.Push(int64(t), uint64(n.Tag), n)
	}
}

// planPass sets the time of the next pass that could find something.
func (c *controller) planPass(now model.Time) {
	c.stirred = c.stirred || c.changed
	if c.proposed != nil {
		return
	}
	for len(c.stirs) > 0 && c.stirs[0].Value.Leaving() {
		c.stirs.Pop()
	}
	due := model.Never
	if len(c.stirs) > 0 {
		due = model.Time(c.stirs[0].Key)
	}
	if c.missed {
		due = min(due, c.stateAt+restPeriod)
	}
	if c.reopens > c.lastPass {
		due = min(due, c.reopens)
	}
	if c.stirred {
		due = now
	}
	c.nextPass = model.Never
	if due < model.Never {
		c.nextPass = c.lastPass + max(max(due, now)-c.lastPass, 1).Ceil(pollPeriod)
	}
}

// pass checks the command that has waited, if there is one, and then looks for the next.
func (c *controller) pass(f engine.Fleet) {
	now, first := f.Now(), emptiness
	c.catchUp(now)
	c.showWork(f)
	if command := c.proposed; command != nil {
		c.proposed = nil
		if c.books.Validate(now, command) && c.carryOut(f, command) {
			c.disturb(now)
		} else {
			first = c.by + 1
		}
	}
	c.stirred, c.changed, c.missed = first > emptiness, false, false
	c.lastPass, c.reopens = now, model.Never
	for m := first; m < numMethods && c.proposed == nil; m++ {
		c.proposed, c.by = c.search(now, m), m
	}
	c.nextPass = now + validationDelay // unless nothing was proposed
}

// catchUp does what the passing of time has done to the nodes and to the sleep of consolidation.
func (c *controller) catchUp(now model.Time) {
	for len(c.stirs) > 0 && model.Time(c.stirs[0].Key) <= now {
		if n := c.stirs.Pop().Value; n.Pool != nil && n.Ready() && n.lastEvent+n.Pool.ConsolidateAfter <= now {
			c.books.SetQuiet(&n.Node, true)
		}
	}
	if rested := now - c.stateAt; rested >= restPeriod {
		c.disturb(now - rested%restPeriod)
	}
}

func (c *controller) search(now model.Time, m method) *plan.Command {
	if c.slept[m] == c.state {
		c.missed = true
		return nil
	}
	var found plan.Search
	why := spec.Underutilized
	switch m {
	case emptiness:
		found, why = c.books.Emptiness(now), spec.Empty
	case multiNode:
		found = c.books.MultiNode(now)
	default:
		c.luck.Shuffle(len(c.order), func(i, j int) { c.order[i], c.order[j] = c.order[j], c.order[i] })
		found = c.books.SingleNode(now, c.order)
	}
	switch {
	case found.Command != nil:
	case found.Constrained:
		for _, p := range c.books.Pools {
			c.reopens = min(c.reopens, p.Reopens(now, why))
		}
	case found.Any:
		c.slept[m] = c.state
	}
	return found.Command
}

// carryOut marks a command's nodes, which drain at once or when their replacement is ready.
func (c *controller) carryOut(f engine.Fleet, command *plan.Command) bool {
	var replacement *node
	if command.Replacement != nil {
		replacement = c.launchClaim(f, command.Replacement, forSavings)
		if replacement == nil {
			return false
		}
	}
	for _, n := range command.Nominated {
		if n.NominatedUntil != model.Never {
			c.nominate(n, f.Now())
		}
	}
	for _, old := range command.Nodes {
		n := c.nodes[old.Tag]
		c.mark(n, departureOf(command, n, replacement))
		if replacement != nil {
			replacement.replaces = append(replacement.replaces, n)
		} else {
			c.drain(n)
		}
	}
	return true
}

// departure is why and how a node goes.
type departure struct {
	cause string
	why   func() string
	// deadline is when protected pods are evicted too, and heldUp is set while the node waits for them.
	deadline model.Time
	heldUp   bool
	drained  bool
	done     bool
}

func departureOf(command *plan.Command, n, replacement *node) *departure {
	d := &departure{deadline: model.Never}
	pool, together, price := n.Pool, len(command.Nodes), plan.Price(command.Nodes)
	switch {
	case command.Reason == spec.Empty:
		d.cause = "empty"
		d.why = func() string {
			return fmt.Sprintf("empty, and NodePool %s consolidates after %v", pool.Name, pool.ConsolidateAfter)
		}
	case replacement == nil:
		d.cause = "underutilized"
		d.why = func() string { return "underutilized: its pods fit on the other nodes" }
	default:
		d.cause = "replaced"
		by := replacement.Offer
		d.why = func() string {
			nodes := plural.Of(together, "node")
			return fmt.Sprintf("underutilized: %s replaces %s at $%.4g", priced(by), nodes, price)
		}
	}
	return d
}

// mark closes a node, and has a round plan for its pods.
func (c *controller) mark(n *node, d *departure) {
	n.departure = d
	c.books.Mark(&n.Node)
	c.world.Cordon(n.real)
	c.disturb(c.world.Now())
	c.marked = c.marked || len(n.Pods()) > 0
	c.replaceIfKept(n)
}

// planExpiry keeps only the node's number, since most are gone weeks before.
func (c *controller) planExpiry(n *node) {
	id := n.real.ID
	c.world.At(c.world.Now()+n.Pool.ExpireAfter, engine.Incidental, func() { c.expire(c.nodes[id]) })
}

// expire drains a node that is too old, with no budget, no wait and no replacement beforehand.
func (c *controller) expire(n *node) {
	switch {
	case n == nil || n.Leaving():
		return
	case !c.world.Working() && n.real.Idle() && n.NominatedUntil == model.Never:
		// It would be bought again for the same pods, for ever if they are a gang that can never start.
		c.planExpiry(n)
		return
	}
	pool := n.Pool
	c.mark(n, &departure{cause: "expired", deadline: min(c.world.Now()+pool.Grace, model.Never), why: func() string {
		return fmt.Sprintf("expired: NodePool %s keeps a node for %v", pool.Name, pool.ExpireAfter)
	}})
	c.drain(n)
}

// drain evicts a node's jobs, and removes it once none is left.
func (c *controller) drain(n *node) {
	now, d := c.world.Now(), n.departure
	if c.nodes[n.Tag] == nil || d.drained {
		return
	}
	next := model.Never
	for _, j := range slices.Clone(c.world.JobsOn(n.real)) {
		if until := min(c.protectedUntil(j), d.deadline); until > now {
			next = min(next, until)
		} else {
			c.evict(j, "Karpenter removed its node ("+d.cause+")")
		}
	}
	if !n.real.Idle() {
		d.heldUp = true
		c.world.At(next, engine.Incidental, func() { c.drain(n) })
		return
	}
	d.drained = true
	c.world.At(now+drainTime, c.keepAlive, func() {
		if c.nodes[n.Tag] != nil {
			d.done = true
			c.note(entry{at: c.world.Now(), action: result.NodeRemoved, node: n.real, departure: d})
			c.world.Remove(n.real, d.cause)
		}
	})
}

// evict stops a job, whose Job makes new pods after a wait that doubles each time.
func (c *controller) evict(j *engine.Job, why string) {
	const firstBackOff, longestBackOff = 10 * model.Second, 10 * model.Minute
	lost := c.faults.LostWork(c.world, j)
	c.evictions.Count++
	c.evictions.LostJobHours += lost.Hours() / j.Rate()
	c.evictions.LostGPUHours += lost.Hours() / j.Rate() * j.Shape().Sum.GPU.Float()
	before := c.evicted[j.Index()]
	c.evicted[j.Index()]++
	c.world.Displace(j, lost, min(firstBackOff<<min(before, 10), longestBackOff), why)
	if before >= c.faults.Retries && j.State() == engine.Pending {
		const outOfRetries = "Karpenter evicted it and it had used its %s; " +
			"set karpenter.do_not_disrupt or faults.checkpoint, or raise faults.retries"
		c.world.Reject(j, fmt.Sprintf(outOfRetries, plural.Of(c.faults.Retries, "retry")))
	}
}
