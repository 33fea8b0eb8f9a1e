package decide

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// exact converts an amount to the cluster's own units, which are whole numbers.
func exact(name string, amount float64) float64 {
	if name == Memory {
		return math.Round(amount)
	}
	return math.Round(amount * float64(model.One))
}

// bin is a node as the cluster counts it: no rounding, and GPUs by device.
type bin struct {
	typ     int
	left    Vector // in exact units
	devices []model.Amount
}

func newBin(sp Space, typ int, room Vector) bin {
	b := bin{typ: typ, left: make(Vector, len(room))}
	b.measure(sp, room)
	return b
}

// measure sets what is left and, unless they are known, the devices.
func (b *bin) measure(sp Space, room Vector) {
	for i, amount := range room {
		if amount <= 0 {
			continue
		}
		b.left[i] = exact(sp[i], amount)
		if b.devices == nil && sp[i] == GPU {
			b.devices = make([]model.Amount, 0, int(amount)+1)
			for rest := model.Amount(b.left[i]); rest > 0; rest -= model.One {
				b.devices = append(b.devices, min(rest, model.One))
			}
		}
	}
}

// set makes b a copy of from, reusing b's memory.
func (b *bin) set(from *bin) {
	*b = bin{from.typ, append(b.left[:0], from.left...), append(b.devices[:0], from.devices...)}
}

func (b *bin) clone() (c bin) {
	c.set(b)
	return c
}

// room returns how many such bundles fit, up to most.
func (b *bin) room(bundle *Bundle, most int) int {
	if most == 0 || bundle.barredFrom(b.typ) {
		return 0
	}
	for _, n := range bundle.Needs {
		switch {
		case n.exact == 0:
			continue
		case n.index < 0 || n.exact > b.left[n.index]:
			return 0
		case n.Name == GPU:
			most = min(most, b.deviceRoom(model.Amount(n.exact)))
		}
		most, _ = subtract(b.left[n.index], n.exact, most)
	}
	return most
}

func (b *bin) deviceRoom(ask model.Amount) int {
	var n model.Amount
	for _, free := range b.devices {
		n += free / min(ask, model.One)
	}
	return int(n / wholeDevices(ask))
}

func wholeDevices(ask model.Amount) model.Amount { return (ask + model.One - 1) / model.One }

// take puts up to most bundles in the bin and returns how many.
func (b *bin) take(bundle *Bundle, most int) int {
	count := b.room(bundle, most)
	if count == 0 {
		return 0
	}
	for _, n := range bundle.Needs {
		if n.exact == 0 {
			continue
		}
		b.left[n.index] -= n.exact * float64(count)
		if n.Name == GPU { // each share goes to the fullest device with room
			ask := model.Amount(n.exact)
			each, shares := min(ask, model.One), wholeDevices(ask)*model.Amount(count)
			slices.Sort(b.devices)
			for i, free := range b.devices {
				here := min(shares, free/each)
				b.devices[i] -= here * each
				shares -= here
			}
		}
	}
	return count
}

// wants reports whether the bin has room for any bundle of the list.
func (b *bin) wants(list []Shape) bool {
	return slices.ContainsFunc(list, func(s Shape) bool { return b.room(s.Bundle, 1) > 0 })
}

// takeAll reports whether the bin took every bundle of the list.
func (b *bin) takeAll(list []Shape) bool {
	for _, s := range list {
		taken := b.take(s.Bundle, s.Count)
		if taken < s.Count {
			return false
		}
	}
	return true
}
