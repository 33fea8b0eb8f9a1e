package cluster

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Diagnose says why a shape that found no room found none, by dropping one of
// its demands at a time and trying again.
func (c *Cluster) Diagnose(s *Shape) model.Cause {
	if s.anyGroup == nil {
		c.relax(s)
	}
	gpu, cpu, memory := s.freeInTotal()
	if gpu && s.gpuOnly != s && c.Fits(s.gpuOnly) {
		return model.Stranded
	}
	if s.anyGroup != s && c.Fits(s.anyGroup) {
		return model.WrongModel
	}
	switch {
	case s.Sum.GPU > 0 && gpu, s.Sum.GPU == 0 && cpu && memory && len(s.Sum.Named) == 0:
		return model.Fragmented
	case s.Sum.GPU == 0 && cpu && !memory:
		return model.Stranded
	case s.lacksOnlyDownNodes():
		return model.NodesDown
	}
	return model.Full
}

// lacksOnlyDownNodes reports whether the GPUs that the shape wants, or if it wants
// none the CPUs, would be free in total with those of closed nodes.
func (s *Shape) lacksOnlyDownNodes() bool {
	var free, down model.Amount
	for _, g := range s.Pool.Groups {
		switch {
		case !s.Uses(g):
		case s.Sum.GPU > 0:
			free, down = free+g.FreeGPU(), down+g.down.gpu
		default:
			free, down = free+g.FreeCPU, down+g.down.cpu
		}
	}
	wanted := cmp.Or(s.Sum.GPU, s.Sum.CPU)
	return down > 0 && (free < wanted || free == 0) && free+down >= wanted
}

func (c *Cluster) relax(s *Shape) {
	s.gpuOnly, s.anyGroup = s, s
	if s.Sum.GPU > 0 && (s.Sum.CPU > 0 || s.Sum.Memory > 0) {
		r := *s.Request
		r.Bundles, r.Total = nil, false
		for _, p := range s.Parts {
			gpus := model.Resources{GPU: p.Need.GPU, Named: p.Need.Named}
			r.Bundles = append(r.Bundles, model.Bundle{Resources: gpus, Count: p.Count})
		}
		s.gpuOnly = c.Shape(&r, s.Pool)
	}
	if len(s.Request.Models) > 0 || len(s.Request.Where) > 0 {
		r := *s.Request
		r.Models, r.Where, r.Bundles = nil, nil, slices.Clone(r.Bundles)
		for i := range r.Bundles {
			r.Bundles[i].Resources = r.Bundles[i].OfAnyModel()
		}
		s.anyGroup = c.Shape(&r, s.Pool)
	}
}
