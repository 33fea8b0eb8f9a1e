package assemble

import (
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

const defaultLife = 5 * model.Year

// priceOwned gives a type that is bought the price of an hour of its life, and keeps its own price as the rent.
func (in *Inputs) priceOwned(t *model.NodeType) error {
	if t.Owned == nil {
		return nil
	}
	owned := *t.Owned
	switch {
	case owned.Purchase == nil && owned.Running == nil:
		return input.Errorf("node type %q has a life but no cost", t.Name).Fix("set nodes.%s.purchase_price", t.Name)
	case t.Max > 0:
		return input.Errorf("node type %q is bought, so an autoscaler cannot release it and stop paying", t.Name).
			Fix("give it a count and no max, and add another type with a price and a max for what is rented")
	}
	if owned.Life == 0 && owned.Purchase != nil {
		in.Notef("The purchase of %s is spread over 5 years; set nodes.%[1]s.life if it lasts otherwise.", t.Name)
	}
	if owned.Running == nil {
		in.Notef("%s costs nothing to run; set nodes.%[1]s.running_cost for a year's power, space and support.", t.Name)
	}
	if owned.Life == 0 {
		owned.Life = defaultLife
	}
	owned.Rent = t.Price
	t.Owned, t.Price = &owned, &model.Price{PerHour: owned.PerYear() / model.HoursPerYear}
	return nil
}
