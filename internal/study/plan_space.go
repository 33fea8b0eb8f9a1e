package study

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// space is the settings of an autoscaler that Plan searches when it is given nothing to vary.
type space struct {
	axes    []Axis
	present []int // the position on each axis of today's value
	// allows, if not nil, reports whether the autoscaler would accept a choice.
	allows func(Choice) bool
}

var idleTimeouts = []model.Time{15 * model.Second, 30 * model.Second, model.Minute, 2 * model.Minute, 5 * model.Minute,
	10 * model.Minute, 30 * model.Minute, model.Hour}

// newSpace takes its sizes from the present run. It has no axes unless that is under Ray's autoscaler or Karpenter.
func newSpace(setup *scenario.Setup, present *result.Result) (*space, error) {
	switch present.Autoscaler {
	case "ray-v1", "ray-v2":
		return raySpace(setup, present), nil
	case "karpenter":
		return karpenterSpace(setup, present)
	}
	return &space{}, nil
}

func peakOf(r *result.Result, nodeType string) int {
	for _, b := range r.CostByType {
		if b.Type == nodeType {
			return b.Peak
		}
	}
	return 0
}

func addAxis[T cmp.Ordered](s *space, key string, present T, others []T, written func(T) string) {
	values := slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(others), present))))
	if len(values) == 1 {
		return
	}
	axis := Axis{Key: key}
	for _, v := range values {
		axis.Values = append(axis.Values, written(v))
	}
	s.axes, s.present = append(s.axes, axis), append(s.present, slices.Index(values, present))
}

// keepChanges leaves out of a candidate's settings those that it has as they are today, but for the first.
func (s *space) keepChanges(c *Candidate) {
	for i, axis := range s.axes {
		if c.position[i] != s.present[i] {
			c.changes++
		} else if i > 0 {
			delete(c.Settings, axis.Key)
		}
	}
}

// today returns the present values of a choice's keys.
func (s *space) today(c Choice) Choice {
	values := Choice{}
	for i, axis := range s.axes {
		if _, chosen := c[axis.Key]; chosen {
			values[axis.Key] = axis.Values[s.present[i]]
		}
	}
	return values
}

// combine offers the best candidate with the changes of the next best added, one after another, since those to
// different types often add up. ranked is best first.
func (s *space) combine(ranked []*Candidate, offer func([]int)) {
	position := slices.Clone(ranked[0].position)
	for _, c := range ranked[:min(len(ranked), searchBatch/2)] {
		for i, at := range c.position {
			if position[i] == s.present[i] {
				position[i] = at
			}
		}
		offer(position)
	}
}
