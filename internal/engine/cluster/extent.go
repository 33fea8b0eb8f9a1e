package cluster

import (
	"math"

	"github.com/rehearse/rehearse/internal/model"
)

// Extent is a node's room, or a need, in brief.
type Extent struct {
	cpu    model.Amount
	memory model.Bytes
	gpu    int32 // see gpuRoom; -1 for a node that is not open
	idle   int16 // 1 if the node is, or the need wants one that is
	slots  int16 // of model.Pods
}

// Extent returns what the node has free.
func (n *Node) Extent() Extent {
	if !n.Open() {
		return Extent{gpu: -1}
	}
	e := Extent{cpu: n.CPU, memory: n.Memory, gpu: gpuRoom(n.Whole, n.Sliver), idle: int16(oneIf(n.Idle()))}
	if len(n.Named) > 0 && n.Group.slotsAt >= 0 {
		e.slots = int16(min(n.Named[n.Group.slotsAt]/model.One, math.MaxInt16))
	}
	return e
}

// Extent returns what the need asks for.
func (n *Need) Extent() Extent {
	return Extent{n.CPU, n.Memory, gpuRoom(n.Whole, n.Share), int16(oneIf(n.Exclusive)), int16(oneIf(n.takesSlot))}
}

// IsBrief reports whether the need's Extent has all the resources that it asks for.
func (n *Need) IsBrief() bool { return len(n.Named) == 0 || n.takesSlot }

// IsClosed reports whether it is that of a node which is not open.
func (e *Extent) IsClosed() bool { return e.gpu < 0 }

func oneIf(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}

// Count is 1 if a node's extent holds a need's, and otherwise 0. It goes by the signs of the differences,
// because a branch on each would often be mispredicted.
func (e *Extent) Count(need *Extent) int {
	spare := int64(e.cpu-need.cpu) | int64(e.memory-need.memory) | int64(e.gpu-need.gpu) |
		int64((e.idle-need.idle)|(e.slots-need.slots))
	return 1 + int(spare>>63)
}

func (e *Extent) shelfIn(g *Group) int {
	return g.shelfFor(e.gpu/int32(model.One), model.Amount(e.gpu), e.cpu)
}
