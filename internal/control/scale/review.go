package scale

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
)

// This file picks the waiting classes whose reason a round may have changed. In a deep queue most are tasks that
// got no room at all, in this round as in the last. Such a class keeps its reason while the prospects stay the same.

// prospect is all that the reason of a class without room depends on, for one type.
type prospect struct {
	coming, soldOut bool
	planned, limit  int
}

// review is what the choice remembers from round to round.
type review struct {
	prospects []prospect     // by type; nil if the last round gave some class a reason that does not follow from them
	served    []decide.Shape // scratch: the tasks that got room, with how many of each did not
}

// toReview returns the classes to explain afresh, with their unmet worked out. coming is by type.
func (c *Controller) toReview(out *outcome, coming []bool) []*want {
	before := c.prospects
	c.prospects = c.prospectsAfter(out, coming)
	for i, w := range c.gangs[:len(c.Groups)] {
		w.seen, w.unmet = true, out.Stuck[i]*w.unit
	}
	if before != nil && slices.Equal(before, c.prospects) {
		inOrder := c.findServed(out.Unfulfilled)
		if inOrder {
			c.tallyServed()
			return c.unsure
		}
	}
	for _, w := range c.waiting {
		c.doubt(w)
	}
	c.tallyAll(out)
	return c.unsure
}

func (c *Controller) prospectsAfter(out *outcome, coming []bool) []prospect {
	if out.unseen || len(out.refused)+len(out.putOff) > 0 || out.Planned == nil || c.futile >= maxFutile {
		return nil
	}
	prospects := make([]prospect, len(c.Types))
	for typ := range prospects {
		prospects[typ] = prospect{coming[typ], c.Types[typ].SoldOut, out.Planned[typ], c.Limit(typ)}
	}
	return prospects
}

// findServed sets served, without a look at any bundle. It reports false if unfulfilled is
// anything but a part of Demands in their order.
func (c *Controller) findServed(unfulfilled []decide.Shape) bool {
	c.served = c.served[:0]
	for _, asked := range c.Demands {
		left := decide.Shape{Bundle: asked.Bundle}
		if len(unfulfilled) > 0 && unfulfilled[0].Bundle == asked.Bundle {
			left, unfulfilled = unfulfilled[0], unfulfilled[1:]
		}
		if left.Count != asked.Count {
			c.served = append(c.served, left)
		}
	}
	return len(unfulfilled) == 0
}

// tallyServed adds the served tasks to the unsure classes, and sets unmet for all the tasks among those.
func (c *Controller) tallyServed() {
	for _, w := range c.unsure {
		if !w.isGroup {
			w.unmet = w.admitted
		}
	}
	for _, left := range c.served {
		w := c.owner(left.Bundle)
		w.unmet = left.Count
		c.doubt(w)
	}
}

// tallyAll works out how much of each waiting class the round left without room, stuck groups aside.
func (c *Controller) tallyAll(out *outcome) {
	if out.unseen {
		for _, s := range c.Demands {
			c.owner(s.Bundle).seen = true
		}
	}
	for _, s := range out.Unfulfilled {
		c.owner(s.Bundle).unmet += s.Count
	}
	for _, p := range out.refused {
		for _, s := range p.Demand {
			if w := c.owner(s.Bundle); w != nil && w.admitted > 0 { // a queued pick may outlive its work
				w.unmet += s.Count
				if !slices.Contains(w.soldOut, p.Type) {
					w.soldOut = append(w.soldOut, p.Type)
				}
			}
		}
	}
}

// endReview wipes the round's tally. The tasks that got no room at all, and the classes that have left, are sure again.
func (c *Controller) endReview() {
	unsure := c.unsure[:0]
	for _, w := range c.unsure {
		w.isUnsure = w.admitted > 0 && (w.isGroup || w.unmet != w.admitted)
		if w.isUnsure {
			unsure = append(unsure, w)
		}
		w.seen, w.unmet = false, 0
		w.soldOut = w.soldOut[:0]
	}
	c.unsure = unsure
}
