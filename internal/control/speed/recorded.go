package speed

import (
	"cmp"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// hardware is the nodes on which a workload was recorded. A run time already includes their speed.
type hardware struct {
	types  []model.NodeType // as their file has them, but with the speeds of the settings
	byNode map[string]*model.NodeType
	listed Factors
	// extended is set if the settings add types to the file's, which is then today's cluster and no made-up one.
	extended bool
}

// newHardware takes the speeds of the run's own types for those of the file, unless a setting has changed their GPUs.
func newHardware(in *assemble.Inputs, listed Factors) *hardware {
	h := &hardware{byNode: map[string]*model.NodeType{}, listed: listed}
	h.extended = len(in.Nodes.Types) > len(in.FiledTypes)
	for _, filed := range in.FiledTypes {
		filed.Speed = cmp.Or(filed.Speed, listed.of(filed.GPUModel))
		for _, t := range in.Nodes.Types {
			if t.Name == filed.Name && strings.EqualFold(t.GPUModel, filed.GPUModel) {
				filed.Speed = t.Speed
			}
		}
		h.types = append(h.types, filed)
	}
	for i := range h.types {
		for _, m := range h.types[i].Members {
			h.byNode[m.Name] = &h.types[i]
		}
	}
	return h
}

// speedOf returns the speed at which a job's duration was measured, if its record shows that.
func (h *hardware) speedOf(j *model.Job) (speed float64, known bool) {
	record := j.Origin()
	if record == nil {
		return 1, false
	}
	withGPUs := j.Request.GPU() > 0
	for _, name := range record.Nodes {
		if t := h.byNode[name]; t != nil && (t.Resources.GPU > 0 || !withGPUs) {
			speed = slower(speed, paceOn(t, withGPUs))
		}
	}
	if speed > 0 {
		return speed, true
	}
	return h.onlySpeedFor(j)
}

// onlySpeedFor is for a job whose nodes are not known. It needs all that it could have had to be equally fast.
// A cluster whose nodes have no names may be a made-up one, so it counts
// only if extended, or for a job that names its model.
func (h *hardware) onlySpeedFor(j *model.Job) (speed float64, known bool) {
	r, withGPUs := j.Request, j.Request.GPU() > 0
	if withGPUs && len(r.Models) == 1 && h.listed.of(r.Models[0]) > 0 {
		return h.listed.of(r.Models[0]), true
	}
	for i := range h.types {
		t := &h.types[i]
		isReal := len(t.Members) > 0 || h.extended || len(r.Models) > 0
		if !isReal || !assemble.Serves(t, r, j.Owner.Queue) || withGPUs && t.Resources.GPU == 0 {
			continue
		}
		if speed > 0 && speed != paceOn(t, withGPUs) {
			return 1, false
		}
		speed = paceOn(t, withGPUs)
	}
	return cmp.Or(speed, 1), speed > 0
}

// recordedPace returns how fast a job went on record, in the terms of Model.Of.
func (m *Model) recordedPace(h *hardware, j *engine.Job, spec *model.Job) float64 {
	speed, _ := h.speedOf(spec)
	record := spec.Origin()
	if record != nil && m.spread.High > 1 && len(record.Nodes) > m.FewestNodes(j.Class().Shape()) {
		speed /= m.Sensitivity(j)
	}
	return speed
}
