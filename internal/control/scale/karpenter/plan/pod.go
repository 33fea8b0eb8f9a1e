package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// MaxNamed is how many resources a plan can follow besides CPU, memory and GPUs.
const MaxNamed = 5

// amounts is CPU, memory, GPUs and then the cluster's named resources.
type amounts [3 + MaxNamed]int64

const (
	cpu = iota
	memory
	gpu
)

func (c *Cluster) amountsOf(r model.Resources) amounts {
	a := amounts{cpu: int64(r.CPU), memory: int64(r.Memory), gpu: int64(r.GPU)}
	for i, name := range c.named {
		a[gpu+1+i] = int64(r.NamedAmount(name))
	}
	return a
}

func (a *amounts) add(each *amounts, count int) {
	for i := range a {
		a[i] += each[i] * int64(count)
	}
}

func (a *amounts) holds(asked *amounts) bool {
	for i := range a {
		if a[i] < asked[i] {
			return false
		}
	}
	return true
}

// copies is for amounts that hold one.
func (a *amounts) copies(asked *amounts) int {
	most := int64(math.MaxInt32)
	for i := range a {
		if asked[i] > 0 {
			most = min(most, a[i]/asked[i])
		}
	}
	return int(most)
}

// Term is the types of node that meet one alternative of a pod's selectors and tolerations.
type Term struct {
	allowed []bool // by Offer.ID
	offers  []set  // by pool; nil if it has none
	reaches []bool // by pool: some type is allowed, whether or not it can be launched
}

// NewTerm keeps allowed, which is by Offer.ID. Pods should share terms.
func (c *Cluster) NewTerm(allowed []bool) *Term {
	t := &Term{allowed: allowed, offers: make([]set, len(c.Pools)), reaches: make([]bool, len(c.Pools))}
	for _, p := range c.Pools {
		if s := setOf(p.offers, func(o *Offer) bool { return allowed[o.ID] }); s.first() >= 0 {
			t.offers[p.id] = s
		}
	}
	for _, o := range c.Offers {
		if o.Pool != nil && allowed[o.ID] {
			t.reaches[o.Pool.id] = true
		}
	}
	return t
}

// Kind is pods that are alike.
type Kind struct {
	model.Resources
	// Any is every type that the pods may use. Terms is tried in turn, and may be left out for Any alone.
	Any   *Term
	Terms []*Term
	// Apart, if not 0, is shared by pods that never share a node.
	Apart int

	asks amounts
}

// NewKind completes a kind.
func (c *Cluster) NewKind(k Kind) *Kind {
	k.asks = c.amountsOf(k.Resources)
	if k.Terms == nil {
		k.Terms = []*Term{k.Any}
	}
	return &k
}

// Batch is some pods of one kind and age.
type Batch struct {
	*Kind
	Count int
	// Age is lower for older pods.
	Age uint64
	// Refused is set for pending pods that no ready node with work on it will take, whatever room it seems to have.
	Refused bool
	// Tag is the caller's.
	Tag int

	origin origin
}

// IsPending reports whether the pods of a Step are on no node now.
func (b *Batch) IsPending() bool { return b.origin == pending }

// origin is where a round's pods are now.
type origin uint8

const (
	pending     origin = iota
	onLeaving          // a node that is marked for removal
	onCandidate        // a node whose removal is being tried
)

// largestFirst is the order of a round. GPUs play no part in it.
func largestFirst(a, b Batch) int {
	if a.asks[cpu] != b.asks[cpu] {
		return cmp.Compare(b.asks[cpu], a.asks[cpu])
	}
	return cmp.Or(cmp.Compare(b.asks[memory], a.asks[memory]), cmp.Compare(a.Age, b.Age))
}

// Resident is pods that run on a node.
type Resident struct {
	Batch
	Priority int
	// ProtectedUntil is when they may first be evicted.
	ProtectedUntil model.Time
}

// unitWeight is what a node, or a pod of priority 0, counts for in the cost of a disruption.
const unitWeight = 1 << 25

func (r *Resident) weight() int64 {
	return int64(r.Count) * min(max(unitWeight+int64(r.Priority), 0), 10*unitWeight)
}

func holdsApart(pods []Resident, k *Kind) bool {
	return k.Apart != 0 && slices.ContainsFunc(pods, func(r Resident) bool { return r.Apart == k.Apart })
}
