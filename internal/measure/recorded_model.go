package measure

import (
	"strings"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// unknownGroup stands for a GPU model that the record does not give.
const unknownGroup = -1

// recordedModels finds the GPU model that a job really ran on, as the id of a node group that has it.
type recordedModels struct {
	groups []*cluster.Group
	byNode map[string]int32 // made on first use
}

// of goes by the model that the record gives, or else by the job's first recorded node, or else by its request.
func (m *recordedModels) of(j *model.Job) int32 {
	record := j.Recorded()
	if id := m.named(record.GPUModel); id != unknownGroup {
		return id
	}
	if len(record.Nodes) > 0 {
		if id, known := m.nodes()[record.Nodes[0]]; known {
			return id
		}
	}
	return m.named(j.RecordedModel())
}

func (m *recordedModels) named(gpuModel string) int32 {
	for _, g := range m.groups {
		if gpuModel != "" && strings.EqualFold(g.GPUModel, gpuModel) {
			return int32(g.ID)
		}
	}
	return unknownGroup
}

// nodes has the GPU nodes that the cluster's file names, whether or not this run has them.
func (m *recordedModels) nodes() map[string]int32 {
	if m.byNode != nil {
		return m.byNode
	}
	m.byNode = map[string]int32{}
	for _, g := range m.groups {
		for _, member := range g.Members {
			if g.GPUs > 0 {
				m.byNode[member.Name] = int32(g.ID)
			}
		}
	}
	return m.byNode
}
