package decide

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// Ray's names for the resources that its rules single out.
const (
	CPU    = "CPU"
	GPU    = "GPU"
	Memory = "memory"
)

// Space is the sorted names of the resources that any node has.
type Space []string

// NewSpace returns the Space that covers the given resource maps.
func NewSpace(resources ...map[string]float64) Space {
	var names []string
	for _, r := range resources {
		names = slices.AppendSeq(names, maps.Keys(r))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Index returns the position of a resource in a Vector, or -1.
func (sp Space) Index(name string) int { return slices.Index(sp, name) }

// Vector holds an amount of each resource of a Space, with memory in bytes. An
// amount may be Absent, or +Inf for a resource that never runs out.
type Vector []float64

// Absent marks a resource that a node does not report. Nothing fits in it, as
// with 0, but Ray's rules tell the two apart.
const Absent = -1

// Vector converts a resource map, all of whose names must be in the Space.
func (sp Space) Vector(resources map[string]float64) Vector {
	v := make(Vector, len(sp))
	for i, name := range sp {
		amount, ok := resources[name]
		if !ok {
			amount = Absent
		}
		v[i] = amount
	}
	return v
}

// ResourceSet has a bit for each of the first 64 resources of a Space. It says nothing of any others.
type ResourceSet uint64

// AllResources is the set that lacks none.
const AllResources = ^ResourceSet(0)

// Lacking returns the resources of which there is nothing.
func (v Vector) Lacking() (set ResourceSet) {
	for i, amount := range v {
		if amount <= 0 {
			set |= 1 << i
		}
	}
	return set
}

// Need is an amount of one resource.
type Need struct {
	Name   string
	Amount float64
	index  int     // in the Space, or -1 if no node has the resource
	exact  float64 // Amount as a whole number of the cluster's units
}

// unit is a way to count resources.
type unit int

const (
	asRay     unit = iota // as in Need.Amount
	asCluster             // in the cluster's own units, which are whole numbers
	units
)

// Bundle is resources that must come from one node. Make one with Space.Bundle.
type Bundle struct {
	// asks is the Needs as a Vector, with 0 for the rest. It is nil if no node has one of them.
	asks [units]Vector

	Needs []Need // sorted by name
	// Allowed marks, by type, where the bundle may run. Nil allows all.
	Allowed []bool
	// Company is, by type, how many bundles a node must hold before it takes this one, in a
	// Situation that is Guarded. Nil asks for none. Only Cheapest reads it.
	Company []uint8
	// Preference ranks, by type, the label selector that the type meets; higher
	// is better. It is nil for a bundle without selectors.
	Preference []int
	// Conditions is the length of the bundle's first label selector.
	Conditions int
	// Tag is the caller's, to know the bundle by in a Decision. No rule reads it.
	Tag int

	sum      float64
	asked    ResourceSet
	namesGPU bool
}

// Bundle returns a bundle that may run on any type.
func (sp Space) Bundle(resources map[string]float64) *Bundle {
	b := &Bundle{}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		b.Needs = append(b.Needs, Need{name, resources[name], sp.Index(name), exact(name, resources[name])})
		b.sum += resources[name]
		b.namesGPU = b.namesGPU || name == GPU
	}
	for _, n := range b.Needs {
		if n.exact > 0 && n.index >= 0 {
			b.asked |= 1 << n.index
		}
	}
	b.asks[asRay] = sp.spell(b.Needs, func(n Need) float64 { return n.Amount })
	b.asks[asCluster] = sp.spell(b.Needs, func(n Need) float64 { return n.exact })
	return b
}

// spell returns needs as a Vector, or nil if they ask for a resource outside the Space.
func (sp Space) spell(needs []Need, amount func(Need) float64) Vector {
	ask := make(Vector, len(sp))
	for _, n := range needs {
		switch {
		case amount(n) <= 0:
		case n.index < 0:
			return nil
		default:
			ask[n.index] = amount(n)
		}
	}
	return ask
}

// meets reports whether left is enough for ask.
func meets(left, ask Vector) bool {
	for i, amount := range ask {
		if amount > left[i] && amount > 0 {
			return false
		}
	}
	return true
}

// Asks returns the resources of which the bundle needs some.
func (b *Bundle) Asks() ResourceSet { return b.asked }

// Resources returns the bundle as a resource map.
func (b *Bundle) Resources() map[string]float64 {
	r := make(map[string]float64, len(b.Needs))
	for _, n := range b.Needs {
		r[n.Name] = n.Amount
	}
	return r
}

// String reads as in "4 CPU, 1 GPU, 16 GiB".
func (b *Bundle) String() string {
	parts := make([]string, len(b.Needs))
	for i, n := range b.Needs {
		parts[i] = quantity(n.Name, n.Amount)
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func quantity(name string, amount float64) string {
	if name == Memory {
		return model.Bytes(amount).String()
	}
	return strconv.FormatFloat(amount, 'g', 10, 64) + " " + name
}

func (b *Bundle) barredFrom(typ int) bool { return b.Allowed != nil && !b.Allowed[typ] }

// lacks returns the position in Needs of the first that left cannot meet, or -1.
func (b *Bundle) lacks(left Vector) int {
	for i := range b.Needs {
		if n := &b.Needs[i]; n.Amount > 0 && (n.index < 0 || n.Amount > left[n.index]) {
			return i
		}
	}
	return -1
}

// Fits reports whether a node of the given type, with left free, can take the bundle.
func (b *Bundle) Fits(typ int, left Vector) bool {
	return !b.barredFrom(typ) && b.asks[asRay] != nil && meets(left, b.asks[asRay])
}

// Copies returns how many such bundles, up to most, Ray would put in left.
func (b *Bundle) Copies(typ int, left Vector, most int) int {
	return b.takeFrom(typ, slices.Clone(left), most)
}

// takeFrom subtracts up to most bundles from left and returns how many. The
// result is that of subtracting one at a time, rounding included.
func (b *Bundle) takeFrom(typ int, left Vector, most int) int {
	if most == 0 || !b.Fits(typ, left) {
		return 0
	}
	return takeUpTo(left, b.asks[asRay], most)
}

// takeUpTo takes ask from left at least once, which must fit, and returns how many times.
func takeUpTo(left, ask Vector, most int) int {
	for i := 0; i < len(ask) && most > 1; i++ {
		if ask[i] > 0 {
			most, _ = subtract(left[i], ask[i], most)
		}
	}
	deduct(left, ask, most)
	return most
}

// deduct takes ask from left count times, which must fit.
func deduct(left, ask Vector, count int) {
	if count == 1 {
		for i, amount := range ask {
			left[i] -= amount
		}
		return
	}
	for i, amount := range ask {
		if amount > 0 {
			_, left[i] = subtract(left[i], amount, count)
		}
	}
}

// subtract takes amount from left while it fits, at most most times.
func subtract(left, amount float64, most int) (times int, rest float64) {
	switch {
	case math.IsInf(left, 1):
		return most, left
	case most > 1 && left < 1<<53 && left == math.Trunc(left) && amount == math.Trunc(amount):
		times = int(min(int64(most), int64(left)/int64(amount)))
		return times, left - float64(float64(times)*amount)
	}
	for ; times < most && amount <= left; times++ {
		left -= amount
	}
	return times, left
}

// Compare orders bundles by their (name, amount) pairs.
func Compare(a, b *Bundle) int {
	return slices.CompareFunc(a.Needs, b.Needs, func(x, y Need) int {
		return cmp.Or(strings.Compare(x.Name, y.Name), cmp.Compare(x.Amount, y.Amount))
	})
}

// Shape stands for Count equal bundles in a row.
type Shape struct {
	*Bundle
	Count int
}

// bigFirst is the order in which both of Ray's autoscalers pack.
func bigFirst(a, b Shape) int {
	switch {
	case len(a.Needs) != len(b.Needs):
		return len(b.Needs) - len(a.Needs)
	case a.sum != b.sum:
		return cmp.Compare(b.sum, a.sum)
	}
	return Compare(b.Bundle, a.Bundle)
}

// sorted returns a copy of list in the given stable order, without empty shapes.
func sorted(list []Shape, order func(a, b Shape) int) []Shape {
	list = compact(slices.Clone(list))
	slices.SortStableFunc(list, order)
	return list
}

func compact(list []Shape) []Shape {
	return slices.DeleteFunc(list, func(s Shape) bool { return s.Count == 0 })
}

func total(list []Shape) int {
	n := 0
	for _, s := range list {
		n += s.Count
	}
	return n
}

// Describe writes shapes as in "64 x (1 CPU) + 2 x (1 GPU)".
func Describe(list []Shape) string {
	const maxListed = 6
	var parts []string
	for _, s := range list[:min(len(list), maxListed)] {
		parts = append(parts, strconv.Itoa(s.Count)+" x ("+s.String()+")")
	}
	if len(list) > maxListed {
		parts = append(parts, strconv.Itoa(total(list[maxListed:]))+" more")
	}
	return strings.Join(parts, " + ")
}

// Group is Count equal placement groups in a row. Make one with Space.Group.
type Group struct {
	Strategy model.Strategy
	Bundles  []Shape
	Count    int

	summed *Bundle // of a STRICT_PACK group
}

// Group returns one placement group, of at least one bundle.
func (sp Space) Group(strategy model.Strategy, bundles []Shape) Group {
	g := Group{Strategy: strategy, Bundles: bundles, Count: 1}
	if strategy != model.StrictPack {
		return g
	}
	sum := map[string]float64{}
	for _, s := range bundles {
		for _, n := range s.Needs {
			amount := sum[n.Name]
			for range s.Count { // one at a time, to round as Ray does
				amount += n.Amount
			}
			sum[n.Name] = amount
		}
	}
	g.summed = sp.Bundle(sum)
	first := bundles[0] // the bundles of one request have the same selectors
	g.summed.Preference, g.summed.Conditions = first.Preference, first.Conditions
	g.summed.Tag = first.Tag
	for typ := range first.Allowed {
		barred := slices.ContainsFunc(bundles, func(s Shape) bool { return s.barredFrom(typ) })
		g.summed.Allowed = append(g.summed.Allowed, !barred)
	}
	return g
}

// Units returns what one such group needs, with a STRICT_PACK group as one bundle.
func (g *Group) Units() []Shape {
	if g.summed != nil {
		return []Shape{{g.summed, 1}}
	}
	return g.Bundles
}
