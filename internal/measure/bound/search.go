package bound

import (
	"math"
	"slices"
)

// search climbs towards the best tariffs for a sample of the work. In each step the work goes to the types where it
// owes least, and each type moves its price to the measures that this uses most. It uses only arithmetic that
// rounds alike on every machine.
type search struct {
	tariffs []tariff
	options [][]option  // by work
	used    [][]float64 // node-hours, by type and share
}

// option is one type for one size of bundle.
type option struct {
	typ   int
	taken []float64
	owed  float64
	pull  float64 // in proportion to the work that it gets
}

// improve leaves the tariffs at the best that it finds.
func improve(tariffs []tariff, sample []Work) {
	const stages, stepsPerStage = 8, 20
	s := newSearch(tariffs, sample)
	best, bestShares := -1.0, make([][]float64, len(tariffs))
	for stage := range stages {
		for range stepsPerStage {
			if bound := s.assign(stage + 2); bound > best {
				best = bound
				for typ := range tariffs {
					bestShares[typ] = append(bestShares[typ][:0], tariffs[typ].shares...)
				}
			}
			s.shift(1 / math.Sqrt(float64(int(1)<<stage)))
		}
	}
	for typ := range tariffs {
		tariffs[typ].shares = bestShares[typ]
	}
}

func newSearch(tariffs []tariff, sample []Work) *search {
	s := &search{tariffs: tariffs}
	for typ := range tariffs {
		s.used = append(s.used, make([]float64, len(tariffs[typ].shares)))
	}
	for i := range sample {
		var options []option
		for typ := range tariffs {
			if taken := tariffs[typ].taken(nil, &sample[i]); taken != nil {
				options = append(options, option{typ: typ, taken: taken})
			}
		}
		if options != nil {
			s.options = append(s.options, options)
		}
	}
	return s
}

// assign sets used, and returns the bound of the present tariffs. A type that asks x times
// the least gets 1/x of the work of the cheapest, squared sharpness times.
func (s *search) assign(sharpness int) (bound float64) {
	for typ, used := range s.used {
		clear(used)
		used[len(used)-1] = s.tariffs[typ].Committed
		bound += s.tariffs[typ].standing()
	}
	for _, options := range s.options {
		least := math.Inf(1)
		for i := range options {
			o := &options[i]
			o.owed = s.tariffs[o.typ].owed(o.taken)
			least = min(least, o.owed)
		}
		bound += least
		if least > 0 {
			s.spread(options, least, sharpness)
		}
	}
	return bound
}

func (s *search) spread(options []option, least float64, sharpness int) {
	const negligible = 1e-12
	all := 0.0
	for i := range options {
		pull := least / options[i].owed
		for n := 0; n < sharpness && pull > negligible; n++ {
			pull *= pull
		}
		options[i].pull = pull
		all += pull
	}
	for _, o := range options {
		for i := 0; i < len(o.taken) && o.pull > negligible; i++ {
			s.used[o.typ][i] += o.taken[i] * o.pull / all
		}
	}
}

// shift takes up to a part of each share from the measures that are used less than the most.
func (s *search) shift(part float64) {
	const most = 0.75 // so that no share falls to 0, from which it could not come back
	for typ, used := range s.used {
		top, shares, all := slices.Max(used), s.tariffs[typ].shares, 0.0
		if top == 0 {
			continue
		}
		for i := range shares {
			shares[i] *= 1 - float64(most*part*(1-used[i]/top))
			all += shares[i]
		}
		for i := range shares {
			shares[i] /= all
		}
	}
}
