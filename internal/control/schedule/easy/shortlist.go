package easy

import (
	"math/bits"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// shortlist is the jobs of one class in order of arrival. It finds the first
// that is short enough without visiting the others, through a tree of minima.
type shortlist struct {
	jobs  []listed
	least []model.Time // node i covers 2i and 2i+1; the second half are the jobs
}

type listed struct {
	engine.Ref
	estimate model.Time
}

const absent = 2 * model.Never

func (s *shortlist) add(job engine.Ref, estimate model.Time) {
	if len(s.jobs) == len(s.least)/2 {
		s.rebuild()
	}
	s.jobs = append(s.jobs, listed{job, estimate})
	s.set(len(s.jobs)-1, estimate)
}

// rebuild drops the jobs that have left and makes room for as many again.
func (s *shortlist) rebuild() {
	s.jobs = slices.DeleteFunc(s.jobs, func(l listed) bool { return !l.Current() })
	leaves := 2 << bits.Len(uint(len(s.jobs))|7) // a power of two, from 16
	s.least = slices.Repeat([]model.Time{absent}, 2*leaves)
	for position, l := range s.jobs {
		s.set(position, l.estimate)
	}
}

func (s *shortlist) set(position int, estimate model.Time) {
	i := len(s.least)/2 + position
	s.least[i] = estimate
	for ; i > 1; i /= 2 {
		s.least[i/2] = min(s.least[i], s.least[i^1])
	}
}

// first returns the earliest waiting job whose estimate is at most limit, or nil.
func (s *shortlist) first(limit model.Time) *engine.Job {
	leaves := len(s.least) / 2
	for leaves > 0 && s.least[1] <= limit {
		i := 1
		for i < leaves {
			i *= 2
			if s.least[i] > limit {
				i++
			}
		}
		if l := s.jobs[i-leaves]; l.Current() {
			return l.Job()
		}
		s.set(i-leaves, absent)
	}
	return nil
}
