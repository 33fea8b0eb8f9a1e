package cluster

import "github.com/rehearse/rehearse/internal/model"

// Extent is a node's room, or a need, in brief.
type Extent struct {
	cpu    model.Amount
	memory model.Bytes
	gpu    int32 // see gpuRoom; -1 for a node that is not open
	idle   int32 // 1 if the node is, or the need wants one that is
}

// Extent returns what the node has free.
func (n *Node) Extent() Extent {
	if !n.Open() {
		return Extent{gpu: -1}
	}
	return Extent{n.CPU, n.Memory, gpuRoom(n.Whole, n.Sliver), oneIf(n.Idle())}
}

// Extent returns what the need asks for.
func (n *Need) Extent() Extent {
	return Extent{n.CPU, n.Memory, gpuRoom(n.Whole, n.Share), oneIf(n.Exclusive)}
}

func oneIf(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

// Count is 1 if a node's extent holds a need's, and otherwise 0. It goes by the signs of the differences,
// because a branch on each would often be mispredicted.
func (e *Extent) Count(need *Extent) int {
	spare := int64(e.cpu-need.cpu) | int64(e.memory-need.memory) | int64(e.gpu-need.gpu) | int64(e.idle-need.idle)
	return 1 + int(spare>>63)
}

func (e *Extent) shelfIn(g *Group) int {
	return g.shelfFor(e.gpu/int32(model.One), model.Amount(e.gpu), e.cpu)
}
