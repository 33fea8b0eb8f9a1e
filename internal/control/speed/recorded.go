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
	if j.Origin() == nil {
		return 1, false
	}
	speed = h.speedOfNodes(j)
	if speed == 0 {
		speed = h.onlySpeedFor(j.Unmoved())
	}
	return cmp.Or(speed, 1), speed > 0
}

// speedOfNodes returns 0 if the file has none of a job's recorded nodes, or has given them other GPUs since.
func (h *hardware) speedOfNodes(j *model.Job) (speed float64) {
	record, withGPUs := j.Origin(), j.Request.GPU() > 0
	for _, name := range record.Nodes {
		t := h.byNode[name]
		if t == nil || withGPUs && t.Resources.GPU == 0 {
			continue
		}
		// A model that is not listed may be the file's by another name.
		refitted := h.listed.of(record.GPUModel) > 0 && t.GPUModel != "" &&
			!strings.EqualFold(t.GPUModel, record.GPUModel)
		if !refitted {
			speed = slower(speed, paceOn(t, withGPUs))
		}
	}
	return speed
}

// onlySpeedFor is for a job whose nodes are not known. It returns 0 unless all that it could have had is equally fast.
func (h *hardware) onlySpeedFor(j *model.Job) float64 {
	r, gpuModel := j.Request, j.RecordedModel()
	if r.GPU() > 0 && gpuModel != "" {
		hasModel := func(t *model.NodeType) bool { return strings.EqualFold(t.GPUModel, gpuModel) }
		speed := cmp.Or(h.commonSpeed(r, hasModel), h.listed.of(gpuModel))
		if speed > 0 {
			return speed
		}
	}
	// A file that names no nodes may be of a made-up cluster, and one that lacks the job's nodes is of another.
	isItsCluster := len(h.byNode) > 0 && len(j.Origin().Nodes) == 0
	if !isItsCluster && !h.extended && len(r.Models) == 0 {
		return 0
	}
	return h.commonSpeed(r, func(t *model.NodeType) bool { return assemble.Serves(t, r, j.Owner.Queue) })
}

// commonSpeed returns how fast a request goes on some of the types, or 0 if they differ or are none.
func (h *hardware) commonSpeed(r *model.Request, among func(*model.NodeType) bool) (speed float64) {
	withGPUs := r.GPU() > 0
	for i := range h.types {
		t := &h.types[i]
		if !among(t) || withGPUs && t.Resources.GPU == 0 {
			continue
		}
		if speed > 0 && speed != paceOn(t, withGPUs) {
			return 0
		}
		speed = paceOn(t, withGPUs)
	}
	return speed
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
