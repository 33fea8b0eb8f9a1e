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
	c.tally(&out)
	coming := make([]bool, len(c.Types))
	for _, g := range c.cluster.Groups {
		coming[g.ID] = g.Starting+c.queue.byType[g.ID] > 0
	}
	for i := range out.delayed[len(c.queue.picks):] { // v2's are its queue
		coming[out.delayed[i].Type] = true
	}
	for _, w := range c.waiting {
		helped := false
		for typ, fits := range w.fits {
			helped = helped || fits && coming[typ]
		}
		cause, why := c.obstacle(f, w, &out, helped)
		if why != "" {
			c.bind(f.Now(), why, w.describe)
		}
		// A class has one cause: the one that most of its jobs have.
		if helped && c.futile < maxFutile && 2*w.unmet <= w.unit*w.class.Admitted() {
			cause, why = model.NodeStarting, ""
		}
		f.Explain(w.class, cause, why)
	}
	if len(out.delayed) > 0 {
		why := fmt.Sprintf("the launch rate, at an upscaling speed of %g", c.UpscalingSpeed)
		c.bind(f.Now(), why, out.delayed[0].Work)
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
}

var (
	demandCap = fmt.Sprintf("ray-v1 looks at only the first %d waiting bundles", decide.DemandCap)
	groupCap  = fmt.Sprintf("Ray reports only the first %d waiting placement groups", maxGroups)
)

// tally works out how much of each class the round left without room.
func (c *Controller) tally(out *outcome) {
	for _, s := range c.Demands {
		c.byBundle[s.Bundle].seen = true
	}
	for i, w := range c.groups {
		w.seen, w.unmet = true, out.Stuck[i]*w.unit
	}
	for _, s := range out.Unfulfilled {
		c.byBundle[s.Bundle].unmet += s.Count
	}
	for _, p := range out.refused {
		for _, s := range p.Demand {
			if w := c.byBundle[s.Bundle]; w != nil {
				w.unmet += s.Count
				if !slices.Contains(w.soldOut, p.Type) {
					w.soldOut = append(w.soldOut, p.Type)
				}
			}
		}
	}
}

// obstacle returns what keeps nodes from being launched for a class, if anything does.
func (c *Controller) obstacle(f engine.Fleet, w *want, out *outcome, helped bool) (model.Cause, string) {
	switch {
	case c.futile >= maxFutile:
		return 0, "the autoscaler keeps launching and removing nodes that let no job start"
	case !w.seen && w.isGroup:
		return model.AutoscalerMax, groupCap
	case !w.seen:
		return model.AutoscalerMax, demandCap
	case w.unmet == 0 && !helped && len(out.refused) == 0 && w.class.LacksRoom() && !f.Fits(w.class.Shape()):
		return 0, "the autoscaler sees room that the work cannot use, " +
			"as Ray's does when it adds up shares of different GPUs"
	case w.unmet == 0:
		return 0, ""
	}
	o := decide.Obstacle{SoldOut: w.soldOut}
	if len(w.soldOut) == 0 {
		o = out.Obstacle(&c.Situation, w.group.Units())
		o.Full = slices.DeleteFunc(o.Full, func(typ int) bool { return c.cluster.Groups[typ].Max == 0 })
	}
	same := o.ClusterMax == w.obstacle.ClusterMax &&
		slices.Equal(o.Full, w.obstacle.Full) && slices.Equal(o.SoldOut, w.obstacle.SoldOut)
	if !same || w.obstacleInWords == "" {
		w.obstacle, w.obstacleInWords = o, o.Why(&c.Situation)
	}
	switch {
	case len(o.SoldOut) > 0:
		return model.SoldOut, w.obstacleInWords
	case o.ClusterMax || len(o.Full) > 0:
		return model.AutoscalerMax, w.obstacleInWords
	}
	return 0, w.obstacleInWords
}

func (w *want) describe() string {
	if w.isGroup {
		return fmt.Sprintf("%d x %s", w.class.Admitted(), &w.group)
	}
	return decide.Describe([]decide.Shape{{Bundle: w.group.Bundles[0].Bundle, Count: w.class.Admitted()}})
}
