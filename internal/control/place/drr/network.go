package drr

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// network is a dense net with tanh between its layers. Its parameters are one
// flat slice, so that a gradient is a slice of the same length.
type network struct {
	Sizes []int `json:"sizes"`
	// Params holds, layer by layer, each unit's weights and then its bias.
	Params []float64 `json:"params"`
}

func paramCount(sizes []int) (n int) {
	for l := 1; l < len(sizes); l++ {
		n += sizes[l] * (sizes[l-1] + 1)
	}
	return n
}

func newNetwork(rng *rand.Rand, sizes ...int) *network {
	n := &network{Sizes: sizes}
	for l := 1; l < len(sizes); l++ {
		for range sizes[l] {
			for range sizes[l-1] {
				n.Params = append(n.Params, rng.NormFloat64()/math.Sqrt(float64(sizes[l-1])))
			}
			n.Params = append(n.Params, 0)
		}
	}
	return n
}

// tape is the values of every layer in one forward pass, and room for the
// backward pass over it.
type tape struct {
	values, deltas [][]float64
}

func (n *network) newTape() *tape {
	t := &tape{}
	for _, size := range n.Sizes {
		t.values, t.deltas = append(t.values, make([]float64, size)), append(t.deltas, make([]float64, size))
	}
	return t
}

// forward returns the outputs for an input. They live in the tape.
func (n *network) forward(t *tape, input []float64) []float64 {
	copy(t.values[0], input)
	p, last := n.Params, len(n.Sizes)-1
	for l := 1; l <= last; l++ {
		in, out := t.values[l-1], t.values[l]
		for unit := range out {
			out[unit] = floats.Dot(p[:len(in)], in) + p[len(in)]
			p = p[len(in)+1:]
		}
		if l < last {
			for unit, x := range out {
				out[unit] = tanh(x)
			}
		}
	}
	return t.values[last]
}

// tanh needs one exponential, where math.Tanh takes twice as long to be exact
// near 0, which a score has no use for.
func tanh(x float64) float64 { return 1 - 2/(math.Exp(2*x)+1) }

// backward adds to grad the gradient of a loss, given its derivatives by the
// outputs of the tape's forward pass.
func (n *network) backward(t *tape, byOutput, grad []float64) {
	last := len(n.Sizes) - 1
	copy(t.deltas[last], byOutput)
	end := len(n.Params)
	for l := last; l >= 1; l-- {
		in, below := t.values[l-1], t.deltas[l-1]
		at := end - n.Sizes[l]*(len(in)+1)
		end = at
		clear(below)
		for _, delta := range t.deltas[l] {
			floats.AddScaled(grad[at:at+len(in)], delta, in)
			grad[at+len(in)] += delta
			if l > 1 {
				floats.AddScaled(below, delta, n.Params[at:at+len(in)])
			}
			at += len(in) + 1
		}
		for i, value := range in {
			below[i] *= 1 - value*value
		}
	}
}

// adam is the optimiser of Kingma and Ba, with their default decay rates.
type adam struct {
	rate         float64
	mean, square []float64
	steps        float64
}

func newAdam(n *network, rate float64) *adam {
	return &adam{rate: rate, mean: make([]float64, len(n.Params)), square: make([]float64, len(n.Params))}
}

func (a *adam) step(params, grad []float64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	a.steps++
	rate := a.rate * math.Sqrt(1-math.Pow(beta2, a.steps)) / (1 - math.Pow(beta1, a.steps))
	for i, g := range grad {
		a.mean[i] += (1 - beta1) * (g - a.mean[i])
		a.square[i] += (1 - beta2) * (g*g - a.square[i])
		params[i] -= rate * a.mean[i] / (math.Sqrt(a.square[i]) + epsilon)
	}
}
