package plan

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
)

// Command removes some nodes.
type Command struct {
	Reason karpenter.Reason
	Nodes  []*Node
	// Replacement is nil if they are only deleted.
	Replacement *Claim
	// Nominated is the nodes that were to take pods when the command was made.
	Nominated []*Node
}

// Search is the outcome of one method of disruption.
type Search struct {
	// Command is nil if it found nothing.
	Command *Command
	// Any is set if it had candidates, and Constrained if a budget kept it from trying some.
	Any, Constrained bool
}

// isCandidate is for a ready node.
func (n *Node) isCandidate(now model.Time) bool {
	return n.quiet && !n.Kept && !n.isLeaving && n.NominatedUntil <= now && n.protectedUntil <= now
}

// Budget returns how many more of its nodes a pool may disrupt.
func (p *Pool) Budget(now model.Time, why karpenter.Reason) int {
	return max(0, p.Allowed(now, why, p.ready)-p.leaving)
}

func (p *Pool) listFor(why karpenter.Reason) []*Node {
	switch {
	case why == karpenter.Empty:
		return p.empty
	case p.Policy == karpenter.WhenEmpty:
		return nil
	}
	return p.busy
}

// withinBudgets returns the first candidates of each pool, up to its budget and to a number, by falling savings.
func (c *Cluster) withinBudgets(now model.Time, why karpenter.Reason, most int) (nodes []*Node, s Search) {
	for _, p := range c.Pools {
		budget, taken := -1, 0
		for _, n := range p.listFor(why) {
			if !n.isCandidate(now) {
				continue
			}
			if budget < 0 {
				budget, s.Any = p.Budget(now, why), true
			}
			if taken == min(budget, most) {
				s.Constrained = s.Constrained || p.hasMore(now, why, budget)
				break
			}
			nodes = append(nodes, n)
			taken++
		}
	}
	slices.SortFunc(nodes, mostSavingsFirst)
	return nodes[:min(len(nodes), most)], s
}

// hasMore reports whether a pool has more than so many candidates.
func (p *Pool) hasMore(now model.Time, why karpenter.Reason, than int) bool {
	for _, n := range p.listFor(why) {
		if n.isCandidate(now) {
			than--
		}
		if than < 0 {
			return true
		}
	}
	return false
}

// Emptiness deletes the empty nodes, as far as budgets allow.
func (c *Cluster) Emptiness(now model.Time) Search {
	nodes, s := c.withinBudgets(now, karpenter.Empty, math.MaxInt)
	if len(nodes) > 0 {
		s.Command = &Command{Reason: karpenter.Empty, Nodes: nodes}
	}
	return s
}

// MultiNode bisects for the most candidates, from the first on, that can go together.
func (c *Cluster) MultiNode(now model.Time) Search {
	const mostAtOnce = 101
	nodes, s := c.withinBudgets(now, karpenter.Underutilized, mostAtOnce)
	for low, high := 1, len(nodes)-1; low <= high; {
		middle := (low + high) / 2
		command := c.consolidate(now, nodes[:middle+1])
		if command != nil && command.avoidsSameType() && command.isWorthwhile() {
			s.Command, low = command, middle+1
		} else {
			high = middle - 1
		}
	}
	return s
}

// SingleNode tries the first candidate of each pool, then each one's second, and so on,
// with the pools in a given order.
func (c *Cluster) SingleNode(now model.Time, pools []*Pool) (s Search) {
	var lines [][]*Node
	for _, p := range pools {
		if !p.hasMore(now, karpenter.Underutilized, 0) {
			continue
		}
		s.Any = true
		if p.Budget(now, karpenter.Underutilized) > 0 {
			lines = append(lines, p.busy)
		} else {
			s.Constrained = true
		}
	}
	var least model.Dollars
	if len(lines) > 0 {
		least = c.leastWorthTrying(now)
	}
	for turn := 0; len(lines) > 0; turn++ {
		turn %= len(lines)
		at := slices.IndexFunc(lines[turn], func(n *Node) bool { return n.isCandidate(now) })
		if at < 0 {
			lines = slices.Delete(lines, turn, turn+1)
			turn--
			continue
		}
		candidate := lines[turn][at : at+1]
		lines[turn] = lines[turn][at+1:]
		if candidate[0].price < least || c.isHopeless(candidate[0]) {
			continue
		}
		if command := c.consolidate(now, candidate); command != nil && command.isWorthwhile() {
			s.Command = command
			break
		}
	}
	return s
}

// consolidate returns the command that removes some nodes, or nil if that would save nothing.
func (c *Cluster) consolidate(now model.Time, nodes []*Node) *Command {
	r := &c.round
	c.play(now, nodes)
	if r.failed || len(r.claims) == 1 && !c.undercuts(r.claims[0], nodes) {
		return nil
	}
	command := &Command{Reason: karpenter.Underutilized, Nodes: slices.Clone(nodes)}
	if len(r.claims) == 1 {
		command.Replacement, r.claims = r.claims[0], r.claims[:0]
	}
	for i := range r.steps {
		if n := r.steps[i].Node; n != nil {
			command.Nominated = append(command.Nominated, n)
		}
	}
	return command
}

// Price returns what some nodes cost an hour.
func Price(nodes []*Node) (sum model.Dollars) {
	for _, n := range nodes {
		sum += n.price
	}
	return sum
}

// undercuts narrows a claim to the types that may replace some nodes, and reports whether there are enough.
func (c *Cluster) undercuts(claim *Claim, nodes []*Node) bool {
	const leastSpotTypes = 15 // lest one spot node be traded for the least available, again and again
	onSpot := claim.offers.meets(claim.Pool.spot)
	if onSpot {
		claim.offers.keep(claim.Pool.spot)
	}
	spotToSpot := onSpot && !slices.ContainsFunc(nodes, func(n *Node) bool { return !n.Spot })
	if spotToSpot && !c.SpotToSpot || !claim.keepCheaper(Price(nodes)) {
		return false
	}
	if spotToSpot && len(nodes) == 1 {
		if claim.offers.size() < leastSpotTypes {
			return false
		}
		claim.keepCheapest(leastSpotTypes)
	}
	return true
}

// avoidsSameType keeps a replacement from being what one of the nodes already is. It reports whether any type is left.
func (cmd *Command) avoidsSameType() bool {
	if cmd.Replacement == nil {
		return true
	}
	bound := model.Dollars(math.Inf(1))
	for _, n := range cmd.Nodes {
		if n.price < bound && cmd.Replacement.has(n.instance) {
			bound = n.price
		}
	}
	return cmd.Replacement.keepCheaper(bound)
}

// isWorthwhile is the test of the policy Balanced: the share of a pool's cost that is saved must be
// at least half the share of its weight that is disturbed.
func (cmd *Command) isWorthwhile() bool {
	price := Price(cmd.Nodes)
	saved := price
	if claim := cmd.Replacement; claim != nil {
		saved -= claim.Pool.offers[claim.offers.first()].price
	}
	for _, n := range cmd.Nodes {
		if n.Pool.Policy != karpenter.Balanced {
			continue
		}
		var ownPrice model.Dollars
		var ownWeight int64
		for _, other := range cmd.Nodes {
			if other.Pool == n.Pool {
				ownPrice += other.price
				ownWeight += other.weight
			}
		}
		savedShare := float64(saved * (ownPrice / price) / n.Pool.price)
		if !(savedShare/(float64(ownWeight)/float64(n.Pool.weight)) >= 0.5) {
			return false
		}
	}
	return true
}

// Validate reports whether a command still holds. One that deletes empty nodes is cut down to those that still qualify.
func (c *Cluster) Validate(now model.Time, cmd *Command) bool {
	asked, taken := len(cmd.Nodes), map[*Pool]int{}
	cmd.Nodes = slices.DeleteFunc(cmd.Nodes, func(n *Node) bool {
		if !n.isCandidate(now) || (n.weight == unitWeight) != (cmd.Reason == karpenter.Empty) {
			return true
		}
		taken[n.Pool]++
		return taken[n.Pool] > n.Pool.Budget(now, cmd.Reason)
	})
	if cmd.Reason == karpenter.Empty || len(cmd.Nodes) < asked {
		return cmd.Reason == karpenter.Empty && len(cmd.Nodes) > 0
	}
	r := &c.round
	c.play(now, cmd.Nodes)
	if cmd.Replacement == nil {
		return !r.failed && len(r.claims) == 0
	}
	return !r.failed && len(r.claims) == 1 && cmd.Replacement.isWithin(r.claims[0])
}
