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

// Numbered returns stream n of a family, such as one for each trial. It is for
// draws that must not depend on the order in which things happen.
func (s Seed) Numbered(family string, n int) *rand.Rand {
	mix := func(x uint64) uint64 { // the SplitMix64 finaliser
		x += 0x9e3779b97f4a7c15
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		return x ^ x>>31
	}
	state := mix(uint64(s))
	for i := range len(family) {
		state = mix(state ^ uint64(family[i]))
	}
	return rand.New(rand.NewPCG(state, mix(state^uint64(n))))
}
