package karpenter

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

const (
	nvidiaGPU        = "nvidia.com/gpu"
	amdGPU           = "amd.com/gpu"
	ephemeralStorage = "ephemeral-storage"
)

// DiskAmount turns a size into an amount of model.Disk.
func DiskAmount(size model.Bytes) model.Amount {
	return model.Units(float64(size) / float64(model.GiB))
}

// readAmount reads a quantity in the model's units for a resource: bytes of memory, and a model.Amount of any other.
func readAmount(resource, written string) (int64, error) {
	q, err := quantity.ParseAny(written)
	scale := float64(model.One)
	switch resource {
	case "memory":
		scale = 1
	case ephemeralStorage:
		scale /= float64(model.GiB)
	}
	return int64(math.Round(min(q.AsApproximateFloat64()*scale, model.Unlimited))), err
}

// readResources reads what a node has, or what is set aside on it.
func readResources(written map[string]scalar) (r model.Resources, err error) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		_, sizeErr := quantity.Parse(string(written[name]))
		amount, err := readAmount(name, string(written[name]))
		if err := cmp.Or(sizeErr, err); err != nil {
			return r, input.Errorf("%s: %v", name, err)
		}
		if name != "memory" {
			amount = min(amount, int64(plenty))
		}
		switch name {
		case "cpu":
			r.CPU = model.Amount(amount)
		case "memory":
			r.Memory = model.Bytes(amount)
		case nvidiaGPU, amdGPU:
			r.GPU += model.Amount(amount)
		case ephemeralStorage:
			r = r.WithNamed(model.Disk, model.Amount(amount))
		default:
			r = r.WithNamed(name, model.Amount(amount))
		}
	}
	return r, collect.CheckNodeGPU(r.GPU)
}

// plenty is an amount of a named resource that never runs out.
const plenty = 100_000_000 * model.One

// WithPlenty returns what a node has if it does not limit a named resource.
func WithPlenty(r model.Resources, name string) model.Resources { return r.WithNamed(name, plenty) }

// less returns what is left of r, which is never below nothing.
func less(r, taken model.Resources) model.Resources {
	r.CPU = max(0, r.CPU-taken.CPU)
	r.Memory = max(0, r.Memory-taken.Memory)
	r.GPU = max(0, r.GPU-taken.GPU) / model.One * model.One
	for _, n := range taken.Named {
		r = r.WithNamed(n.Name, max(0, r.NamedAmount(n.Name)-n.Amount))
	}
	return r
}
