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
	gpu     int            // position in a Vector, or -1
	left    Vector         // in exact units
	whole   model.Amount   // how many GPUs are wholly free
	slivers []model.Amount // the free share of each of the others

	guarded bool // bundles need their Company
	hasGPUs bool // so only bundles that take some begin its company
	company int
}

func newBin(sp Space, typ int, room Vector) bin {
	b := bin{typ: typ, gpu: sp.Index(GPU)}
	b.measure(sp, room)
	b.setDevices(nil)
	return b
}

// measure sets what is left, reusing b's memory.
func (b *bin) measure(sp Space, room Vector) {
	b.left = b.left[:0]
	for i, amount := range room {
		if amount > 0 {
			b.left = append(b.left, exact(sp[i], amount))
		} else {
			b.left = append(b.left, 0)
		}
	}
}

// setDevices copies the known devices. If that is nil, the GPUs left are taken to be as whole as can be.
func (b *bin) setDevices(known []model.Amount) {
	b.whole, b.slivers = 0, b.slivers[:0]
	for _, free := range known {
		b.addDevices(free)
	}
	if known == nil && b.gpu >= 0 {
		b.addDevices(model.Amount(b.left[b.gpu]))
	}
}

// addDevices adds free GPUs that are as whole as can be.
func (b *bin) addDevices(free model.Amount) {
	b.whole += free / model.One
	if sliver := free % model.One; sliver > 0 {
		b.slivers = append(b.slivers, sliver)
	}
}

// set makes b a copy of from, reusing b's memory.
func (b *bin) set(from *bin) {
	b.typ, b.gpu, b.whole = from.typ, from.gpu, from.whole
	b.guarded, b.hasGPUs, b.company = from.guarded, from.hasGPUs, from.company
	b.left = append(b.left[:0], from.left...)
	b.slivers = append(b.slivers[:0], from.slivers...)
}

func (b *bin) clone() (c bin) {
	c.set(b)
	return c
}

// room returns how many such bundles fit, up to most.
func (b *bin) room(bundle *Bundle, most int) int {
	ask := bundle.asks[asCluster]
	if most == 0 || ask == nil || bundle.barredFrom(b.typ) || !meets(b.left, ask) || b.shuns(bundle) {
		return 0
	}
	if b.gpu >= 0 && ask[b.gpu] > 0 {
		most = min(most, b.deviceRoom(model.Amount(ask[b.gpu])))
	}
	for i, amount := range ask {
		if amount > 0 && most > 1 {
			most, _ = subtract(b.left[i], amount, most)
		}
	}
	return most
}

// shuns reports whether a bundle lacks company here.
func (b *bin) shuns(bundle *Bundle) bool {
	return b.guarded && bundle.Company != nil && b.company < int(bundle.Company[b.typ])
}

func (b *bin) deviceRoom(ask model.Amount) int {
	if ask >= model.One {
		return int(b.whole / wholeDevices(ask))
	}
	shares := b.whole * (model.One / ask)
	for _, free := range b.slivers {
		shares += free / ask
	}
	return int(shares)
}

func wholeDevices(ask model.Amount) model.Amount { return (ask + model.One - 1) / model.One }

// take puts up to most bundles in the bin and returns how many.
func (b *bin) take(bundle *Bundle, most int) int {
	count := b.room(bundle, most)
	if count == 0 {
		return 0
	}
	ask := bundle.asks[asCluster]
	for i, amount := range ask {
		b.left[i] -= amount * float64(count)
	}
	if b.gpu >= 0 && ask[b.gpu] > 0 {
		b.takeDevices(model.Amount(ask[b.gpu]), count)
	}
	if b.company > 0 || !b.hasGPUs || ask[b.gpu] > 0 {
		b.company += count
	}
	return count
}

// takeDevices gives each share to the fullest device with room.
func (b *bin) takeDevices(ask model.Amount, count int) {
	shares := model.Amount(count)
	if ask >= model.One {
		b.whole -= wholeDevices(ask) * shares
		return
	}
	slices.Sort(b.slivers)
	for i := 0; shares > 0; i++ {
		if i == len(b.slivers) {
			b.whole--
			b.slivers = append(b.slivers, model.One)
		}
		here := min(shares, b.slivers[i]/ask)
		b.slivers[i] -= here * ask
		shares -= here
	}
}

// pack offers the bin the shapes of a list in turn, and reports each count that it
// took. If spread, it gets only one bundle.
func (b *bin) pack(work *sieve, spread bool, took func(at, n int)) {
	var few [16]int
	shunned := few[:0] // they get another turn when the others have come
	for at := range work.fitting(b.typ, b.left) {
		s := work.list[at]
		if b.shuns(s.Bundle) {
			shunned = append(shunned, at)
			continue
		}
		if spread {
			s.Count = 1
		}
		n := b.take(s.Bundle, s.Count)
		if n == 0 { // its GPUs are free, but not on the devices that it needs
			continue
		}
		took(at, n)
		if spread {
			return
		}
	}
	for i := 0; i < len(shunned) && !spread; i++ {
		s := work.list[shunned[i]]
		if n := b.take(s.Bundle, s.Count); n > 0 {
			took(shunned[i], n)
		}
	}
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
