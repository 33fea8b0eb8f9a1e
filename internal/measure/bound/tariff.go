package bound

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// resource is CPU, memory, GPU or a named one.
type resource struct {
	kind kind
	name string
}

type kind uint8

const (
	cpu kind = iota
	memory
	gpu
	named
)

var plainResources = []resource{{kind: cpu}, {kind: memory}, {kind: gpu}}

func (r resource) in(all *model.Resources) int64 {
	switch r.kind {
	case cpu:
		return int64(all.CPU)
	case memory:
		return int64(all.Memory)
	case gpu:
		return int64(all.GPU)
	}
	for _, n := range all.Named {
		if n.Name == r.name {
			return int64(n.Amount)
		}
	}
	return 0
}

// measure gives each bundle a part of a node, such that those of one node add up to at most 1.
type measure struct {
	resource
	capacity int64
	// places, if not 0, rounds parts so that a bundle of which only that many fit takes a whole place, and smaller
	// ones pay less for it. This is the dual feasible function of Fekete and Schepers.
	places int64
}

func (m *measure) of(w *Work) float64 {
	if w.Alone {
		return 1
	}
	amount := m.in(&w.Resources)
	if scaled := (m.places + 1) * amount; m.places > 0 && scaled%m.capacity != 0 {
		return float64(scaled/m.capacity) / float64(m.places)
	}
	return float64(amount) / float64(m.capacity)
}

// tariff shares out the price of one type.
type tariff struct {
	*Type
	position int
	measures []measure
	// shares adds up to 1. It has one for each measure, and last the share that is charged to the committed hours.
	shares []float64
}

// Rounding is tried for this many sizes of each resource, and only where few enough fit for it to matter.
const roundedSizes, maxPlaces = 2, 32

func newTariff(position int, t *Type, sample []Work) tariff {
	f := tariff{Type: t, position: position}
	resources := slices.Clone(plainResources)
	for _, n := range t.Resources.Named {
		resources = append(resources, resource{named, n.Name})
	}
	for _, r := range resources {
		capacity := r.in(&t.Resources)
		if capacity > 0 && capacity < model.Unlimited {
			f.addMeasures(measure{resource: r, capacity: capacity}, sample)
		}
	}
	f.shares = slices.Repeat([]float64{1 / float64(len(f.measures)+1)}, len(f.measures)+1)
	return f
}

func (f *tariff) addMeasures(plain measure, sample []Work) {
	most := len(f.measures) + 1 + roundedSizes
	f.measures = append(f.measures, plain)
	for i := 0; i < len(sample) && len(f.measures) < most; i++ {
		amount := plain.in(&sample[i].Resources)
		if amount == 0 || plain.capacity%amount == 0 || sample[i].Speed(f.position) == 0 {
			continue
		}
		rounded := plain
		rounded.places = plain.capacity / amount
		if rounded.places <= maxPlaces && !slices.Contains(f.measures, rounded) {
			f.measures = append(f.measures, rounded)
		}
	}
}

// taken appends the node-hours that some work takes by each share. It appends nothing if the work cannot run here.
func (f *tariff) taken(hours []float64, w *Work) []float64 {
	speed := w.Speed(f.position)
	if speed == 0 {
		return hours
	}
	for i := range f.measures {
		hours = append(hours, f.measures[i].of(w)*w.Hours/speed)
	}
	return append(hours, 0)
}

// owed returns the dollars for what taken gave.
func (f *tariff) owed(taken []float64) float64 {
	sum := 0.0
	for i, hours := range taken {
		sum += float64(hours * f.shares[i])
	}
	return float64(sum * float64(f.PerHour))
}

// standing returns the dollars that are charged to the committed hours.
func (f *tariff) standing() float64 {
	return float64(f.shares[len(f.measures)] * f.Committed * float64(f.PerHour))
}
