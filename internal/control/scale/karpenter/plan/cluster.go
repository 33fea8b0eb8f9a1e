// Package plan holds Karpenter's decisions, with no clock: which claims a round of provisioning
// opens, and which nodes a pass of the disruption loop deletes or replaces.
//
// It follows Karpenter 1.14. Pods come in batches and a claim's instance types are a bitset, so that
// the cost follows the kinds of pod and not their number or that of the types.
package plan

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
)

// Cluster is Karpenter's picture of the nodes. Its owner keeps it up to date.
type Cluster struct {
	// Pools is in the order in which they are tried, and Offers is by ID.
	Pools  []*Pool
	Offers []*Offer
	// Pending is the pods that wait. Its order changes.
	Pending []Batch
	// SpotToSpot is the feature gate SpotToSpotConsolidation.
	SpotToSpot bool
	// Frozen is set while no node at all may be launched.
	Frozen bool

	named []string
	// ready and starting hold the nodes that may take pods.
	ready, starting []*bank
	leaving         []*Node
	gains           gains
	round           round
}

// New returns a cluster with no nodes. It follows the first MaxNamed named resources.
func New(types []model.NodeType, pools []*karpenter.NodePool, named []string) *Cluster {
	c := &Cluster{named: named[:min(len(named), MaxNamed)]}
	byName := map[string]*Pool{}
	for _, written := range pools {
		if written.Replicas == nil {
			byName[written.Name] = &Pool{NodePool: written, id: len(c.Pools)}
			c.Pools = append(c.Pools, byName[written.Name])
		}
	}
	for id := range types {
		t := &types[id]
		o := &Offer{NodeType: t, ID: id, bit: -1, room: c.amountsOf(t.Resources), price: unpriced}
		o.instance = cmp.Or(t.Labels[karpenter.TypeLabel], t.Name)
		if t.Price != nil {
			o.price = t.Price.PerHour
		}
		switch {
		case t.Max == 0:
		case len(c.Pools) > 0 && c.Pools[0].StandIn:
			o.Pool = c.Pools[0]
		default:
			o.Pool = byName[t.Labels[karpenter.PoolLabel]]
		}
		if o.Pool != nil && (o.Pool.StandIn || len(t.Members) == 0) {
			o.Pool.offers = append(o.Pool.offers, o)
		}
		c.Offers = append(c.Offers, o)
	}
	for _, p := range append([]*Pool{nil}, c.Pools...) {
		c.ready = append(c.ready, &bank{pool: p})
		c.starting = append(c.starting, &bank{pool: p})
	}
	for _, p := range c.Pools {
		p.index()
	}
	return c
}

// Node is one that is starting, ready or leaving.
type Node struct {
	*Offer
	// Tag is the caller's, and Luck breaks ties between candidates.
	Tag  int
	Luck uint64
	// Kept is set for a node that is never consolidated.
	Kept bool
	// NominatedUntil is when it may next be disrupted, after a round chose it for a pod.
	NominatedUntil model.Time

	pods           []Resident
	free           amounts
	weight         int64 // its own and its pods'
	protectedUntil model.Time
	savings        float64 // its price for its weight
	isReady        bool
	isLeaving      bool
	// quiet is set once it has had no pod event for its pool's ConsolidateAfter.
	quiet bool

	bank  *bank
	slot  int
	trial trial
	proof proof
}

// Add takes in a starting node, of which the exported fields are set.
func (c *Cluster) Add(n *Node) {
	n.free, n.weight = n.room, unitWeight
	n.count(1)
	bankOf(c.starting, n).add(n)
}

func bankOf(banks []*bank, n *Node) *bank {
	if n.Pool == nil || len(banks) == 1 {
		return banks[0]
	}
	return banks[1+n.Pool.id]
}

// count adds a node to its pool's sums and lists, or takes it out if sign is -1. They bracket every change.
func (n *Node) count(sign int) {
	p := n.Pool
	if p == nil {
		return
	}
	p.price += n.price * model.Dollars(sign)
	p.weight += n.weight * int64(sign)
	if n.isReady {
		p.ready += sign
	}
	if n.isLeaving {
		if n.isReady {
			p.leaving += sign
		}
		return
	}
	for i, limit := range p.Limits {
		p.used[i] += limit.Of(n.NodeType) * int64(sign)
	}
	if n.isReady {
		n.rank(sign)
	}
}

func (n *Node) rank(sign int) {
	list := &n.Pool.busy
	if n.weight == unitWeight {
		list = &n.Pool.empty
	}
	n.savings = float64(n.price) / (float64(n.weight) / unitWeight)
	at, _ := slices.BinarySearchFunc(*list, n, mostSavingsFirst)
	if sign > 0 {
		*list = slices.Insert(*list, at, n)
	} else {
		*list = slices.Delete(*list, at, at+1)
	}
}

func mostSavingsFirst(a, b *Node) int {
	if a.savings != b.savings {
		return cmp.Compare(b.savings, a.savings)
	}
	return cmp.Or(cmp.Compare(a.Luck, b.Luck), cmp.Compare(a.Tag, b.Tag))
}

// Join makes a node ready.
func (c *Cluster) Join(n *Node) {
	n.count(-1)
	n.isReady = true
	n.count(1)
	if !n.isLeaving {
		n.bank.remove(n)
		bankOf(c.ready, n).add(n)
		c.gains.note(n)
	}
}

// Mark sets a node on its way out. Rounds then plan for its pods, and no longer count it against a limit.
func (c *Cluster) Mark(n *Node) {
	if n.isLeaving {
		return
	}
	n.count(-1)
	n.isLeaving = true
	n.count(1)
	n.bank.remove(n)
	c.leaving = append(c.leaving, n)
}

// Remove forgets a node.
func (c *Cluster) Remove(n *Node) {
	c.Mark(n)
	n.count(-1)
	at := slices.Index(c.leaving, n)
	c.leaving = slices.Delete(c.leaving, at, at+1)
}

// SetQuiet says whether a node's last pod event is as long ago as its pool's ConsolidateAfter.
func (c *Cluster) SetQuiet(n *Node, quiet bool) {
	if quiet && !n.quiet {
		c.gains.note(n)
	}
	n.quiet = quiet
}

// Bind puts pods on a node.
func (c *Cluster) Bind(n *Node, r Resident) {
	n.count(-1)
	n.pods = append(n.pods, r)
	n.recount()
}

// Unbind takes off a node the pods that have a tag.
func (c *Cluster) Unbind(n *Node, tag int) {
	n.count(-1)
	n.pods = slices.DeleteFunc(n.pods, func(r Resident) bool { return r.Tag == tag })
	n.recount()
	c.gains.note(n)
}

func (n *Node) recount() {
	n.free, n.weight, n.protectedUntil = n.room, unitWeight, 0
	for i := range n.pods {
		r := &n.pods[i]
		n.free.add(&r.asks, -r.Count)
		n.weight += r.weight()
		n.protectedUntil = max(n.protectedUntil, r.ProtectedUntil)
	}
	n.proof.holds = false
	n.count(1)
	if !n.isLeaving {
		n.bank.update(n.slot)
	}
}

// Ready reports whether the node has joined.
func (n *Node) Ready() bool { return n.isReady }

// Leaving reports whether the node is marked for removal.
func (n *Node) Leaving() bool { return n.isLeaving }

// Pods returns those that run on the node. The slice changes when they do.
func (n *Node) Pods() []Resident { return n.pods }

// Protected reports whether some pod of the node must not be evicted yet.
func (n *Node) Protected(now model.Time) bool { return n.protectedUntil > now }

// isSettling reports whether the node is closed to the pods of candidates.
func (n *Node) isSettling() bool {
	return !n.quiet && n.isReady && n.Pool != nil && n.Pool.ConsolidateAfter < model.Never
}

// Draining reports whether any node that is marked for removal still holds pods.
func (c *Cluster) Draining() bool {
	return slices.ContainsFunc(c.leaving, func(n *Node) bool { return len(n.pods) > 0 })
}
