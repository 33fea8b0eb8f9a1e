package cluster

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// NodeID is a node's position in Cluster.Nodes. Lower ids win ties.
type NodeID int32

// State is where a node is in its life.
type State uint8

// The states. Only an Up node takes new work.
const (
	Starting State = iota // launched, not yet joined
	Up
	Draining // keeps its running work
	Gone
)

// Device picks the GPU for a share: an index into Room.Shared, or Fresh.
type Device int32

// Fresh stands for any GPU that is wholly free. Such GPUs are interchangeable,
// so they are counted and not numbered.
const Fresh Device = -1

// Room is what is free on a node.
type Room struct {
	CPU    model.Amount
	Memory model.Bytes
	GPU    model.Amount // whole GPUs and slivers together
	Sliver model.Amount // the most that is free on any shared GPU
	Whole  int32        // GPUs that are wholly free
	// Shared holds the free share of each GPU that carries fractions. An entry
	// of model.One is a vacancy: that GPU has gone back to Whole.
	Shared []model.Amount
	Named  []model.Amount // in the order of the node type's Named
}

// Node is one machine. Everything outside this package only reads it.
type Node struct {
	// What a score reads comes first, to share a line of the cache.
	StandIn model.StandIn // of all that it holds
	Group   *Group
	inline  [1]model.Amount // backs a Named of one, as most are
	Room
	ID      NodeID
	Bundles int32 // how many it holds
	State   State

	guarded   bool // see Company
	listed    bool // it has a current entry in the change log or the indexes, and is on a shelf
	unsettled bool // it has changed since the monitors last settled
	shelf     int8
	onShelf   int32   // its position there
	barred    int32   // exclusive bundles and what-if hides
	member    int32   // position in Group.Nodes
	logged    int64   // position of its latest log entry
	sizeCount []int32 // see BundlesOfSize
}

// Idle reports whether the node holds nothing.
func (n *Node) Idle() bool { return n.Bundles == 0 }

// Open reports whether the node takes new work.
func (n *Node) Open() bool { return n.State == Up && n.barred == 0 }

// Present reports whether the node is part of the cluster now.
func (n *Node) Present() bool { return n.State == Up || n.State == Draining }

// Slivers returns the free shares of all shared GPUs together.
func (r *Room) Slivers() model.Amount { return r.GPU - model.Amount(r.Whole)*model.One }

// SpareCPU returns the free CPU, or 0 on a node whose CPU is unlimited, which
// is how scores leave that resource out.
func (n *Node) SpareCPU() model.Amount {
	if !n.Group.LimitsCPU {
		return 0
	}
	return n.CPU
}

// BundlesOfSize returns how many resident bundles hold exactly this many whole
// GPUs. It needs Cluster.CountSizes.
func (n *Node) BundlesOfSize(gpus int32) int32 { return n.sizeCount[gpus] }

// Admits reports whether the node would take the bundle if it had the room.
func (n *Node) Admits(need *Need) bool {
	return n.Open() && need.Allowed[n.Group.ID] && (!need.Exclusive || n.Bundles == 0)
}

// Fits reports whether the node can take the bundle now.
func (n *Node) Fits(need *Need) bool { return n.HasRoom(need) && n.Admits(need) && n.welcomes(need) }

// HasRoom reports whether the bundle's resources are free on the node.
func (n *Node) HasRoom(need *Need) bool {
	return n.CPU >= need.CPU && n.Memory >= need.Memory && n.Whole >= need.Whole &&
		(n.Whole > 0 || n.Sliver >= need.Share) && n.hasNamed(need)
}

func (n *Node) hasNamed(need *Need) bool { return len(need.Named) == 0 || n.namedCopies(need) > 0 }

// Copies returns how many such bundles the node's free resources would hold.
func (n *Node) Copies(need *Need) int {
	most := n.copiesBesideGPUs(need)
	switch {
	case need.Whole > 0:
		most = min(most, int(n.Whole/need.Whole))
	case need.Share > 0:
		shares := int(n.Whole) * int(model.One/need.Share)
		for _, free := range n.Shared {
			if free < model.One {
				shares += int(free / need.Share)
			}
		}
		most = min(most, shares)
	}
	return most
}

func (n *Node) copiesBesideGPUs(need *Need) int {
	most := int64(math.MaxInt32)
	if need.CPU > 0 {
		most = min(most, int64(n.CPU/need.CPU))
	}
	if need.Memory > 0 {
		most = min(most, int64(n.Memory/need.Memory))
	}
	if len(need.Named) > 0 {
		most = min(most, n.namedCopies(need))
	}
	return int(most)
}

func (n *Node) namedCopies(need *Need) int64 {
	most := int64(math.MaxInt32)
	if at := n.Group.slotsAt; need.takesSlot && at >= 0 {
		return min(most, int64(n.Named[at]/model.One))
	}
	for _, want := range need.Named {
		i := n.Group.namedIndex(want.Name)
		if i < 0 {
			return 0
		}
		most = min(most, int64(n.Named[i]/want.Amount))
	}
	return most
}

// Tightest returns the fullest GPU with room for the share, the first on a tie.
// It returns Fresh if no shared GPU has room, or the share is 0.
func (r *Room) Tightest(share model.Amount) Device {
	if share == 0 || r.Sliver < share {
		return Fresh
	}
	best, least := Fresh, model.One
	for i, free := range r.Shared {
		if free >= share && free < least {
			best, least = Device(i), free
		}
	}
	return best
}

// FreeOn returns the free share of a GPU.
func (r *Room) FreeOn(d Device) model.Amount {
	if d == Fresh || int(d) >= len(r.Shared) {
		return model.One
	}
	return r.Shared[d]
}

// vacancy returns the entry of Shared that a fresh GPU would take.
func (r *Room) vacancy() Device {
	if i := slices.Index(r.Shared, model.One); i >= 0 {
		return Device(i)
	}
	return Device(len(r.Shared))
}

// holds reports whether the slot's resources are all free.
func (n *Node) holds(s Slot) bool {
	need := s.Need
	if s.Count == 1 && need.Share == 0 {
		return n.HasRoom(need)
	}
	if need.Share == 0 {
		return n.Copies(need) >= int(s.Count)
	}
	free := n.FreeOn(s.Device)
	return s.Device >= 0 && (free < model.One || n.Whole > 0) &&
		free >= need.Share*model.Amount(s.Count) && n.copiesBesideGPUs(need) >= int(s.Count)
}

// add puts a slot's bundles on the node, or takes them off if its Count is negative.
func (n *Node) add(s Slot) {
	need, count := s.Need, s.Count
	times := model.Amount(count)
	n.Bundles += count
	n.CPU -= need.CPU * times
	n.Memory -= need.Memory * model.Bytes(count)
	n.GPU -= need.GPU * times
	n.StandIn.CPU += need.StandIn.CPU * times
	n.StandIn.Memory += need.StandIn.Memory * model.Bytes(count)
	n.Whole -= need.Whole * count
	if need.Exclusive {
		n.barred += count
	}
	if n.sizeCount != nil {
		n.sizeCount[need.Whole] += count
	}
	for _, want := range need.Named {
		n.Named[n.Group.namedIndex(want.Name)] -= want.Amount * times
	}
	if need.Share > 0 {
		n.share(s.Device, need.Share*times)
	}
}

func (r *Room) share(d Device, amount model.Amount) {
	for int(d) >= len(r.Shared) {
		r.Shared = append(r.Shared, model.One)
	}
	if r.Shared[d] == model.One {
		r.Whole--
	}
	r.Shared[d] -= amount
	if r.Shared[d] == model.One {
		r.Whole++
	}
	for len(r.Shared) > 0 && r.Shared[len(r.Shared)-1] == model.One {
		r.Shared = r.Shared[:len(r.Shared)-1]
	}
	r.Sliver = 0
	for _, free := range r.Shared {
		if free < model.One {
			r.Sliver = max(r.Sliver, free)
		}
	}
}
