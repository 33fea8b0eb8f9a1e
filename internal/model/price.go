package model

import "fmt"

// Dollars is money in US dollars.
type Dollars float64

// Price is what a node costs an hour.
type Price struct {
	PerHour Dollars
	// Source says where a built-in price came from, with its date. It is empty
	// for a price that the user gave.
	Source    string
	Estimated bool
	// Minimum is the shortest life that a node is billed for.
	Minimum Time `json:",omitzero"`
	// OtherMarket is the built-in spot price of an on-demand node, or the reverse.
	// It is nil if unknown.
	OtherMarket *Price
}

// String lets equal prices print alike, whatever their addresses.
func (p *Price) String() string {
	if p == nil {
		return "no price"
	}
	return fmt.Sprintf("$%v an hour %s", p.PerHour, p.Source)
}

// Add adds the price of count parts, such as attached GPUs, in both markets. The
// sum is nil if either price is.
func (p *Price) Add(part *Price, count int) *Price {
	if p == nil || part == nil {
		return nil
	}
	sum := *p
	sum.PerHour += Dollars(float64(part.PerHour) * float64(count))
	sum.OtherMarket = p.OtherMarket.Add(part.OtherMarket, count)
	return &sum
}

// HoursPerYear turns a price for an hour into one for a Year.
const HoursPerYear = Dollars(Year / Hour)

// Ownership is what one node that is bought costs. It is never changed.
type Ownership struct {
	// Purchase is paid once, and Running every year. Each is nil if it was not given.
	Purchase, Running *Dollars
	// Life is the time over which the purchase is spread evenly, with no interest and no value left.
	Life Time
	// Rent is what such a node would cost to rent, or nil.
	Rent *Price
}

// PerYear returns the cost of a year of the node's life.
func (o *Ownership) PerYear() (cost Dollars) {
	if o.Purchase != nil {
		cost += *o.Purchase * Dollars(Year) / Dollars(o.Life)
	}
	if o.Running != nil {
		cost += *o.Running
	}
	return cost
}

// Split returns the costs of one of several equal parts of the node. o may be nil.
func (o *Ownership) Split(parts int) *Ownership {
	if o == nil {
		return nil
	}
	part := func(whole *Dollars) *Dollars {
		if whole == nil {
			return nil
		}
		return new(*whole / Dollars(parts))
	}
	each := &Ownership{Purchase: part(o.Purchase), Running: part(o.Running), Life: o.Life}
	if o.Rent != nil {
		each.Rent = &Price{PerHour: *part(&o.Rent.PerHour)}
	}
	return each
}
