package drr

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// network is a dense net with tanh between its layers, as weights of version 1 hold it.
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

// newLayers returns room for the values of every layer in one forward pass.
func (n *network) newLayers() (layers [][]float64) {
	for _, size := range n.Sizes {
		layers = append(layers, make([]float64, size))
	}
	return layers
}

// forward returns the outputs for an input. They live in the last layer.
func (n *network) forward(layers [][]float64, input []float64) []float64 {
	copy(layers[0], input)
	p, last := n.Params, len(n.Sizes)-1
	for l := 1; l <= last; l++ {
		in, out := layers[l-1], layers[l]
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
	return layers[last]
}

// tanh needs one exponential, where math.Tanh takes twice as long to be exact
// near 0, which a score has no use for.
func tanh(x float64) float64 { return 1 - 2/(math.Exp(2*x)+1) }
