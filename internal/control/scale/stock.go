package scale

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// inStock splits picks, whose memory it reuses, by whether the cloud has them.
func (c *Controller) inStock(f engine.Fleet, picks []decide.Pick) (available, refused []decide.Pick) {
	available = picks[:0]
	for _, p := range picks {
		if c.Types[p.Type].SoldOut {
			refused = append(refused, p)
			c.awaitStock(f, c.cluster.Groups[p.Type])
		} else {
			available = append(available, p)
		}
	}
	return available, refused
}

// awaitStock sleeps until a sold-out group is back. Ray asks again every round,
// but only the first refusal tells it anything, so only that brings on a round.
func (c *Controller) awaitStock(f engine.Fleet, g *cluster.Group) {
	until := g.InStockAt(f.Now(), f.Began())
	if c.restock[g.ID] == until {
		return
	}
	c.restock[g.ID] = until
	c.failed++
	c.Types[g.ID].Failure = c.failed
	c.unsettled = true
	f.At(until, engine.WhileJobsWait, func() { c.unsettled = true })
}

// awaitsStock reports whether a type that was wanted is still to come back.
func (c *Controller) awaitsStock(f engine.Fleet) bool {
	return slices.ContainsFunc(c.restock, func(at model.Time) bool { return at > f.Now() && at < model.Never })
}
