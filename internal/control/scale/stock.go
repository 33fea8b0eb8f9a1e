package scale

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// outage is the latest period in which the autoscaler found a type sold out.
type outage struct {
	known bool
	until model.Time
}

// soldOutUntil returns when a group can next be launched, which may be now or Never.
func soldOutUntil(f engine.Fleet, g *cluster.Group) model.Time {
	at := f.Now() - f.Began()
	for {
		i := slices.IndexFunc(g.SoldOut, func(p model.Period) bool { return p.From <= at && at < p.To })
		if i < 0 {
			return min(f.Began()+at, model.Never)
		}
		at = g.SoldOut[i].To
	}
}

// inStock splits picks, whose memory it reuses, by whether the cloud has them.
func (c *Controller) inStock(f engine.Fleet, picks []decide.Pick) (available, refused []decide.Pick) {
	available = slices.DeleteFunc(picks, func(p decide.Pick) bool {
		if !c.Types[p.Type].SoldOut {
			return false
		}
		refused = append(refused, p)
		c.awaitStock(f, c.cluster.Groups[p.Type])
		return true
	})
	return available, refused
}

// awaitStock sleeps until a sold-out group is back. Ray asks again every round,
// but only the first refusal tells it anything, so only that brings on a round.
func (c *Controller) awaitStock(f engine.Fleet, g *cluster.Group) {
	now := outage{true, soldOutUntil(f, g)}
	if c.outages[g.ID] == now {
		return
	}
	c.failed++
	c.outages[g.ID], c.Types[g.ID].Failure, c.unsettled = now, c.failed, true
	f.At(now.until, engine.WhileJobsWait, func() { c.unsettled = true })
}

// awaitsStock reports whether a type that was wanted is still to come back.
func (c *Controller) awaitsStock(f engine.Fleet) bool {
	return slices.ContainsFunc(c.outages, func(o outage) bool { return o.known && o.until > f.Now() && o.until < model.Never })
}
