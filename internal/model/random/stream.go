// Package random hands each component its own seeded stream, so that a change
// in how many numbers one draws never shifts what another sees.
package random

import (
	"hash/fnv"
	"math/rand/v2"
)

// Seed selects one of a scenario's possible histories.
type Seed uint64

// Stream returns the stream of the named component. Equal seeds and names give
// equal streams.
func (s Seed) Stream(component string) *rand.Rand {
	name := fnv.New64a()
	_, _ = name.Write([]byte(component)) // a hash never fails
	// Neighbouring seeds are common, and PCG mixes them poorly at first.
	const golden = 0x9e3779b97f4a7c15
	return rand.New(rand.NewPCG(uint64(s)*golden+1, name.Sum64()))
}
