package karpenter

import (
	"fmt"

	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// stop is what the engine is told of a class. It is zero if nothing is in the way.
type stop struct {
	cause model.Cause
	why   string
}

// explainWaits tells each class why it still waits, and notes the limits that bind.
func (c *controller) explainWaits(f engine.Fleet, steps []plan.Step) {
	for i := range steps {
		s := &steps[i]
		if !s.IsPending() {
			continue
		}
		w := &c.classes[s.Tag]
		w.pods += s.Count
		switch {
		case s.Node == nil && s.Claim == nil:
			w.left, w.kind = w.left+s.Count, s.Kind
		case s.Claim != nil || !s.Node.Ready():
			w.coming += s.Count
		}
	}
	for _, w := range c.classes {
		var s stop
		if w.left > 0 {
			s = c.stopOf(w.kind)
			c.bindLimit(f.Now(), s.why, w)
		}
		// A class has one cause: the one that most of its jobs have. Part of a gang is no help to it.
		if w.coming > 0 && 2*w.left <= w.pods && w.pods-w.left >= w.pods/w.Admitted() {
			s = stop{cause: model.NodeStarting}
		}
		f.Explain(w.Class, s.cause, s.why)
	}
	c.endRound(f.Now())
}

// stopOf says what kept the last round from buying a node for some pods.
func (c *controller) stopOf(k *plan.Kind) stop {
	o := c.books.Obstacle(k)
	key := obstacle{o, c.books.Frozen, o.Absent != nil && c.isSoldOut(o.Absent)}
	s, known := c.stops[key]
	if !known {
		s = key.stop(c.maxWorkers)
		c.stops[key] = s
	}
	return s
}

type obstacle struct {
	plan.Obstacle
	frozen, soldOut bool
}

func (o obstacle) stop(maxWorkers int) stop {
	switch {
	case o.Pool == nil:
		return stop{why: "no NodePool has a type for it"}
	case o.frozen:
		return stop{model.AutoscalerMax, fmt.Sprintf("the cluster-wide max_workers of %d", maxWorkers)}
	case o.Limit != nil:
		return stop{model.AutoscalerMax, fmt.Sprintf("the limit of %v on NodePool %s", o.Limit, o.Pool.Name)}
	case o.soldOut:
		return stop{model.SoldOut, o.Absent.Name + " is sold out"}
	case o.Absent != nil:
		return stop{model.AutoscalerMax, fmt.Sprintf("the max of %d on %s", o.Absent.Max, o.Absent.Name)}
	}
	return stop{why: "too few types of NodePool " + o.Pool.Name + " hold it to meet the pool's minValues, " +
		"or none meets its last term of affinity"}
}
