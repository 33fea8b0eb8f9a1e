package scale

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// explainWaits tells each class why it still waits, and notes the limits that bind.
func (c *Controller) explainWaits(f engine.Fleet, out outcome) {
	coming := make([]bool, len(c.Types))
	for _, g := range c.cluster.Groups {
		coming[g.ID] = g.Starting+c.queue.byType[g.ID] > 0
	}
	for i := range out.delayed[len(c.queue.picks):] { // v2's are its queue
		coming[out.delayed[i].Type] = true
	}
	c.explain(f, c.toReview(&out, coming), &out, coming)
	c.endReview()
	if len(out.delayed) > 0 {
		why := fmt.Sprintf("the launch rate, at an upscaling speed of %g", c.UpscalingSpeed)
		c.bind(f.Now(), why, out.delayed[0].Work)
	}
	if len(out.putOff) > 0 {
		c.bind(f.Now(), "running jobs were likely to make room soon", out.putOff[0].Work)
	}
	if out.unseen {
		c.bind(f.Now(), demandCap, c.waiting[0].describe)
	}
	for _, p := range out.refused {
		c.bind(f.Now(), decide.Obstacle{SoldOut: []int{p.Type}}.Why(&c.Situation), p.Work)
	}
	c.requestUnmet = out.RequestUnmet
	if out.RequestUnmet {
		c.bind(f.Now(), out.Obstacle(&c.Situation, c.Requested).Why(&c.Situation), func() string {
			return string(decide.ForRequest) + ": " + decide.Describe(c.Requested)
		})
	}
	c.endRound(f.Now())
	if c.anyStopped {
		c.liftGuard(f)
	}
}

var (
	demandCap = fmt.Sprintf("ray-v1 looks at only the first %d waiting bundles", decide.DemandCap)
	groupCap  = fmt.Sprintf("Ray reports only the first %d waiting placement groups", maxGroups)
)

// explain gives some classes their reasons, and counts each against the limit that stops it.
func (c *Controller) explain(f engine.Fleet, classes []*want, out *outcome, coming []bool) {
	stopped := c.newlyStopped[:0]
	c.anyStopped = false
	for _, w := range classes {
		if w.admitted == 0 {
			w.release()
			continue
		}
		helped := w.size.isHelped(coming, c.rounds)
		s := c.stopOf(f, w, out, helped)
		if c.Guarded && s.why != "" && w.needsCompany {
			c.anyStopped, s = true, stop{} // the next round tells whether anything else is in its way
		}
		if w.limit != nil && w.limit.why != s.why {
			w.release()
		}
		if w.limit == nil && s.why != "" {
			stopped = append(stopped, stoppedWant{w, s.why})
		}
		// A class has one cause: the one that most of its jobs have.
		if helped && c.futile < maxFutile && 2*w.unmet <= w.unit*w.admitted {
			s = stop{cause: model.NodeStarting}
		}
		if !w.explained || w.told != s {
			w.explained, w.told = true, s
			f.Explain(w.class, s.cause, s.why)
		}
	}
	// The journal names the oldest work that a limit stops.
	slices.SortFunc(stopped, func(a, b stoppedWant) int { return oldestFirst(a.want, b.want) })
	for _, w := range stopped {
		w.limit = c.bind(f.Now(), w.why, w.describe)
		w.limit.classes++
	}
	c.newlyStopped = stopped
}

// stoppedWant is a class and, in words, a limit that it is yet to be counted against.
type stoppedWant struct {
	*want
	why string
}

// release is for a class that its limit, if it has one, no longer stops.
func (w *want) release() {
	if w.limit != nil {
		w.limit.classes--
		w.limit = nil
	}
}

// isHelped reports whether a node that fits is on its way in a round. coming is by type.
func (s *size) isHelped(coming []bool, round uint64) bool {
	if s.helpedIn != round {
		s.helpedIn, s.helped = round, false
		for typ, fits := range s.fits {
			s.helped = s.helped || fits && coming[typ]
		}
	}
	return s.helped
}

// stop is what the engine is told of a class. It is zero if nothing is in the way.
type stop struct {
	cause model.Cause
	why   string
}

// stopOf returns what keeps nodes from being launched for a class.
func (c *Controller) stopOf(f engine.Fleet, w *want, out *outcome, helped bool) stop {
	switch {
	case c.futile >= maxFutile:
		return stop{why: "the autoscaler keeps launching and removing nodes that let no job start"}
	case !w.seen && w.isGroup:
		return stop{model.AutoscalerMax, groupCap}
	case !w.seen && out.unseen:
		return stop{model.AutoscalerMax, demandCap}
	case w.unmet == 0 && !helped && len(out.refused)+len(out.putOff) == 0 &&
		w.class.LacksRoom() && !f.Fits(w.class.Shape()):
		return stop{why: "the autoscaler sees room that the work cannot use, " +
			"as Ray's does when it adds up shares of different GPUs"}
	case w.unmet == 0:
		return stop{}
	case len(w.soldOut) > 0:
		return c.stopAt(decide.Obstacle{SoldOut: w.soldOut})
	}
	s := w.size
	if s.stoppedIn != c.rounds {
		s.stoppedIn = c.rounds
		o := out.Obstacle(&c.Situation, s.units)
		o.Full = slices.DeleteFunc(o.Full, func(typ int) bool { return c.cluster.Groups[typ].Max == 0 })
		same := o.ClusterMax == s.obstacle.ClusterMax &&
			slices.Equal(o.Full, s.obstacle.Full) && slices.Equal(o.SoldOut, s.obstacle.SoldOut)
		if !same || s.stop.why == "" {
			s.obstacle, s.stop = o, c.stopAt(o)
		}
	}
	return s.stop
}

func (c *Controller) stopAt(o decide.Obstacle) stop {
	s := stop{why: o.Why(&c.Situation)}
	switch {
	case len(o.SoldOut) > 0:
		s.cause = model.SoldOut
	case o.ClusterMax || len(o.Full) > 0:
		s.cause = model.AutoscalerMax
	}
	return s
}

func (w *want) describe() string {
	if w.isGroup {
		return fmt.Sprintf("%d x %s", w.class.Admitted(), &w.group)
	}
	return decide.Describe([]decide.Shape{{Bundle: w.bundle, Count: w.class.Admitted()}})
}
