package schedule

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Victims returns running jobs whose going would make room for a shape, and the
// slots that it could then take. It tries the candidates in order, so the least
// valuable come first, and spares all that it can. Both results are nil if no
// choice of candidates would do. Nothing is changed.
func Victims(
	c *cluster.Cluster, s *cluster.Shape, placer Placer, candidates []*engine.Job,
) (victims []*engine.Job, slots []cluster.Slot) {
	t := c.Try()
	for i, j := range candidates {
		t.Release(j.Slots()...)
		if CouldHelp(c, j.Slots(), s) && c.Fits(s) {
			slots = slices.Clone(placer.Place(s))
			victims = slices.Clone(candidates[:i+1])
			break
		}
	}
	t.Undo()
	if slots == nil {
		return nil, nil
	}
	victims = slices.DeleteFunc(victims, func(j *engine.Job) bool { return !ShareNode(j.Slots(), slots) })
	for i := len(victims) - 1; i >= 0; i-- {
		t := c.Try()
		for k, j := range victims {
			if k != i {
				t.Release(j.Slots()...)
			}
		}
		spared := c.CanTake(slots)
		t.Undo()
		if spared {
			victims = slices.Delete(victims, i, i+1)
		}
	}
	return victims, slots
}

// CouldHelp reports whether any node of slots now fits a bundle of the shape.
func CouldHelp(c *cluster.Cluster, slots []cluster.Slot, s *cluster.Shape) bool {
	for _, slot := range slots {
		for _, part := range s.Parts {
			if c.Nodes[slot.Node].Fits(part.Need) {
				return true
			}
		}
	}
	return false
}

// ShareNode reports whether some node is in both lists.
func ShareNode(a, b []cluster.Slot) bool {
	for _, x := range a {
		for _, y := range b {
			if x.Node == y.Node {
				return true
			}
		}
	}
	return false
}
