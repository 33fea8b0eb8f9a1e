package decide

import (
	"cmp"
	"fmt"
	"math"
)

// Score is how Ray ranks a node after filling it. Fields are compared in order
// and the larger wins.
type Score struct {
	// Labels is the rank of the label selector that the node meets (v2 only).
	Labels int
	// GPUUsed is 0 for a node with GPUs that the work does not ask for, else 1.
	GPUUsed int
	// Matching counts the node's resources that the work asks for.
	Matching int
	// Least and Mean are over the node's resources, of total × (used/total)³.
	Least, Mean float64
}

func (a *Score) compare(b *Score) int {
	switch {
	case a.Labels != b.Labels:
		return cmp.Compare(a.Labels, b.Labels)
	case a.GPUUsed != b.GPUUsed:
		return cmp.Compare(a.GPUUsed, b.GPUUsed)
	case a.Matching != b.Matching:
		return cmp.Compare(a.Matching, b.Matching)
	case a.Least != b.Least:
		return cmp.Compare(a.Least, b.Least)
	}
	return cmp.Compare(a.Mean, b.Mean)
}

func (a Score) String() string {
	s := fmt.Sprintf("(%d matching, least use %.4g, mean use %.4g", a.Matching, a.Least, a.Mean)
	if a.Labels > 0 {
		s += fmt.Sprintf(", label rank %d", a.Labels)
	}
	if a.GPUUsed == 0 {
		s += ", GPUs unused"
	}
	return s + ")"
}

// interest is the resources that some bundles ask for.
type interest struct {
	asked []bool // by position in the Space
	gpu   bool   // a bundle names GPU, even with amount 0
}

func (in *interest) add(b *Bundle) {
	in.gpu = in.gpu || b.namesGPU
	for i := range b.Needs {
		if n := &b.Needs[i]; n.Amount > 0 && n.index >= 0 {
			in.asked[n.index] = true
		}
	}
}

// score ranks a node that has left of total. Resources with a total below floor
// or absent from left are ignored; ok is false if that leaves none.
func (in *interest) score(total, left Vector, gpu int, floor float64) (s Score, ok bool) {
	if in.gpu || gpu < 0 || total[gpu] <= 0 {
		s.GPUUsed = 1
	}
	counted, sum := 0, 0.0
	for i, have := range total {
		if have <= 0 || have < floor {
			continue
		}
		if in.asked[i] {
			s.Matching++
		}
		ok = true
		if left[i] == Absent || math.IsInf(have, 1) {
			continue
		}
		use := float64(have * cube((have-left[i])/have))
		if counted == 0 || use < s.Least {
			s.Least = use
		}
		counted++
		sum += use
	}
	if counted > 0 {
		s.Mean = sum / float64(counted)
	}
	return s, ok
}

// cube rounds x³ once, as the C library's pow does for Ray; x*x*x rounds twice
// and breaks ties differently. The conversions forbid fusing on other processors.
func cube(x float64) float64 {
	square := float64(x * x)
	high := float64(square * x)
	return high + (math.FMA(square, x, -high) + float64(math.FMA(x, x, -square)*x))
}
