package easy

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// outlook is one queue's nodes as they will be when its first job can start: the running jobs are gone, in the order of
// their expected ends, up to the one that makes room. It is kept from pass to pass, and moved only as far as need be.
type outlook struct {
	mirror *cluster.Mirror
	pool   *cluster.Pool

	holdings map[engine.Index]*holding
	fresh    []*holding          // in neither heap yet
	gone     heap.Heap[*holding] // from the mirror; the last to end comes first
	staying  heap.Heap[*holding] // the first to end comes first

	shape   *cluster.Shape // of the first job
	monitor *cluster.Monitor
	// slots is where first fit would put the job, if settled. A change that does not bear on it leaves them so.
	slots   []cluster.Slot
	settled bool
	// changes counts the jobs that have started since the outlook was last needed.
	changes int
}

// holding is a running job.
type holding struct {
	end             model.Time // by its estimate
	generation      uint64
	slots           []cluster.Slot
	stays, hasEnded bool
}

func isRunning(item *heap.Item[*holding]) bool { return !item.Value.hasEnded }

// first returns the top of a heap, or nil.
func first(h *heap.Heap[*holding]) *holding {
	for len(*h) > 0 {
		if top := (*h)[0].Value; !top.hasEnded {
			return top
		}
		h.Pop()
	}
	return nil
}

func newOutlook(c *cluster.Cluster, pool *cluster.Pool) *outlook {
	return &outlook{mirror: c.Mirror(), pool: pool, holdings: map[engine.Index]*holding{}}
}

func (o *outlook) add(v engine.View, j *engine.Job, end model.Time) {
	inPool := func(s cluster.Slot) bool { return o.pool.Has[v.Inventory().Nodes[s.Node].Group.ID] }
	if slices.ContainsFunc(j.Slots(), inPool) {
		h := &holding{end: end, generation: j.Generation(), slots: slices.Clone(j.Slots())}
		o.holdings[j.Index()] = h
		o.fresh = append(o.fresh, h)
		o.changes++
	}
}

func (o *outlook) remove(j *engine.Job) {
	h := o.holdings[j.Index()]
	if h == nil {
		return
	}
	delete(o.holdings, j.Index())
	if h == first(&o.gone) {
		o.settled = false
	}
	h.hasEnded = true
	if h.stays {
		o.release(h)
	}
}

func (o *outlook) release(h *holding) {
	h.stays = false
	o.mirror.Release(h.slots)
	o.notice(h)
}

func (o *outlook) take(h *holding) {
	h.stays = true
	o.notice(h)
	o.mirror.Take(h.slots)
}

// notice is given a holding while its slots are free.
func (o *outlook) notice(h *holding) {
	o.settled = o.settled && !schedule.CouldHelp(o.mirror.Cluster, h.slots, o.shape)
}

func (o *outlook) pushGone(h *holding)    { o.gone.Push(-int64(h.end), ^h.generation, h) }
func (o *outlook) pushStaying(h *holding) { o.staying.Push(int64(h.end), h.generation, h) }

// earliestStart returns when a shape is expected to fit, which is in the
// past if the jobs in its way have overrun, or Never if no end would make room.
func (o *outlook) earliestStart(shape *cluster.Shape) model.Time {
	o.catchUp(shape)
	if !o.settled {
		o.settle()
	}
	switch last := first(&o.gone); {
	case o.slots == nil:
		return model.Never
	case last != nil:
		return last.end
	}
	return 0
}

func (o *outlook) catchUp(shape *cluster.Shape) {
	o.changes = 0
	states := o.mirror.StateChanges
	o.mirror.FollowNodes()
	o.settled = o.settled && shape == o.shape && states == o.mirror.StateChanges
	if shape != o.shape {
		if o.monitor != nil {
			o.monitor.Stop()
		}
		o.shape, o.monitor = shape, o.mirror.Monitor(shape, nil)
	}
	for _, h := range o.fresh {
		last := first(&o.gone)
		switch {
		case h.hasEnded:
		case last != nil && (h.end < last.end || h.end == last.end && h.generation < last.generation):
			o.pushGone(h)
		default:
			o.take(h)
			o.pushStaying(h)
			o.settled = o.settled && o.slots != nil
		}
	}
	o.fresh = o.fresh[:0]
	if len(o.gone)+len(o.staying) > 2*len(o.holdings)+64 {
		o.gone.Keep(isRunning)
		o.staying.Keep(isRunning)
	}
}

func (o *outlook) fits() bool {
	o.mirror.SettleFits()
	return o.monitor.Fits()
}

// settle brings jobs back while the shape fits, and then lets them go until it does.
func (o *outlook) settle() {
	for o.fits() && first(&o.gone) != nil {
		h := o.gone.Pop().Value
		o.take(h)
		o.pushStaying(h)
	}
	for !o.fits() && first(&o.staying) != nil && first(&o.staying).end < model.Never {
		h := o.staying.Pop().Value
		o.release(h)
		o.pushGone(h)
	}
	o.slots, o.settled = slices.Clone(o.mirror.FirstFit().Place(o.shape)), true
}

// at opens a what-if in which all the jobs that are expected to end by an instant have.
func (o *outlook) at(when model.Time) cluster.WhatIf {
	t := o.mirror.Try()
	var ending []*holding
	for first(&o.staying) != nil && first(&o.staying).end <= when {
		ending = append(ending, o.staying.Pop().Value)
	}
	for _, h := range ending {
		t.Release(h.slots...)
		o.pushStaying(h)
	}
	return t
}
