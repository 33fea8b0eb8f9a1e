package model

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Amount is a quantity of CPUs, GPUs or a named resource, in 1/10,000.
type Amount int64

// One is one core, one GPU or one unit of a named resource.
const One Amount = 10_000

// Bytes is a quantity of memory.
type Bytes int64

// Units of Bytes.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// Unlimited is the CPU or memory of a node whose file does not state it. Such
// a node never runs out of that resource.
const Unlimited = 1 << 60

// Units converts a number of whole units to the nearest Amount.
func Units(n float64) Amount { return Amount(math.Round(n * float64(One))) }

// Float returns a in whole units.
func (a Amount) Float() float64 { return float64(a) / float64(One) }

func (a Amount) String() string { return strconv.FormatFloat(a.Float(), 'f', -1, 64) }

// String rounds to four digits in the largest binary unit that fits.
func (b Bytes) String() string {
	size, unit := float64(b), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB", "PiB"} {
		if size < 1024 {
			break
		}
		size, unit = size/1024, larger
	}
	return fmt.Sprintf("%.4g %s", size, unit)
}

// Named is an amount of a resource other than CPU, memory and GPU.
type Named struct {
	Name   string
	Amount Amount
}

// The named resources that stand for GPUs, as Slurm spells them.
const (
	// Shards and MPS count equal parts of all a node's GPUs.
	Shards = "gres/shard"
	MPS    = "gres/mps"
	// ModelPrefix and a model in lower case count the GPUs of that model, where a node has several.
	ModelPrefix = "gres/gpu:"
)

// CountsModel reports whether the resource is the GPUs of one model.
func (n Named) CountsModel() bool { return strings.HasPrefix(n.Name, ModelPrefix) }

// CountsShares reports whether the resource is parts of GPUs.
func (n Named) CountsShares() bool { return n.Name == Shards || n.Name == MPS }

// OfAnyModel returns r without its counts of the GPUs of single models.
func (r Resources) OfAnyModel() Resources {
	r.Named = slices.DeleteFunc(slices.Clone(r.Named), Named.CountsModel)
	return r
}

// Resources is what a node has or a bundle asks for. A bundle's GPU is either
// a whole number of devices or, below One, a share of a single device.
type Resources struct {
	CPU    Amount
	Memory Bytes
	GPU    Amount
	Named  []Named // sorted by name, no zero amounts; change it through WithNamed
}

// NamedAmount returns the amount of a named resource, or 0.
func (r Resources) NamedAmount(name string) Amount {
	for _, n := range r.Named {
		if n.Name == name {
			return n.Amount
		}
	}
	return 0
}

// WithNamed returns r with a named resource set, or removed if amount is 0.
func (r Resources) WithNamed(name string, amount Amount) Resources {
	r.Named = slices.DeleteFunc(slices.Clone(r.Named), func(n Named) bool { return n.Name == name })
	if amount != 0 {
		r.Named = append(r.Named, Named{name, amount})
		slices.SortFunc(r.Named, func(a, b Named) int { return strings.Compare(a.Name, b.Name) })
	}
	return r
}

// String lists what is not zero, as in "2 GPU, 16 CPU, 64 GiB".
func (r Resources) String() string {
	var parts []string
	if r.GPU > 0 {
		parts = append(parts, r.GPU.String()+" GPU")
	}
	if r.CPU > 0 && r.CPU != Unlimited {
		parts = append(parts, r.CPU.String()+" CPU")
	}
	if r.Memory > 0 && r.Memory != Unlimited {
		parts = append(parts, r.Memory.String())
	}
	for _, n := range r.Named {
		name := n.Name
		if n == (Named{Pods, One}) {
			name = "pod"
		}
		parts = append(parts, n.Amount.String()+" "+name)
	}
	if len(parts) == 0 {
		return "nothing"
	}
	return strings.Join(parts, ", ")
}
