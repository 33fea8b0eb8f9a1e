package result

import "github.com/rehearse/rehearse/internal/model"

// Gauge is a quantity that is followed over time.
type Gauge int

// The gauges.
const (
	GPUsPresent Gauge = iota
	GPUsAllocated
	GPUsFragmented
	JobsWaiting
	JobsRunning
	NodesPresent
	numGauges
)

// Sample is the value of every gauge.
type Sample [numGauges]float64

// Series is the gauges in equal steps of time. Steps double in length as a run
// goes on, so that there are never more than maxSteps, and each keeps its peak
// beside its mean so that a short spike is not averaged away.
type Series struct {
	Start, Step model.Time
	steps       []step
}

type step struct {
	sum, peak Sample
	covered   model.Time
}

const maxSteps = 1024

// Len returns the number of steps.
func (s *Series) Len() int { return len(s.steps) }

// Length returns the time that the series covers.
func (s *Series) Length() model.Time {
	if len(s.steps) == 0 {
		return 0
	}
	return model.Time(len(s.steps)-1)*s.Step + s.steps[len(s.steps)-1].covered
}

// At returns when step i begins, and its mean and peak values.
func (s *Series) At(i int) (from model.Time, mean, peak Sample) {
	st := &s.steps[i]
	for g := range mean {
		mean[g] = st.sum[g] / float64(st.covered)
	}
	return s.Start + model.Time(i)*s.Step, mean, st.peak
}

// Add records that v held from one instant to the next. Calls leave no gaps.
func (s *Series) Add(from, to model.Time, v Sample) {
	if s.Step == 0 {
		s.Start, s.Step = from, model.Second
	}
	for to-s.Start > s.Step*maxSteps {
		s.coarsen()
	}
	for from < to {
		i := int((from - s.Start) / s.Step)
		if i == len(s.steps) {
			s.steps = append(s.steps, step{})
		}
		span := min(to, s.Start+model.Time(i+1)*s.Step) - from
		part := step{peak: v, covered: span}
		for g := range v {
			part.sum[g] = v[g] * float64(span)
		}
		s.steps[i].merge(&part)
		from += span
	}
}

func (s *Series) coarsen() {
	for i := range s.steps {
		if i%2 == 0 {
			s.steps[i/2] = s.steps[i]
		} else {
			s.steps[i/2].merge(&s.steps[i])
		}
	}
	s.steps, s.Step = s.steps[:(len(s.steps)+1)/2], 2*s.Step
}

func (s *step) merge(o *step) {
	s.covered += o.covered
	for g := range s.sum {
		s.sum[g] += o.sum[g]
		s.peak[g] = max(s.peak[g], o.peak[g])
	}
}
