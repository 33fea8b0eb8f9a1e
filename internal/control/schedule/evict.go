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
func Victims(c *cluster.Cluster, s *cluster.Shape, placer Placer, candidates []*engine.Job) ([]*engine.Job, []cluster.Slot) {
	var slots []cluster.Slot
	t := c.Try()
	for i, j := range candidates {
		t.Release(j.Slots...)
		if couldHelp(c, j.Slots, s) && c.FirstFit().Place(s) != nil {
			slots, candidates = slices.Clone(placer.Place(s)), candidates[:i+1]
			break
		}
	}
	t.Undo()
	if slots == nil {
		return nil, nil
	}
	victims := slices.DeleteFunc(slices.Clone(candidates), func(j *engine.Job) bool { return !shareNode(j.Slots, slots) })
	for i := len(victims) - 1; i >= 0; i-- {
		t := c.Try()
		for k, j := range victims {
			if k != i {
				t.Release(j.Slots...)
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

// Restart preempts a job so that it loses all its progress.
func Restart(e *engine.Engine, j *engine.Job) {
	whole := j.Duration
	if j.Carried() {
		whole += j.Recorded().Done
	}
	e.Preempt(j, max(0, whole-j.Remaining(e.Now())))
}
