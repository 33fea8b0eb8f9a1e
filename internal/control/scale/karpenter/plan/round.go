package plan

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Step is what a round does with some pods: it plans them for a node or for a claim, or for neither.
type Step struct {
	Batch
	Node  *Node
	Claim *Claim
}

// round is the state of the one that is being played, or was last.
type round struct {
	number uint64
	pods   []Batch
	steps  []Step
	claims []*Claim
	sorted bool
	left   [][]int64 // by pool and limit
	// trying is set for a round without some candidates, which ends as soon as it has failed.
	trying, failed bool

	spare   []*Claim
	scratch set
	attempt uint64 // numbers the tries of one batch under one term
}

// trial is a node as one round has it.
type trial struct {
	round   uint64
	free    amounts
	apart   []int
	without bool // it is a candidate
}

func (r *round) trialOf(n *Node) *trial {
	if n.trial.round != r.number {
		n.trial = trial{round: r.number, free: n.free, apart: n.trial.apart[:0]}
	}
	return &n.trial
}

// Provision plans the pending pods and those of the nodes that are leaving.
// What it returns is overwritten by the next round or pass.
func (c *Cluster) Provision(now model.Time) ([]Step, []*Claim) {
	c.play(now, nil)
	return c.round.steps, c.round.claims
}

// play plays a round, without some candidates if it is given any.
func (c *Cluster) play(now model.Time, candidates []*Node) {
	r := &c.round
	r.number++
	r.spare = append(r.spare, r.claims...)
	r.steps, r.claims = r.steps[:0], r.claims[:0]
	r.trying, r.failed = len(candidates) > 0, false
	c.countLimits(candidates)
	r.pods = append(r.pods[:0], c.Pending...)
	for _, n := range c.leaving {
		r.addPods(n, onLeaving, now)
	}
	for _, n := range candidates {
		r.addPods(n, onCandidate, now)
		r.trialOf(n).without = true
	}
	slices.SortFunc(r.pods, largestFirst)
	for i := 0; i < len(r.pods) && !r.failed; i++ {
		c.plan(r.pods[i])
	}
}

func (r *round) addPods(n *Node, from origin, now model.Time) {
	for i := range n.pods {
		if pod := &n.pods[i]; pod.ProtectedUntil <= now {
			pod.origin = from
			r.pods = append(r.pods, pod.Batch)
		}
	}
}

func (c *Cluster) countLimits(candidates []*Node) {
	r := &c.round
	if r.left == nil {
		r.left = make([][]int64, len(c.Pools))
	}
	for _, p := range c.Pools {
		r.left[p.id] = r.left[p.id][:0]
		for i, limit := range p.Limits {
			r.left[p.id] = append(r.left[p.id], limit.Most-p.used[i])
		}
	}
	for _, n := range candidates {
		for i, limit := range n.Pool.Limits {
			r.left[n.Pool.id][i] += limit.Of(n.NodeType)
		}
	}
}

// plan takes a batch whole. That is the same as pod by pod, since what has refused one refuses the next.
func (c *Cluster) plan(b Batch) {
	r := &c.round
	for _, term := range b.Terms {
		r.attempt++
		r.fill(c.ready, &b, term)
		r.fill(c.starting, &b, term)
		for b.Count > 0 && !r.failed {
			claim := c.claimFor(b.Kind, term)
			if claim == nil {
				break
			}
			r.take(&b, 1, Step{Claim: claim})
			r.failed = r.trying && len(r.claims) > 1
		}
	}
	if b.Count > 0 {
		r.take(&b, b.Count, Step{})
		r.failed = r.failed || r.trying && b.origin != pending
	}
}

func (r *round) take(b *Batch, count int, s Step) {
	s.Batch, s.Count = *b, count
	b.Count -= count
	r.steps = append(r.steps, s)
}

func (r *round) fill(banks []*bank, b *Batch, term *Term) {
	for _, bank := range banks {
		for slot := 0; b.Count > 0 && !r.failed; {
			n := bank.next(slot, &b.asks, term)
			if n == nil {
				break
			}
			r.put(n, b)
			slot = n.slot + 1
		}
	}
}

// put plans for a node as many of some pods as it takes.
func (r *round) put(n *Node, b *Batch) {
	if b.origin == onCandidate && n.isSettling() || b.Refused && len(n.pods) > 0 {
		return
	}
	t := r.trialOf(n)
	if t.without || !t.free.holds(&b.asks) {
		return
	}
	count := 1
	switch {
	case b.Apart == 0 && b.Count > 1:
		count = min(b.Count, t.free.copies(&b.asks))
	case b.Apart == 0:
	case holdsApart(n.pods, b.Kind) || slices.Contains(t.apart, b.Apart):
		return
	default:
		t.apart = append(t.apart, b.Apart)
	}
	t.free.add(&b.asks, -count)
	r.take(b, count, Step{Node: n})
	r.failed = b.origin == onCandidate && !n.isReady
}

// claimFor adds one pod to a claim of this round, or else to a new one. It returns nil if none takes it.
func (c *Cluster) claimFor(k *Kind, term *Term) *Claim {
	r := &c.round
	if !r.sorted {
		// Karpenter's sort.Slice is the same algorithm, so ties among many claims fall the same way.
		slices.SortFunc(r.claims, func(a, b *Claim) int { return cmp.Compare(a.Pods, b.Pods) })
		r.sorted = true
	}
	for _, claim := range r.claims {
		if claim.refused != r.attempt && r.extend(claim, k, term) {
			return claim
		}
	}
	for _, p := range c.Pools {
		if term.offers[p.id] == nil || c.Frozen {
			continue
		}
		if claim := r.open(p, k, term); claim != nil {
			return claim
		}
	}
	return nil
}

// extend adds a pod to a claim if some of its types remain.
func (r *round) extend(claim *Claim, k *Kind, term *Term) bool {
	p, total := claim.Pool, claim.total
	total.add(&k.asks, 1)
	r.scratch = append(r.scratch[:0], claim.offers...)
	allowed := term.offers[p.id]
	if allowed == nil || slices.Contains(claim.apart, k.Apart) ||
		!r.scratch.keep(allowed) || !p.keepRoomy(r.scratch, &total) || !p.hasChoice(r.scratch) {
		claim.refused = r.attempt
		return false
	}
	claim.offers, r.scratch = r.scratch, claim.offers
	claim.total = total
	claim.Pods++
	if k.Apart != 0 {
		claim.apart = append(claim.apart, k.Apart)
	}
	r.sorted = false
	return true
}

// open starts a claim with one pod, and charges the pool's limits for the largest type that it might become.
func (r *round) open(p *Pool, k *Kind, term *Term) *Claim {
	if len(r.spare) == 0 {
		r.spare = append(r.spare, &Claim{})
	}
	claim := r.spare[len(r.spare)-1]
	*claim = Claim{Pool: p, offers: append(claim.offers[:0], p.available...), apart: claim.apart[:0]}
	left := r.left[p.id]
	for i := range left {
		claim.offers.drop(p.sizes[i].atLeast(left[i] + 1))
	}
	if !r.extend(claim, k, term) {
		return nil
	}
	for i := range left {
		left[i] -= p.sizes[i].most(claim.offers)
	}
	r.spare = r.spare[:len(r.spare)-1]
	r.claims = append(r.claims, claim)
	return claim
}
